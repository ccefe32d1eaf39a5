#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "ops/formula.hpp"
#include "ops/sketch.hpp"

namespace lanewise::ops {

/// The steps of a formula as they were lowered, from which gradients are found in reverse. The work
/// of finding one goes on the tape too, so a gradient has a gradient of its own. A complex gradient
/// follows PyTorch's convention.
class Tape {
 public:
  explicit Tape(const Formula& formula);

  /// Once for each step, in order. `operands` are those of an op's body.
  void record(ir::Value value, const Values& operands = {});

  /// The gradient of `input`, where that of `output` is `seed`, for the step that is recorded next.
  /// Refuses one that is not known.
  ir::Value gradient(StepId output, StepId input, StepId seed);

 private:
  using EntryId = std::int32_t;
  static constexpr EntryId kNone = -1;

  /// With no `op`, it is the sum of its arguments, in its own dtype.
  struct Entry {
    ir::Value value{};
    std::vector<EntryId> args{};
    const Op* op = nullptr;
    /// The arguments, as the op or the rule was given them.
    std::vector<ir::Value> operands{};
    /// If given, the entry is a derivative of `op`, of some order, and this computes it.
    Rule rule{};
    /// Whether it depends on a step whose gradient the formula takes.
    bool is_needed = false;
    /// Each element has the sum of its row's arguments, and so the gradient is such a sum too.
    bool is_sum_of_row = false;
  };
  /// The conjugate of an entry's gradient. With neither member, the output does not depend on it.
  struct Adjoint {
    EntryId entry = kNone;
    /// An entry on the way to the output that has no derivative, and its argument on that way.
    EntryId obstacle = kNone;
    std::size_t argument = 0;
  };
  using Adjoints = std::vector<Adjoint>;

  const Entry& entry(EntryId id) const { return entries_[static_cast<std::size_t>(id)]; }
  EntryId entry_of(StepId id) const;
  EntryId append(Entry made);
  EntryId conjugate(EntryId id);
  Adjoints sweep(EntryId output, EntryId seed);
  void pass_back(EntryId id, Adjoints& adjoints);
  Adjoint share_of_op(EntryId id, EntryId adjoint, std::size_t argument, ir::Value share);
  Adjoint share_of_rule(EntryId id, EntryId adjoint, std::size_t argument);
  bool takes_gradient(EntryId id) const;
  void add(Adjoints& adjoints, EntryId id, const Adjoint& share);

  const Formula& formula_;
  /// For each step of the formula: whether its gradient is taken, and once recorded, its entry.
  std::vector<bool> is_input_;
  std::vector<EntryId> steps_;
  /// An entry stays in place while a sweep appends others.
  std::deque<Entry> entries_;
  /// The last sweep, which serves all the inputs of one output and seed.
  std::pair<StepId, StepId> swept_{kOmitted, kOmitted};
  Adjoints adjoints_;
  EntryId last_gradient_ = kNone;
};

}  // namespace lanewise::ops
