#pragma once

#include <optional>

#include "ir/passes.hpp"

namespace lanewise::codegen::llvm {

/// The element kernels of all the passes in one loop, where each works on other rows. So the first
/// pass's loads and the last pass's stores overlap each other, and all the arithmetic.
///
/// Each pass takes part as its summing_kernel, if it has one. The operands are the inputs of each
/// pass in turn, then what each stores, then the sums of each. Empty if fewer than two passes have
/// a kernel, or if together they are too large for the registers.
std::optional<ir::Passes::Kernel> pipelined_kernel(const ir::Passes& cut);

/// The most element kernels that it joins.
inline constexpr std::size_t kDeepestPipeline = 4;

}  // namespace lanewise::codegen::llvm
