#pragma once

#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "base/operand.hpp"
#include "ops/formula.hpp"
#include "ops/lowered.hpp"
#include "plan/addressing.hpp"
#include "plan/rows.hpp"

namespace lanewise::plan {

/// What a call does, on any target. It depends on no address and on no scalar's value.
struct CallPlan {
  struct Slot {
    Layout layout;
    Extent extent;
    /// An output that the call allocates, or whose empty `out` it resizes.
    bool fresh = false;
  };

  /// Of every output that is not reduced.
  Dims shape;
  /// One for each input, 0-d for a scalar, then one for each output and for each index.
  std::vector<Slot> slots;
  /// The slot behind each operand of `iteration`: the inputs that are read, then the outputs.
  std::vector<std::size_t> operand_slots;
  /// For the host program: the size and the stride of each dimension of each table.
  std::vector<std::uint64_t> table_words;
  Iteration iteration;
  Choice choice;
  /// For a call that reduces. Its `iteration` then counts an empty row as one element, since that
  /// row still has results.
  std::optional<RowLoops> loops;
};

/// Empty for a number. Refuses, by `name`, an array that is past the limits.
Layout checked_layout(const Operand& operand, FunctionRef<std::string()> name);

/// `choose_addressing`, where block addressing must keep to the limits of both targets.
Choice choose_within(const Iteration& iteration, const TargetInfo& target,
                     const TargetInfo& held_to, bool prefer_block,
                     FunctionRef<std::string(std::size_t)> name_of);

/// Refuses shapes that do not broadcast and an `out` that cannot take the result. `operands` are
/// the inputs and then the outputs. Block addressing must keep to the limits of both targets.
CallPlan plan_call(const ops::Formula& formula, const ops::Lowered& lowered,
                   std::span<const Operand> operands, const Rules& rules, const TargetInfo& target,
                   const TargetInfo& held_to, bool prefer_block);

}  // namespace lanewise::plan
