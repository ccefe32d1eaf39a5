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

}  // namespace lanewise
