#include "program/uniforms.hpp"

#include <algorithm>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "base/exact_floats.hpp"
#include "call/scalars.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::program {
namespace {

std::string kind_text(Scalar value) {
  if (value.kind == Scalar::Kind::Huge) return "an integer past 64 bits";
  if (value.kind == Scalar::Kind::Typed) return fmt::format("a {} scalar", value.dtype);
  if (value.dtype == DType::UInt64) return "an integer past int64";
  if (value.dtype == DType::Bool) return "a bool";
  if (is_complex(value.dtype)) return "a complex number";
  return is_float(value.dtype) ? "a float" : "an integer";
}

bool same_kind(Scalar a, Scalar b) {
  return a.kind == b.kind && a.dtype == b.dtype;
}

bool is_variable(const Operand& operand) {
  return !operand.is_array() && operand.stand_in != 0;
}

/// All that a call's uniforms depend on.
std::vector<std::uint64_t> uniforms_key(const call::Call& call) {
  std::vector<std::uint64_t> key = call::copy_of(call::program_key(call));
  for (const Operand& operand : call.operands) {
    if (!operand.is_array())
      key.insert(key.end(), {operand.stand_in, operand.bits, operand.imaginary});
  }
  return key;
}

std::size_t room_for(const ops::Lowered& lowered) {
  return lowered.host.nodes.size() + lowered.host.results.size();
}

}  // namespace

std::uint32_t UniformTable::add_number(std::string name, Scalar sample) {
  numbers_.push_back({std::move(name), sample});
  return static_cast<std::uint32_t>(numbers_.size());
}

void UniformTable::add_checks(const call::Call& call, const call::CachedPlan& plan) {
  if (std::ranges::any_of(call.operands, is_variable) && checked_.insert(uniforms_key(call)).second)
    add_use(call, plan, std::nullopt);
}

std::size_t UniformTable::add_kernel(const call::Call& call, const call::CachedPlan& plan) {
  const std::vector<std::uint64_t>& table_words = plan.plan.table_words;
  Key key = uniforms_key(call);
  key.insert(key.end(), table_words.begin(), table_words.end());
  const auto [entry, added] = firsts_.try_emplace(std::move(key), values_.size());
  if (!added) return entry->second;
  const ExactFloats exact;
  const call::Uniforms sampled(plan.program->lowered, call.operands, table_words);
  values_.insert(values_.end(), sampled.values().begin(), sampled.values().end());
  if (std::ranges::any_of(call.operands, is_variable)) add_use(call, plan, entry->second);
  return entry->second;
}

void UniformTable::add_use(const call::Call& call, const call::CachedPlan& plan,
                           std::optional<std::size_t> first) {
  std::vector operands(call.operands.begin(), call.operands.end());
  for (Operand& operand : operands) operand.sizes = operand.strides = nullptr;
  uses_.push_back({plan.program, call.formula.shared_from_this(), call.dialect, plan.place,
                   std::move(operands), plan.plan.table_words, first});
  room_.resize(std::max(room_.size(), room_for(plan.program->lowered)));
}

void UniformTable::check_kind(std::size_t number, Scalar value) const {
  const auto& [name, sample] = numbers_[number];
  if (!same_kind(value, sample)) {
    refuse(ErrorKind::Type, "{} is {}, but the program was prepared for {}", name, kind_text(value),
           kind_text(sample));
  }
}

void UniformTable::update(std::span<const Scalar> numbers, std::uint64_t* values) {
  const bool as_prepared = std::ranges::equal(numbers, numbers_, same_kind, {}, &Number::sample);
  for (const Use& use : uses_) {
    if (use.first || !as_prepared || !use.program->lowered.checks.empty())
      compute(use, numbers, values);
  }
}

void UniformTable::compute(const Use& use, std::span<const Scalar> numbers, std::uint64_t* values) {
  std::array<std::uint64_t, 2 * kMaxOperands * ops::kMostParameters> bits;  // NOLINT(*-member-init)
  std::copy(use.table_words.begin(), use.table_words.end(), bits.data() + 2 * use.operands.size());
  bool as_prepared = true;
  for (std::size_t i = 0; i < use.operands.size(); ++i) {
    const Operand& operand = use.operands[i];
    const Scalar given = is_variable(operand) ? numbers[operand.stand_in - 1] : operand.to_scalar();
    call::put_scalar(bits, i, given);
    as_prepared = as_prepared && same_kind(given, operand.to_scalar());
  }
  const auto other = as_prepared ? nullptr : lower_again(use, numbers);
  const ops::Lowered& lowered = (other ? other : use.program)->lowered;
  room_.resize(std::max(room_.size(), room_for(lowered)));
  call::naming_errors(use.formula->name, [&] {
    call::compute_uniforms(
        lowered, bits, room_,
        use.first ? values + *use.first : room_.data() + lowered.host.nodes.size());
  });
}

std::shared_ptr<const call::LoweredFormula> UniformTable::lower_again(
    const Use& use, std::span<const Scalar> numbers) const {
  std::array<Operand, kMaxOperands> room;  // NOLINT(*-member-init)
  const auto operands = std::span(room).first(use.operands.size());
  std::ranges::transform(use.operands, operands.begin(), [&](const Operand& operand) {
    return is_variable(operand) ? Operand::scalar(numbers[operand.stand_in - 1]) : operand;
  });
  const ops::Lowered& prepared = use.program->lowered;
  std::shared_ptr<const call::LoweredFormula> program;
  try {
    program = call::find_program({*use.formula, operands, use.dialect, {}, 1},
                                 backends::target_of(use.place));
  } catch (const Error&) {  // The error to give is that a number differs.
  }
  if (program && program->kernel_digest == use.program->kernel_digest &&
      program->lowered.inputs == prepared.inputs) {
    return program;
  }
  for (const Operand& operand : use.operands) {
    if (is_variable(operand)) check_kind(operand.stand_in - 1, numbers[operand.stand_in - 1]);
  }
  throw InternalError("the same numbers gave another kernel");
}

}  // namespace lanewise::program
