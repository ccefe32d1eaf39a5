#include "plan/planner.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "lanewise/limits.hpp"
#include "plan/output_layout.hpp"
#include "plan/overlap.hpp"

namespace lanewise::plan {
namespace {

/// Widens `shape` by operand `index`, or names an earlier operand that it clashes with.
void broadcast_operand(Dims& shape, const ops::Formula& formula, std::span<const Layout> layouts,
                       std::size_t index) {
  if (broadcast_with(shape, layouts[index].shape)) return;
  std::size_t rival = 0;
  for (Dims alone = layouts[index].shape; broadcast_with(alone, layouts[rival].shape);) ++rival;
  refuse(ErrorKind::Value, "{} has shape {}, which does not broadcast with shape {} of {}",
         formula.operand_name(index), tuple_text(layouts[index].shape),
         tuple_text(layouts[rival].shape), formula.operand_name(rival));
}

void check_out(const ops::Formula& formula, std::size_t index, const Layout& out,
               const Dims& shape) {
  if (out.shape != shape) {
    refuse(ErrorKind::Value, "{} has shape {}, but the result has shape {}",
           formula.operand_name(index), tuple_text(out.shape), tuple_text(shape));
  }
  if (const Overlap found = self_overlap(out); found != Overlap::No) {
    refuse(ErrorKind::Value, "{} {} itself: with shape {} and strides of {} bytes, {} share memory",
           formula.operand_name(index), found == Overlap::Yes ? "overlaps" : "may overlap",
           tuple_text(out.shape), tuple_text(out.strides),
           found == Overlap::Yes ? "its elements" : "it cannot be shown that no elements");
  }
}

Layout index_layout(const Dims& shape, std::optional<int> dimension) {
  const int size = itemsize(DType::Int64);
  if (!dimension) return dense_layout(shape, row_major_order(shape.size()), size);
  const auto rank = std::ssize(shape);
  if (*dimension < -rank || *dimension >= rank) {
    refuse(ErrorKind::Value, "it reads the index of dimension {}, but the result has shape {}",
           *dimension, tuple_text(shape));
  }
  Layout layout{shape, Dims(shape.size()), size};
  layout.strides[static_cast<std::size_t>((*dimension + rank) % rank)] = size;
  return layout;
}

}  // namespace

Layout checked_layout(const Operand& operand, FunctionRef<std::string()> name) {
  if (!operand.is_array()) return {};
  if (operand.rank > kMaxRank) {
    refuse(ErrorKind::Value, "{} has {} dimensions, past the limit of {}", name(), operand.rank,
           kMaxRank);
  }
  Layout layout{Dims(operand.shape().begin(), operand.shape().end()), {}, itemsize(operand.dtype)};
  bool fits = true;
  for (std::size_t dim = 0; dim < operand.rank; ++dim) {
    // The stride of a dimension with one element is never used, and may be anything.
    const std::int64_t stride = std::clamp(operand.strides[dim], -2 * kMaxSpan, 2 * kMaxSpan);
    layout.strides.push_back(stride * operand.stride_unit);
    fits = fits && layout.shape[dim] >= 0;
  }
  if (!fits || !extent_of(layout)) {
    refuse(ErrorKind::Value, "{} has shape {} and strides {}, which no memory can hold", name(),
           tuple_text(layout.shape), tuple_text({operand.strides, operand.rank}));
  }
  return layout;
}

Choice choose_within(const Iteration& iteration, const TargetInfo& target,
                     const TargetInfo& held_to, bool prefer_block,
                     FunctionRef<std::string(std::size_t)> name_of) {
  Choice held = choose_addressing(iteration, held_to, prefer_block, name_of);
  if (held.addressing != Addressing::Block || held_to.name == target.name) return held;
  Choice own = choose_addressing(iteration, target, prefer_block, name_of);
  if (own.addressing == Addressing::Block) own.reason = std::move(held.reason);
  return own;
}

CallPlan plan_call(const ops::Formula& formula, const ops::Lowered& lowered,
                   std::span<const Operand> operands, const Rules& rules, const TargetInfo& target,
                   const TargetInfo& held_to, bool prefer_block) {
  const std::size_t inputs = formula.parameters.size();
  CallPlan plan;
  std::vector<Layout> layouts;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    layouts.push_back(checked_layout(operands[i], [&] { return formula.operand_name(i); }));
    if (i < inputs || rules.inputs_broadcast_to_out) {
      broadcast_operand(plan.shape, formula, layouts, i);
    }
  }
  if (element_count(plan.shape).value_or(kMaxSpan) > kMaxSpan / 16) {
    refuse(ErrorKind::Memory, "an output of shape {} is too large to allocate",
           tuple_text(plan.shape));
  }

  std::vector<Layout> natural;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Layout& layout = layouts[i];
    const bool resized = rules.empty_out_is_resized && layout.shape != plan.shape &&
                         element_count(layout.shape) == 0;
    const bool fresh = i >= inputs && (!operands[i].is_array() || resized);
    if (fresh) {
      if (natural.empty()) {
        natural = output_layouts(lowered.dataflow, std::span(layouts).first(inputs), plan.shape,
                                 rules.stride_order);
      }
      layout = natural[i - inputs];
      layout.itemsize = itemsize(lowered.output_dtype(i - inputs));
      for (std::int64_t& stride : layout.strides) stride *= layout.itemsize;
    } else if (i >= inputs) {
      check_out(formula, i, layout, plan.shape);
    }
    plan.slots.push_back({layout, extent_of(layout).value_or(Extent{}), fresh});
  }
  for (const std::optional<int> dimension : lowered.indices)
    plan.slots.push_back({layouts.emplace_back(index_layout(plan.shape, dimension)), {}});

  plan.operand_slots.assign(lowered.inputs.begin(), lowered.inputs.end());
  for (std::size_t i = inputs; i < operands.size(); ++i) plan.operand_slots.push_back(i);
  std::vector<Layout> walked;
  for (const std::size_t slot : plan.operand_slots) walked.push_back(std::move(layouts[slot]));
  plan.iteration = make_iteration(plan.shape, walked, lowered.inputs.size());
  for (std::size_t k = 0; k < walked.size(); ++k)
    plan.iteration.operands[k].is_index = plan.operand_slots[k] >= operands.size();
  const auto name_of = [&](std::size_t k) { return formula.operand_name(plan.operand_slots[k]); };
  plan.choice = choose_within(plan.iteration, target, held_to, prefer_block, name_of);
  return plan;
}

}  // namespace lanewise::plan
