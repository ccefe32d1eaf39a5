#include "ops/tape.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/math/complex.hpp"
#include "ops/reductions.hpp"

namespace lanewise::ops {
namespace {

constexpr Op with_no_derivative(std::string_view name, const char* parameter) {
  return {name,
          {parameter},
          Typing::Promote,
          Domain::Any,
          ScalarUse::Term,
          [](Value x) { return x; },
          [](const Gradient&) { return Value{}; },
          ""};
}

/// The gradient of a table is a scatter, which no kernel computes.
constexpr Op kLookup = with_no_derivative("a lookup", "table");
/// The gradients of the other reductions are formulas whose only reductions are sums.
constexpr Op kReduction = with_no_derivative("a reduction other than a sum", "input");

Value sum_of_row(Value x) {
  return find_reduction("sum").body(x, {});
}

Values as_values(std::span<const Value> some) {
  Values all{};
  std::copy(some.begin(), some.end(), all.begin());
  return all;
}

}  // namespace

Tape::Tape(const Formula& formula) : formula_(formula), is_input_(formula.steps.size()) {
  for (const Step& step : formula.steps) {
    if (step.kind == Step::Kind::Gradient) is_input_[static_cast<std::size_t>(step.args[1])] = true;
  }
}

void Tape::record(Value value, const Values& operands) {
  const Step& step = formula_.steps[steps_.size()];
  Entry made{.value = value, .is_needed = is_input_[steps_.size()]};
  if (step.kind == Step::Kind::Gradient) {
    made.args = {last_gradient_};
  } else if (step.kind == Step::Kind::Reduce && step.reduction->name == "sum") {
    made.args = {entry_of(step.args[0])};
    made.is_sum_of_row = true;
  } else if (step.kind == Step::Kind::Lookup || step.kind == Step::Kind::Reduce) {
    made.args = {entry_of(step.args[0])};
    made.op = step.kind == Step::Kind::Lookup ? &kLookup : &kReduction;
    made.operands = {value};
  } else if (step.kind == Step::Kind::Apply && !step.op->derivative.is_flat()) {
    made.op = step.op;
    for (std::size_t i = 0; i < step.op->arity(); ++i) {
      made.args.push_back(entry_of(step.args[i]));
      made.operands.push_back(operands[i]);
    }
  } else if (step.kind != Step::Kind::Apply && step.kind != Step::Kind::Detach) {
    made.args = {entry_of(step.args[0])};
  }
  steps_.push_back(append(std::move(made)));
}

Value Tape::gradient(StepId output, StepId input, StepId seed) {
  if (swept_ != std::pair(output, seed))
    adjoints_ = sweep(entry_of(output), conjugate(entry_of(seed)));
  swept_ = {output, seed};
  const auto at = static_cast<std::size_t>(entry_of(input));
  const Adjoint found = at < adjoints_.size() ? adjoints_[at] : Adjoint{};
  if (found.obstacle != kNone) {
    const Entry& obstacle = entry(found.obstacle);
    if (obstacle.rule) {
      refuse(ErrorKind::Type, "grad: {} has no derivative of this order", obstacle.op->function());
    }
    refuse(ErrorKind::Type, "grad: {} has no derivative with respect to '{}'",
           obstacle.op->function(), obstacle.op->parameters[found.argument].name());
  }
  last_gradient_ = found.entry != kNone ? conjugate(found.entry) : kNone;
  return last_gradient_ != kNone ? entry(last_gradient_).value : entries_[at].value.constant(0);
}

Tape::EntryId Tape::entry_of(StepId id) const {
  return id == kOmitted ? kNone : steps_[static_cast<std::size_t>(id)];
}

Tape::EntryId Tape::append(Entry made) {
  made.is_needed = made.is_needed ||
                   std::ranges::any_of(made.args, [&](EntryId id) { return takes_gradient(id); });
  entries_.push_back(std::move(made));
  return static_cast<EntryId>(entries_.size() - 1);
}

Tape::EntryId Tape::conjugate(EntryId id) {
  const Value value = entry(id).value;
  if (!is_complex(value.dtype())) return id;
  return append({any::conj(value), {id}, &find_op("conj"), {value}});
}

Tape::Adjoints Tape::sweep(EntryId output, EntryId seed) {
  Adjoints adjoints(static_cast<std::size_t>(output) + 1);
  add(adjoints, output, {seed});
  for (EntryId id = output; id >= 0; --id) pass_back(id, adjoints);
  return adjoints;
}

void Tape::pass_back(EntryId id, Adjoints& adjoints) {
  const Entry& from = entry(id);
  const Adjoint own = adjoints[static_cast<std::size_t>(id)];
  if (own.entry == kNone && own.obstacle == kNone) return;
  if (from.is_sum_of_row && own.obstacle == kNone) {
    const Value sum = sum_of_row(entry(own.entry).value);
    return add(adjoints, from.args[0],
               {append({.value = sum, .args = {own.entry}, .is_sum_of_row = true})});
  }
  const bool passes_as_it_is = from.op == nullptr || own.obstacle != kNone;
  Values shares{};
  if (!passes_as_it_is && !from.rule)
    shares = from.op->derivative({entry(own.entry).value, from.value}, as_values(from.operands));
  for (std::size_t i = 0; i < from.args.size(); ++i) {
    if (!takes_gradient(from.args[i])) continue;
    if (from.op != nullptr && !(from.operands[i].present() && is_inexact(from.operands[i].dtype())))
      continue;
    if (passes_as_it_is) {
      add(adjoints, from.args[i], own);
    } else {
      add(adjoints, from.args[i],
          from.rule ? share_of_rule(id, own.entry, i) : share_of_op(id, own.entry, i, shares[i]));
    }
  }
}

Tape::Adjoint Tape::share_of_op(EntryId id, EntryId adjoint, std::size_t argument, Value share) {
  if (!share.present()) return {kNone, id, argument};
  const Entry& from = entry(id);
  Entry made{share, {adjoint, id}, from.op, {entry(adjoint).value, from.value}};
  made.args.insert(made.args.end(), from.args.begin(), from.args.end());
  made.operands.insert(made.operands.end(), from.operands.begin(), from.operands.end());
  made.rule = [op = from.op, argument](std::span<const Value> x) {
    return op->derivative({x[0], x[1]}, as_values(x.subspan(2)))[argument];
  };
  return {append(std::move(made))};
}

Tape::Adjoint Tape::share_of_rule(EntryId id, EntryId adjoint, std::size_t argument) {
  const Entry& from = entry(id);
  const Share share = pull_back(from.rule, from.operands, argument, entry(adjoint).value);
  if (!share.is_known) return {kNone, id, argument};
  if (!share.value.present()) return {};
  Entry made{share.value, from.args, from.op, from.operands};
  made.args.push_back(adjoint);
  made.operands.push_back(entry(adjoint).value);
  made.rule = [&rule = from.rule, argument](std::span<const Value> x) {
    return pull_back(rule, x.first(x.size() - 1), argument, x.back()).value;
  };
  return {append(std::move(made))};
}

bool Tape::takes_gradient(EntryId id) const {
  return id != kNone && entry(id).is_needed && is_inexact(entry(id).value.dtype());
}

void Tape::add(Adjoints& adjoints, EntryId id, const Adjoint& share) {
  if (!takes_gradient(id)) return;
  Adjoint& sum = adjoints[static_cast<std::size_t>(id)];
  if (share.obstacle != kNone) sum = share;
  if (sum.obstacle != kNone || share.entry == kNone) return;
  const Value value = cast(entry(share.entry).value, entry(id).value.dtype());
  if (sum.entry != kNone) {
    sum.entry = append({entry(sum.entry).value + value, {sum.entry, share.entry}});
  } else {
    const bool is_same = value.id() == entry(share.entry).value.id();
    sum.entry = is_same ? share.entry : append({value, {share.entry}});
  }
}

}  // namespace lanewise::ops
