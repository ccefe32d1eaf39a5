#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise::codegen::llvm {

/// How a kernel steps through an operand along a row.
enum class Access : std::uint8_t {
  Contiguous,
  /// One element for the whole row. Inputs only.
  Broadcast,
  /// Adjacent elements, from high addresses to low.
  Reversed,
  /// Any stride, given at launch.
  Strided,
};

/// No output shares memory with an input, so an element may be computed and written twice.
inline constexpr std::uint64_t kMayRecompute = 1;
/// Write aligned vectors past the cache. The caller must fence afterwards.
inline constexpr std::uint64_t kStreamStores = 2;

/// A busy loop runs too little ahead of itself to cover the latency of memory, so it prefetches.
inline constexpr int kPrefetchBytes = 2048;

/// In elements, of a kernel's inner loop.
inline constexpr std::int64_t kLongestStep = 64;
/// A result that is a Reduce node gets the pairwise sum of each run of so many elements, side by
/// side. Its row needs room for the runs of a whole number of the longest steps.
inline constexpr int kSummedRun = 8;

inline constexpr std::int64_t kWorkspaceAlignment = 64;

/// A program longer than this is cut into functions of this length. LLVM's time and stack use grow
/// faster than the length of a function, and so stay in step with the length of the program.
inline constexpr std::size_t kLongestFunction = 512;

/// Computes `rows` rows of `columns` elements, both at least 1. For each operand, inputs first,
/// `data` has its first element, and `strides` has its step along a row and then from row to row,
/// in bytes. After those pairs, it has each operand's lead: the offset in bytes, from the element
/// that is being computed, of what is prefetched. Nothing need be aligned but `workspace`, which is
/// the calling thread's alone.
/// Returns the set of ir::Fault that it flagged.
using KernelFunction = std::uint8_t(char* const* data, const std::int64_t* strides,
                                    const std::uint64_t* uniforms, std::int64_t columns,
                                    std::int64_t rows, std::uint64_t flags, char* workspace);

inline constexpr const char* kKernelSymbol = "kernel";

}  // namespace lanewise::codegen::llvm
