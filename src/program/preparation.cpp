#include "program/preparation.hpp"

#include <atomic>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "call/bound_call.hpp"
#include "plan/overlap.hpp"
#include "runtime/handles.hpp"

namespace lanewise::program {
namespace {

/// Past any address that a process can have.
constexpr std::uintptr_t kFirstTemporary = std::uintptr_t{1} << 60U;

constexpr const char* kFixedName = "an array that is not an argument";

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

std::uint32_t Preparation::array_for(Role role, std::string name, DType dtype,
                                     const plan::Layout& layout, char* address, Place place) {
  const auto next = static_cast<std::uint32_t>(recording_.arrays.size());
  const plan::Extent extent = plan::extent_of(layout).value_or(plan::Extent{});
  // Arrays with no elements share nothing, wherever they point.
  if (extent.low != extent.high) {
    const auto [entry, added] = buffers_.try_emplace(
        {role == Role::Argument, address, dtype, layout.shape, layout.strides}, next);
    if (!added) return entry->second;
  }
  recording_.arrays.push_back({role, std::move(name), dtype, layout, extent, address, place});
  const bool is_temporary = role == Role::Temporary;
  return recording_.graph.add_buffer({place, is_temporary ? extent.high : 0, !is_temporary});
}

Operand Preparation::stand_in(std::uint32_t buffer, bool writable) const {
  const PreparedCalls::Array& known = recording_.arrays[buffer];
  Operand operand = Operand::array(known.address, known.dtype, known.layout.shape,
                                   known.layout.strides.data(), 1, writable, known.place);
  operand.stand_in = buffer + 1;
  return operand;
}

Operand Preparation::add_argument(std::string name, const Operand& array) {
  const plan::Layout layout = plan::checked_layout(array, [&] { return name; });
  const std::uint32_t buffer =
      array_for(Role::Argument, name, array.dtype, layout, array.data, array.place);
  recording_.arguments.push_back({std::move(name), buffer, array.writable});
  return stand_in(buffer, array.writable);
}

Operand Preparation::add_number(std::string name, Scalar sample) {
  return number(recording_.uniforms.add_number(std::move(name), sample));
}

Operand Preparation::number(std::uint32_t stand_in) const {
  Operand operand = Operand::scalar(recording_.uniforms.sample_of(stand_in - 1));
  operand.stand_in = stand_in;
  return operand;
}

Operand Preparation::add_temporary(const call::NewOutput& output) {
  backends::backend_of(output.place.target).check_size(output.bytes);
  auto* address = reinterpret_cast<char*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
  next_address_ += (output.bytes + 63) / 64 * 64;
  return stand_in(
      array_for(Role::Temporary, "a temporary", output.dtype, output.layout, address, output.place),
      true);
}

Operand Preparation::add_fixed(const Operand& array) {
  const plan::Layout layout = plan::checked_layout(array, [] { return std::string(kFixedName); });
  return stand_in(array_for(Role::Fixed, kFixedName, array.dtype, layout, array.data, array.place),
                  array.writable);
}

Operand Preparation::view(const Operand& whole, std::int64_t offset, DType dtype,
                          const plan::Layout& layout) {
  const PreparedCalls::Array& known = recording_.arrays[whole.stand_in - 1];
  const std::optional<plan::Extent> extent = plan::extent_of(layout);
  if (!extent || (extent->low != extent->high && (offset + extent->low < known.extent.low ||
                                                  offset + extent->high > known.extent.high))) {
    refuse(ErrorKind::Value, "a view reaches outside the memory of {}", known.name);
  }
  const plan::Layout& kept = view_layouts_.emplace_back(layout);
  const std::uintptr_t address =
      reinterpret_cast<std::uintptr_t>(known.address) + static_cast<std::uintptr_t>(offset);
  Operand operand =
      Operand::array(reinterpret_cast<char*>(address),  // NOLINT(performance-no-int-to-ptr)
                     dtype, kept.shape, kept.strides.data(), 1, whole.writable, known.place);
  operand.stand_in = whole.stand_in;
  return operand;
}

void Preparation::add_result(const Operand& temporary) {
  PreparedCalls::Array& buffer = recording_.arrays[temporary.stand_in - 1];
  ensure(buffer.role == Role::Temporary, "only a temporary can become a result");
  buffer.role = Role::Result;
  recording_.graph.buffers[temporary.stand_in - 1].is_kept = true;
  recording_.results.push_back(temporary.stand_in - 1);
}

call::Call Preparation::redirect(call::Call call) {
  recording_.threads = std::max(recording_.threads, call.threads);
  // A plan for one thread is one tile, which could outlast the deadline with no sign of progress.
  call.threads = std::max(call.threads, 2);
  call.sink = this;
  call.binds_only = true;
  return call;
}

graph::Argument Preparation::argument_for(const call::BoundCall& bound, std::size_t operand) {
  const call::CachedPlan& cached = bound.cached();
  const Operand& given = bound.call().operands[operand];
  if (given.kind == Operand::Kind::Number)
    return graph::Argument::of(given.to_scalar(), given.stand_in);
  const std::size_t inputs = bound.call().formula.parameters.size();
  const bool is_output = operand >= inputs;
  const plan::Layout& layout = cached.plan.slots[operand].layout;
  const DType dtype =
      is_output ? cached.program->lowered.output_dtype(operand - inputs) : given.dtype;
  char* data = is_output ? bound.data()[cached.program->lowered.inputs.size() + operand - inputs]
                         : given.data;
  // A new output is found by its address too, since `add_temporary` has made it.
  const std::uint32_t id = given.stand_in != 0
                               ? given.stand_in - 1
                               : array_for(Role::Fixed, kFixedName, dtype, layout, data,
                                           given.is_array() ? given.place : cached.place);
  PreparedCalls::Array& array = recording_.arrays[id];
  array.written = array.written || is_output;
  const graph::View view{id, dtype, plan::distance(array.address, data),
                         recording_.graph.intern(layout)};
  return is_output ? graph::Argument::write(view) : graph::Argument::read(view);
}

void Preparation::accept(const call::BoundCall& bound, call::Frontend& frontend) {
  const call::Call& call = bound.call();
  if (recording_.graph.nodes.size() >= kMaxProgramKernels) {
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
  const call::CachedPlan& cached = bound.cached();
  recording_.uniforms.add_checks(call, cached);
  if (!cached.has_elements()) return;
  keep(frontend.hold());

  std::vector<graph::Argument> arguments;
  arguments.reserve(call.operands.size());
  for (std::size_t i = 0; i < call.operands.size(); ++i)
    arguments.push_back(argument_for(bound, i));
  recording_.graph.add_call(call.formula, cached.program->lowered, cached.can_fail,
                            {call.dialect, call.config, call.threads, place}, std::move(arguments));
}

void Preparation::keep(std::shared_ptr<const void> owner) {
  if (owner != nullptr) recording_.owners.push_back(std::move(owner));
}

}  // namespace lanewise::program
