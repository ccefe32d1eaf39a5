#pragma once

#include <utility>
#include <vector>

#include "ops/formula.hpp"

namespace lanewise::ops {

/// The steps of a formula as they were lowered, from which gradients are found in reverse. A
/// complex gradient follows PyTorch's convention.
class Tape {
 public:
  explicit Tape(const Formula& formula) : formula_(formula) {}

  /// Once for each step, in order. `operands` are those of an op's body.
  void record(ir::Value value, const Values& operands = {}) {
    entries_.push_back({value, operands});
  }

  /// The gradient of `input`, where that of `output` is `seed`. Refuses one that is not known.
  ir::Value gradient(StepId output, StepId input, StepId seed);

 private:
  struct Entry {
    ir::Value value;
    Values operands;
  };
  /// The conjugate of a step's gradient. With neither member, the output does not depend on it.
  struct Adjoint {
    ir::Value value{};
    /// A step on the way to the output that has no derivative, and its argument on that way.
    const Step* obstacle = nullptr;
    std::size_t argument = 0;
  };
  using Adjoints = std::vector<Adjoint>;

  const Entry& entry(StepId id) const { return entries_[static_cast<std::size_t>(id)]; }
  Adjoints sweep(StepId output, ir::Value seed) const;
  void pass_back(StepId id, Adjoints& adjoints) const;
  void add(Adjoints& adjoints, StepId id, const Adjoint& share) const;

  const Formula& formula_;
  std::vector<Entry> entries_;
  /// The last sweep, which serves all the inputs of one output and seed.
  std::pair<StepId, StepId> swept_{kOmitted, kOmitted};
  Adjoints adjoints_;
};

}  // namespace lanewise::ops
