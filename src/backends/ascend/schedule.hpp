#pragma once

#include <vector>

#include "codegen/ascend/abi.hpp"
#include "plan/addressing.hpp"

namespace lanewise::backends::ascend {

using codegen::ascend::Access;
using codegen::ascend::Variant;

/// The variants that can walk an iteration: the best, then those that a bundle may have. `fixed`
/// has Single and Index for the operands that are those, and Strided for the rest.
std::vector<Variant> choose_variants(const plan::Iteration& iteration, const plan::Choice& choice,
                                     const std::vector<Access>& fixed);

/// A kernel's plan. Its given words are the report, one for each operand, and the uniforms.
struct Schedule {
  /// A tile has at most `lanes`, and fewer where that gives work to more of the cores.
  Schedule(const plan::Iteration& iteration, const plan::Choice& choice, const Variant& variant,
           std::int64_t lanes, std::int64_t cores);

  void append_to(std::vector<std::uint64_t>& words) const;

  codegen::ascend::Head head{};
  std::vector<codegen::ascend::OperandWords> operands;
  std::vector<std::uint64_t> outer;
};

}  // namespace lanewise::backends::ascend
