#include "program/preparation.hpp"

#include <atomic>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "base/exact_floats.hpp"
#include "call/bound_call.hpp"
#include "runtime/handles.hpp"

namespace lanewise::program {
namespace {

/// Past any address that a process can have.
constexpr std::uintptr_t kFirstTemporary = std::uintptr_t{1} << 60U;

constinit std::atomic<std::uint64_t> last_id = 0;

}  // namespace

Preparation::Preparation(std::string name)
    : recording_{.name = std::move(name)}, id_(++last_id), next_address_(kFirstTemporary) {}

void Preparation::begin() {
  call::check_may_queue("prepare");
  runtime::check_not_capturing("prepare");
  call::this_thread.recorder = this;
}

void Preparation::end() noexcept {
  if (call::this_thread.recorder == this) call::this_thread.recorder = nullptr;
}

Preparation& Preparation::of(std::uint64_t id) {
  Preparation* recorder = current();
  if (recorder != nullptr && recorder->id_ == id) return *recorder;
  refuse(ErrorKind::Type, "is a stand-in, used outside the prepare and the thread that made it");
}

std::uint32_t Preparation::buffer_for(Role role, std::string name, DType dtype,
                                      const plan::Layout& layout, char* address, Place place) {
  const auto next = static_cast<std::uint32_t>(recording_.buffers.size());
  const plan::Extent extent = plan::extent_of(layout).value_or(plan::Extent{});
  // Arrays with no elements share nothing, wherever they point.
  if (extent.low != extent.high) {
    const auto [entry, added] = buffers_.try_emplace(
        {role == Role::Argument, address, dtype, layout.shape, layout.strides}, next);
    if (!added) return entry->second;
  }
  recording_.buffers.push_back({role, std::move(name), dtype, layout, extent, address, place});
  return next;
}

Operand Preparation::stand_in(std::uint32_t buffer, bool writable) const {
  const PreparedCalls::Buffer& known = recording_.buffers[buffer];
  Operand operand = Operand::array(known.address, known.dtype, known.layout.shape,
                                   known.layout.strides.data(), 1, writable, known.place);
  operand.stand_in = buffer + 1;
  return operand;
}

Operand Preparation::add_argument(std::string name, const Operand& array) {
  const plan::Layout layout = plan::checked_layout(array, [&] { return name; });
  const std::uint32_t buffer =
      buffer_for(Role::Argument, name, array.dtype, layout, array.data, array.place);
  recording_.arguments.push_back({std::move(name), buffer});
  return stand_in(buffer, array.writable);
}

Operand Preparation::add_number(std::string name, Scalar sample) {
  recording_.numbers.push_back({std::move(name), sample});
  return number(static_cast<std::uint32_t>(recording_.numbers.size()));
}

Operand Preparation::number(std::uint32_t stand_in) const {
  Operand operand = Operand::scalar(recording_.numbers[stand_in - 1].sample);
  operand.stand_in = stand_in;
  return operand;
}

Operand Preparation::add_temporary(const call::NewOutput& output) {
  backends::backend_of(output.place.target).check_size(output.bytes);
  auto* address = reinterpret_cast<char*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
  next_address_ += (output.bytes + 63) / 64 * 64;
  return stand_in(buffer_for(Role::Temporary, "a temporary", output.dtype, output.layout, address,
                             output.place),
                  true);
}

void Preparation::add_result(const Operand& temporary) {
  PreparedCalls::Buffer& buffer = recording_.buffers[temporary.stand_in - 1];
  ensure(buffer.role == Role::Temporary, "only a temporary can become a result");
  buffer.role = Role::Result;
  recording_.results.push_back(temporary.stand_in - 1);
}

call::Call Preparation::redirect(call::Call call) {
  recording_.threads = std::max(recording_.threads, call.threads);
  // A plan for one thread is one tile, which could outlast the deadline with no sign of progress.
  call.threads = std::max(call.threads, 2);
  call.sink = this;
  call.is_recorded = true;
  return call;
}

std::size_t Preparation::uniforms_for(const call::BoundCall& bound) {
  const auto& program = bound.cached().program;
  const call::Call& call = bound.call();
  std::vector<std::uint64_t> key{reinterpret_cast<std::uintptr_t>(program.get())};
  bool varies = false;
  for (const Operand& operand : call.operands) {
    if (operand.is_array()) continue;
    varies = varies || operand.stand_in != 0;
    key.insert(key.end(), {operand.stand_in, operand.bits, operand.imaginary});
  }
  std::vector<std::uint64_t>& values = recording_.uniform_values;
  const auto [entry, added] = uniforms_.try_emplace(std::move(key), values.size());
  if (!added) return entry->second;
  keep(program);  // Its address is in the key.
  const ExactFloats exact;
  const call::Uniforms lasting(program->lowered, call.operands);
  values.insert(values.end(), lasting.values().begin(), lasting.values().end());
  if (varies) {
    auto& formula = formulas_[call.formula.id];
    if (!formula) formula = std::make_shared<const ops::Formula>(call.formula);
    std::vector operands(call.operands.begin(), call.operands.end());
    for (Operand& operand : operands) operand.sizes = operand.strides = nullptr;
    recording_.uniforms.push_back(
        {program, formula, call.dialect, std::move(operands), entry->second});
  }
  return entry->second;
}

void Preparation::accept(const call::BoundCall& bound, call::Frontend& frontend) {
  const call::Call& call = bound.call();
  if (recording_.kernels.size() >= kMaxProgramKernels) {
    refuse(ErrorKind::Value, "{} is past the limit of {} kernel calls in a program",
           recording_.name, kMaxProgramKernels);
  }
  const Place place = bound.cached().place;
  if (recording_.place.value_or(place) != place) {
    refuse(ErrorKind::Value,
           "it is on {}, but an earlier call of {} is on {}; a program has one device", place,
           recording_.name, *recording_.place);
  }
  recording_.place = place;
  // Even with no elements, its numbers must pass their checks.
  const std::size_t first_uniform = uniforms_for(bound);
  if (!bound.cached().has_elements()) return;
  keep(frontend.hold());

  const plan::CallPlan& plan = bound.cached().plan;
  const std::size_t inputs = call.formula.parameters.size();
  std::vector<std::uint32_t> buffers;
  for (std::size_t k = 0; k < plan.operand_slots.size(); ++k) {
    const std::size_t slot = plan.operand_slots[k];
    if (plan.iteration.operands[k].is_index) {
      buffers.push_back(
          buffer_for(Role::Fixed, "an index", DType::Int64, {{0}, {0}}, nullptr, place));
      continue;
    }
    const Operand& operand = call.operands[slot];
    const DType dtype =
        slot < inputs ? operand.dtype : bound.cached().program->lowered.output_dtype(slot - inputs);
    buffers.push_back(operand.stand_in != 0
                          ? operand.stand_in - 1
                          : buffer_for(Role::Fixed, "an array that is not an argument", dtype,
                                       plan.slots[slot].layout, bound.data()[k],
                                       operand.is_array() ? operand.place : place));
    if (plan.iteration.operands[k].is_output) recording_.buffers[buffers.back()].written = true;
  }
  add_stages(bound.cached(), std::move(buffers), first_uniform, bound.aliasing().in_place);
}

void Preparation::add_stages(const call::CachedPlan& plan, std::vector<std::uint32_t> buffers,
                             std::size_t first_uniform, bool in_place) {
  for (const call::Temporary& temporary : plan.temporaries) {
    const int size = itemsize(temporary.dtype);
    const plan::Layout layout{{temporary.elements}, {size}, size};
    const auto bytes = static_cast<std::size_t>(temporary.elements * size);
    buffers.push_back(add_temporary({0, temporary.dtype, layout, bytes, plan.place}).stand_in - 1);
  }
  for (const call::Stage& stage : plan.stages) {
    backends::ProgramKernel kernel{
        stage.executable, {}, first_uniform, in_place && &stage == &plan.stages.back()};
    for (const std::uint32_t operand : stage.operands) kernel.slots.push_back(buffers[operand]);
    recording_.kernels.push_back(std::move(kernel));
  }
  recording_.can_fail = recording_.can_fail || plan.can_fail;
}

void Preparation::keep(std::shared_ptr<const void> owner) {
  if (owner != nullptr) recording_.owners.push_back(std::move(owner));
}

}  // namespace lanewise::program
