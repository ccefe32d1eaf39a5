#pragma once

#include <cstddef>

namespace lanewise {

/// Inputs and outputs of one formula, together.
inline constexpr std::size_t kMaxOperands = 256;
/// Dimensions of one array.
inline constexpr std::size_t kMaxRank = 64;
/// Operations in one formula, counting those of the formulas that it calls.
inline constexpr std::size_t kMaxOperations = 200'000;
/// Threads in one call.
inline constexpr int kMaxThreads = 256;

/// Kernel calls in one prepared program.
inline constexpr std::size_t kMaxProgramKernels = 1'000'000;
/// Pairs of different arrays of one program that share memory.
inline constexpr std::size_t kMaxAliasedPairs = 1'000'000;
/// The most that a context's Capacity can be.
inline constexpr std::size_t kMaxPrograms = 65'536;
inline constexpr std::size_t kMaxArgumentBytes = std::size_t{64} << 20U;
/// The dimensions of a StridedContainer that is passed as it is, and not through `view_of`.
inline constexpr std::size_t kMaxContainerRank = 8;

}  // namespace lanewise
