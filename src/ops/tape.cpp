#include "ops/tape.hpp"

#include "base/error.hpp"
#include "ops/math/complex.hpp"

namespace lanewise::ops {

Value Tape::gradient(StepId output, StepId input, StepId seed) {
  if (swept_ != std::pair(output, seed)) adjoints_ = sweep(output, any::conj(entry(seed).value));
  swept_ = {output, seed};
  const Adjoint found = input <= output ? adjoints_[static_cast<std::size_t>(input)] : Adjoint{};
  if (found.obstacle == nullptr)
    return found.value.present() ? any::conj(found.value) : entry(input).value.constant(0);
  const Op* op = found.obstacle->op;
  if (op == nullptr) refuse(ErrorKind::Type, "grad: a gradient has no gradient of its own");
  refuse(ErrorKind::Type, "grad: {} has no derivative with respect to '{}'", op->function(),
         op->parameters[found.argument].name());
}

Tape::Adjoints Tape::sweep(StepId output, Value seed) const {
  Adjoints adjoints(static_cast<std::size_t>(output) + 1);
  add(adjoints, output, {seed});
  for (StepId id = output; id >= 0; --id) pass_back(id, adjoints);
  return adjoints;
}

void Tape::pass_back(StepId id, Adjoints& adjoints) const {
  const Step& step = formula_.steps[static_cast<std::size_t>(id)];
  const Adjoint own = adjoints[static_cast<std::size_t>(id)];
  if (step.kind == Step::Kind::Detach || (!own.value.present() && own.obstacle == nullptr)) return;
  if (step.kind == Step::Kind::Gradient) {
    add(adjoints, step.args[0], {.obstacle = &step});
    add(adjoints, step.args[2], {.obstacle = &step});
  } else if (step.kind != Step::Kind::Apply) {
    add(adjoints, step.args[0], own);
  } else if (!step.op->derivative.is_flat()) {
    const auto& [result, operands] = entry(id);
    const bool known = own.obstacle == nullptr;
    const Values shares = known ? step.op->derivative({own.value, result}, operands) : Values{};
    for (std::size_t i = 0; i < step.op->arity(); ++i) {
      if (!operands[i].present() || !is_inexact(operands[i].dtype())) continue;
      const Adjoint share = shares[i].present() ? Adjoint{shares[i]} : Adjoint{{}, &step, i};
      add(adjoints, step.args[i], known ? share : own);
    }
  }
}

void Tape::add(Adjoints& adjoints, StepId id, const Adjoint& share) const {
  if (id == kOmitted || !is_inexact(entry(id).value.dtype())) return;
  Adjoint& sum = adjoints[static_cast<std::size_t>(id)];
  if (share.obstacle != nullptr) sum = share;
  if (sum.obstacle != nullptr) return;
  const Value value = cast(share.value, entry(id).value.dtype());
  sum.value = sum.value.present() ? sum.value + value : value;
}

}  // namespace lanewise::ops
