#include "plan/planner.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "lanewise/limits.hpp"
#include "ops/reductions.hpp"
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

bool is_reduced(const ops::Formula& formula, std::size_t operand) {
  const std::size_t inputs = formula.parameters.size();
  return formula.rows && operand >= inputs && formula.rows->is_reduced[operand - inputs];
}

void check_rows(const ops::Formula& formula, const ops::Rows& rows, const Dims& shape) {
  if (std::cmp_greater(std::bit_width(rows.axes), shape.size())) {
    refuse(ErrorKind::Value, "it reduces axis -{}, but its inputs have shape {}",
           std::bit_width(rows.axes), tuple_text(shape));
  }
  if (formula.parameters.size() + formula.results.size() == kMaxOperands)
    refuse(ErrorKind::Value, "a reduction is past the limit of {} operands", kMaxOperands - 1);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] != 0 || !rows.has(dim, shape.size())) continue;
    for (const ops::Step& step : formula.steps) {
      if (step.reduction == nullptr || !step.reduction->needs_elements()) continue;
      refuse(ErrorKind::Value, "axis {} of shape {} is empty, and {} of nothing has no value", dim,
             tuple_text(shape), step.reduction->name);
    }
  }
  if (element_count(reduced_shape(shape, rows)).value_or(kMaxSpan) > kMaxSpan / 16)
    refuse(ErrorKind::Memory, "the result for shape {} is too large to allocate",
           tuple_text(shape));
}

/// `natural` is the layout that an elementwise result would have.
Layout new_layout(const ops::Formula& formula, std::size_t operand, Layout natural,
                  const Rules& rules) {
  if (!formula.rows) return natural;
  if (rules.stride_order == StrideOrder::FirstWins)
    natural = dense_layout(natural.shape, row_major_order(natural.rank()), 1);
  return is_reduced(formula, operand) ? reduced_layout(natural, *formula.rows) : natural;
}

/// Whether the order of a row's elements can change a result.
bool is_ordered(const ir::Program& kernel) {
  return std::ranges::any_of(kernel.nodes, [](const ir::Node& node) {
    if (node.primitive != ir::Primitive::Reduce) return false;
    const auto fold = static_cast<ir::Fold>(node.bits);
    return fold <= ir::Fold::Product ? is_float(node.dtype)
                                     : fold == ir::Fold::ArgMax || fold == ir::Fold::ArgMin;
  });
}

/// Lines the reduced outputs up with `shape`, and returns the shape of the call's `iteration`.
Dims widen_reduced(Dims shape, const ops::Rows& rows, std::span<Layout> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!rows.is_reduced[i]) continue;
    outputs[i] = with_reduced_axes(outputs[i], shape.size(), rows);
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
      shape[dim] = std::max(shape[dim], outputs[i].shape[dim]);
  }
  return shape;
}

/// Checks each `out`, and gives each new output its layout.
void plan_slots(CallPlan& plan, const ops::Formula& formula, const ops::Lowered& lowered,
                std::span<const Operand> operands, const Rules& rules, std::span<Layout> layouts) {
  const std::size_t inputs = formula.parameters.size();
  std::vector<Layout> natural;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Layout& layout = layouts[i];
    const Dims shape =
        is_reduced(formula, i) ? reduced_shape(plan.shape, formula.rows.value()) : plan.shape;
    const bool resized =
        rules.empty_out_is_resized && layout.shape != shape && element_count(layout.shape) == 0;
    const bool fresh = i >= inputs && (!operands[i].is_array() || resized);
    if (fresh) {
      if (natural.empty()) {
        natural =
            output_layouts(lowered.dataflow, layouts.first(inputs), plan.shape, rules.stride_order);
      }
      layout = new_layout(formula, i, natural[i - inputs], rules);
      layout.itemsize = itemsize(lowered.output_dtype(i - inputs));
      for (std::int64_t& stride : layout.strides) stride *= layout.itemsize;
    } else if (i >= inputs) {
      check_out(formula, i, layout, shape);
    }
    plan.slots.push_back({layout, extent_of(layout).value_or(Extent{}), fresh});
  }
}

