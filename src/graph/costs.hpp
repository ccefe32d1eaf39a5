#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "graph/graph.hpp"

// What the fuser takes work to cost, and how large it lets a kernel grow. Costs are for one
// element, in primitives such as an add. None depends on an array's size, so a program gets the
// same kernels at any size, and a bundle of them stays complete.
namespace lanewise::graph {

/// A temporary's way to memory and back.
inline constexpr double kStoreAndLoad = 40;
/// A load of what the kernel has just read at another offset.
inline constexpr double kCachedLoad = 1;
/// Beneath a broadcast, a producer is computed again for each repeat, so it may cost only this.
inline constexpr double kMostRepeated = 8;

/// Calls that are copied for one view of a value, and views of one value that get copies.
inline constexpr std::size_t kMostCopiedCalls = 48;
inline constexpr std::size_t kMostCopiedViews = 32;

/// Primitives in a fused kernel, with its loads. A CPU kernel with more is cut into functions,
/// which pass their values through memory.
inline constexpr std::uint32_t kLongestKernel = 512;
inline constexpr std::uint32_t kMostArrays = 40;
inline constexpr std::uint32_t kMostNumbers = 128;
/// With more arrays than this, a core's prefetchers lose more than a shared load saves.
inline constexpr std::uint32_t kMostArraysOfSiblings = 20;

/// Reductions in one kernel. On long rows, each pass computes again what the passes before it did.
inline constexpr std::uint32_t kMostReductions = 4;
/// A sum of so few elements becomes elementwise code.
inline constexpr std::int64_t kLongestUnrolled = 4;

/// Whether a view has a stride of 0, or no stride. What it repeats comes from the cache.
inline bool is_broadcast(const View& view) {
  return view.layout->rank() == 0 || std::ranges::count(view.layout->strides, 0) != 0;
}

}  // namespace lanewise::graph