/// Leaves in `layouts` only what the call broadcasts, and returns the tables' own.
std::vector<Layout> take_tables(const ops::Formula& formula, std::span<Layout> layouts) {
  std::vector<Layout> tables;
  for (const ops::Table& table : formula.tables) {
    Layout& layout = layouts[table.parameter];
    if (layout.rank() != table.rank) {
      refuse(ErrorKind::Index,
             "{} has shape {}, and is given {} indices; expected one for each dimension",
             formula.operand_name(table.parameter), tuple_text(layout.shape), table.rank);
    }
    tables.push_back(layout);
    if (!table.is_broadcast) layout = {{}, {}, layout.itemsize};
  }
  return tables;
}

void add_tables(CallPlan& plan, const ops::Formula& formula, std::span<const Layout> tables) {
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Layout& layout = tables[i];
    const std::size_t parameter = formula.tables[i].parameter;
    if (element_count(layout.shape) == 0 && element_count(plan.shape) != 0) {
      refuse(ErrorKind::Index, "{} has shape {}, so every index is out of bounds",
             formula.operand_name(parameter), tuple_text(layout.shape));
    }
    plan.slots[parameter] = {layout, extent_of(layout).value_or(Extent{})};
    for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
      plan.table_words.push_back(static_cast<std::uint64_t>(layout.shape[dim]));
      plan.table_words.push_back(static_cast<std::uint64_t>(layout.strides[dim]));
    }
  }
}

/// The layout of each operand of the iteration. For a table that is its first element.
std::vector<Layout> take_walked(CallPlan& plan, std::span<Layout> layouts) {
  if (plan.operand_slots.size() > kMaxOperands) {
    refuse(ErrorKind::Value,
           "its inputs, tables, outputs and indices are past the limit of {} operands",
           kMaxOperands);
  }
  std::vector<Layout> walked;
  for (std::size_t& slot : plan.operand_slots) {
    if (slot < ops::kFirstTable) {
      walked.push_back(std::move(layouts[slot]));
      continue;
    }
    slot -= ops::kFirstTable;
    walked.push_back({{}, {}, plan.slots[slot].layout.itemsize});
  }
  return walked;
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
  for (std::size_t i = 0; i < operands.size(); ++i)
    layouts.push_back(checked_layout(operands[i], [&] { return formula.operand_name(i); }));
  const std::vector<Layout> tables = take_tables(formula, layouts);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (i < inputs || (rules.inputs_broadcast_to_out && !formula.rows)) {
      broadcast_operand(plan.shape, formula, layouts, i);
    }
  }
  if (element_count(plan.shape).value_or(kMaxSpan) > kMaxSpan / 16) {
    refuse(ErrorKind::Memory, "an output of shape {} is too large to allocate",
           tuple_text(plan.shape));
  }

  if (formula.rows) check_rows(formula, *formula.rows, plan.shape);
  plan_slots(plan, formula, lowered, operands, rules, layouts);
  for (const std::optional<int> dimension : lowered.indices)
    plan.slots.push_back({layouts.emplace_back(index_layout(plan.shape, dimension)), {}});

  plan.operand_slots.assign(lowered.inputs.begin(), lowered.inputs.end());
  for (std::size_t i = inputs; i < operands.size(); ++i) plan.operand_slots.push_back(i);
  add_tables(plan, formula, tables);
  std::vector<Layout> walked = take_walked(plan, layouts);
  const std::span outputs = std::span(walked).subspan(lowered.inputs.size());
  plan.iteration =
      make_iteration(formula.rows ? widen_reduced(plan.shape, *formula.rows, outputs) : plan.shape,
                     walked, lowered.inputs.size());
  for (std::size_t k = 0; k < walked.size(); ++k)
    plan.iteration.operands[k].is_index = plan.operand_slots[k] >= operands.size();
  if (formula.rows) {
    plan.loops = make_row_loops(plan.shape, walked, *formula.rows, plan.iteration,
                                is_ordered(lowered.kernel));
    plan.choice = {.index_bits = 64, .reason = "a reduction goes through its rows in tiles"};
    return plan;
  }
  const auto name_of = [&](std::size_t k) { return formula.operand_name(plan.operand_slots[k]); };
  plan.choice = choose_within(plan.iteration, target, held_to, prefer_block, name_of);
  return plan;
}

}  // namespace lanewise::plan
