#include "program/program.hpp"

#include <algorithm>
#include <cstring>

#include "backends/counters.hpp"
#include "backends/places.hpp"
#include "base/error.hpp"
#include "base/exact_floats.hpp"
#include "call/scalars.hpp"
#include "lanewise/limits.hpp"
#include "program/dependencies.hpp"
#include "program/submit_log.hpp"
#include "program/temporaries.hpp"

namespace lanewise::program {
namespace {

[[noreturn]] void refuse_submit(const binder::Result& result) {
  if (result.outcome == binder::Outcome::Rejected) {
    refuse(ErrorKind::Runtime, "{}", runtime::explain(result.error.status));
  }
  const auto step_text = [](const binder::Failure& failure) {
    return fmt::format("'{}' failed: {}", name(failure.step), runtime::explain(failure.status));
  };
  refuse(ErrorKind::Runtime, "{}{}; the context is poisoned", step_text(result.error),
         result.compensation ? "; while that was undone, " + step_text(result.compensation) : "");
}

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

/// Null unless the operand stands in for a number.
const Scalar* number_for(const Operand& operand, const Launch& launch) {
  return !operand.is_array() && operand.stand_in != 0 ? &launch.numbers[operand.stand_in - 1]
                                                      : nullptr;
}

bool same_strides(const Operand& array, const PreparedCalls::Buffer& buffer) {
  if (buffer.extent.low == buffer.extent.high) return true;
  for (std::size_t dim = 0; dim < array.rank; ++dim) {
    std::int64_t stride = 0;
    const bool huge = __builtin_mul_overflow(array.strides[dim], array.stride_unit, &stride);
    if (array.sizes[dim] != 1 && (huge || stride != buffer.layout.strides[dim])) return false;
  }
  return true;
}

/// One that makes no call runs wherever its context is.
PreparedCalls placed(PreparedCalls recording, const Context* context) {
  if (!recording.place) recording.place = context != nullptr ? context->home->place() : Place{};
  return recording;
}

}  // namespace

/// Outlives the program for as long as a stream has not reported its last error.
class PreparedProgram::Errors final : public stream::Fallible {
 public:
  Errors(std::string name, const binder::Callable& callable)
      : name_(std::move(name)), callable_(&callable) {}

  void detach() {
    poll();
    const std::lock_guard lock(mutex(Lock::Launches));
    callable_ = nullptr;
  }

 private:
  void poll() override {
    std::unique_lock lock(mutex(Lock::Launches));
    const Status status = callable_ != nullptr ? callable_->take_error() : Status::Ok;
    lock.unlock();
    fail_unless_ok(status, name_);
  }

  std::string name_;
  const binder::Callable* callable_;
};

template <class T>
T* PreparedProgram::packet_at(std::size_t offset) {
  return reinterpret_cast<T*>(packet_.data() + binder::kArgumentsOffset + offset);
}

PreparedProgram::PreparedProgram(PreparedCalls recording, std::shared_ptr<Context> context)
    : recording_(placed(std::move(recording), context.get())),
      aliases_(recording_),
      context_(std::move(context)) {
  runtime::check_not_capturing("prepare");
  const backends::OpenDevice opened = backends::open_device(*recording_.place);
  if (!context_) {
    context_ =
        runtime::make_retiring<Context>(opened, Capacity{}, binder::ContextOptions{}.deadline);
  } else if (context_->home->place() != opened.place) {
    refuse(ErrorKind::Value, "its arrays are on {}, but the context is on {}", opened.place,
           context_->home->place());
  }
  place_temporaries(recording_);
  const ExactFloats exact;
  run_order_ = std::make_shared<stream::RunOrder>(opened.device);
  const backends::ProgramWork work = work_of(recording_, aliases_);
  layout_ = work.layout;
  callable_ = context_->owner.prepare(opened.backend.make_blueprint(work));
  errors_ = std::make_shared<Errors>(recording_.name, *callable_);

  packet_ = callable_->make_packet();
  for (const PreparedCalls::Buffer& buffer : recording_.buffers)
    addresses_.push_back(buffer.address);
  for (const auto& argument : recording_.arguments) checked_.push_back(addresses_[argument.buffer]);
  std::ranges::copy(addresses_, packet_at<char*>(backends::ProgramArguments::kAddresses));
  std::ranges::copy(recording_.uniform_values, packet_at<std::uint64_t>(layout_.uniforms));
  for (const PreparedCalls::Uniforms& uniforms : recording_.uniforms) {
    const std::size_t nodes = uniforms.program->lowered.host.nodes.size();
    scalar_room_.resize(std::max(scalar_room_.size(), nodes));
  }
}

PreparedProgram::~PreparedProgram() {
  errors_->detach();
  if (!has_unheld_runs_) return;
  // The context's own stream holds the memory until those runs are over. If the driver refuses,
  // nothing will tell when that is, so the memory is kept for good.
  runtime::Resource& memory =
      *runtime::use_of(
           std::make_shared<std::pair<decltype(callable_), decltype(recording_.owners)>>(
               std::move(callable_), std::move(recording_.owners)))
           .release();
  StreamHandle home = context_->home->handle();
  if (context_->owner.follow_eager_runs(home) == Status::Ok)
    std::ignore = context_->owner.device().retain(home, memory);
}

bool PreparedProgram::writes(std::size_t argument) const {
  return recording_.buffers[recording_.arguments[argument].buffer].written;
}

void PreparedProgram::bind_array(Launch& launch, std::size_t argument, const Operand& array) const {
  const std::string& name = recording_.arguments[argument].name;
  const auto named = [&] { return name; };
  const PreparedCalls::Buffer& buffer = recording_.buffers[recording_.arguments[argument].buffer];
  static constexpr std::string_view kDiffers = "{} has {} {}, but the program was prepared for {}";
  if (array.dtype != buffer.dtype) {
    refuse(ErrorKind::Type, kDiffers, name, "dtype", array.dtype, buffer.dtype);
  }
  if (array.place != buffer.place) {
    refuse(ErrorKind::Value, kDiffers, name, "device", array.place, buffer.place);
  }
  if (!std::ranges::equal(array.shape(), buffer.layout.shape)) {
    refuse(ErrorKind::Value, kDiffers, name, "shape", tuple_text(array.shape()),
           tuple_text(buffer.layout.shape));
  }
  if (!same_strides(array, buffer)) {
    const plan::Layout given = plan::checked_layout(array, named);
    refuse(ErrorKind::Value, kDiffers, name, "another layout: its strides in bytes are",
           tuple_text(given.strides), tuple_text(buffer.layout.strides));
  }
  if (buffer.written && !array.writable) refuse(ErrorKind::Value, "{} is read-only", name);
  backends::check_aligned(array, named);
  launch.addresses[argument] = array.data;
}

void PreparedProgram::check_kind(std::size_t number, Scalar value) const {
  const auto& [name, sample] = recording_.numbers[number];
  if (!same_kind(value, sample)) {
    refuse(ErrorKind::Type, "{} is {}, but the program was prepared for {}", name, kind_text(value),
           kind_text(sample));
  }
}

void PreparedProgram::write_addresses(const Launch& launch) {
  if (launch.addresses == checked_) return;
  const auto& arguments = recording_.arguments;
  // Backwards, so that each buffer is left with the address of the first argument that is it.
  for (std::size_t i = arguments.size(); i-- > 0;) {
    addresses_[arguments[i].buffer] = launch.addresses[i];
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (addresses_[arguments[i].buffer] == launch.addresses[i]) continue;
    refuse_aliasing(arguments[i].name, recording_.buffers[arguments[i].buffer].name, true);
  }
  aliases_.check(addresses_);
  std::ranges::copy(addresses_, packet_at<char*>(backends::ProgramArguments::kAddresses));
  std::ranges::copy(launch.addresses, checked_.begin());
}

std::shared_ptr<const call::LoweredFormula> PreparedProgram::lower_again(
    const PreparedCalls::Uniforms& uniforms, const Launch& launch) const {
  std::array<Operand, kMaxOperands> room;  // NOLINT(*-member-init)
  const auto operands = std::span(room).first(uniforms.operands.size());
  std::ranges::transform(uniforms.operands, operands.begin(), [&](const Operand& operand) {
    const Scalar* number = number_for(operand, launch);
    return number != nullptr ? Operand::scalar(*number) : operand;
  });
  const ops::Lowered& prepared = uniforms.program->lowered;
  std::shared_ptr<const call::LoweredFormula> program;
  try {
    program = call::find_program({*uniforms.formula, operands, uniforms.dialect, {}, 1},
                                 backends::target_of(recording_.place.value()));
  } catch (const Error&) {  // The error to give is that a number differs.
  }
  if (program && program->lowered.kernel == prepared.kernel &&
      program->lowered.inputs == prepared.inputs) {
    return program;
  }
  for (const Operand& operand : uniforms.operands) {
    if (const Scalar* number = number_for(operand, launch))
      check_kind(operand.stand_in - 1, *number);
  }
  throw InternalError("the same numbers gave another kernel");
}

void PreparedProgram::write_uniforms(const PreparedCalls::Uniforms& uniforms,
                                     const Launch& launch) {
  std::array<std::uint64_t, 2 * kMaxOperands> bits;  // NOLINT(*-member-init)
  bool as_prepared = true;
  for (std::size_t i = 0; i < uniforms.operands.size(); ++i) {
    const Scalar prepared = uniforms.operands[i].to_scalar();
    const Scalar* number = number_for(uniforms.operands[i], launch);
    call::put_scalar(bits, i, number != nullptr ? *number : prepared);
    as_prepared = as_prepared && (number == nullptr || same_kind(*number, prepared));
  }
  const auto other = as_prepared ? nullptr : lower_again(uniforms, launch);
  const ops::Lowered& lowered = (other ? other : uniforms.program)->lowered;
  scalar_room_.resize(std::max(scalar_room_.size(), lowered.host.nodes.size()));
  call::naming_errors(uniforms.formula->name, [&] {
    call::compute_uniforms(lowered, bits, scalar_room_,
                           packet_at<std::uint64_t>(layout_.uniforms) + uniforms.first);
  });
}

void PreparedProgram::write_packet(const Launch& launch) {
  write_addresses(launch);
  for (std::size_t i = 0; i < recording_.results.size(); ++i)
    packet_at<char*>(backends::ProgramArguments::kAddresses)[recording_.results[i]] =
        launch.results[i];
  for (const PreparedCalls::Uniforms& uniforms : recording_.uniforms)
    write_uniforms(uniforms, launch);
  *packet_at<FloatEnvironment>(0) = current_float_environment();
  for (const auto& [buffer, offset] : layout_.values) {
    std::memcpy(packet_at<char>(offset),
                packet_at<char*>(backends::ProgramArguments::kAddresses)[buffer],
                static_cast<std::size_t>(itemsize(recording_.buffers[buffer].dtype)));
  }
}

/// Lanewise sees neither this stream's synchronisations nor the replays of its captures.
void PreparedProgram::submit_on(StreamHandle caller, const Launch& launch,
                                runtime::Resource& held) {
  runtime::Device& device = context_->owner.device();
  std::unique_lock turn(run_order_->mutex);
  write_packet(launch);
  const binder::Submitted result = context_->owner.submit(
      *callable_, caller, packet_, held, SubmitLog::room_for(recording_.name),
      run_order_->earlier(caller, false), binder::Keeper::Owner);
  if (result.error) refuse_submit(result);
  has_unheld_runs_ = has_unheld_runs_ || !result.captured;
  if (is_in_graph_ && !result.captured) run_order_->end(caller, false);
  turn.unlock();
  backends::counters.launches.add(recording_.kernels.size());
  if (!recording_.can_fail || !backends::can_wait_for(device, caller)) return;
  runtime::check(device.synchronize_stream(caller, runtime::kForever), "waiting for its kernels");
  runtime::check(callable_->take_error(), "while it ran");
}

stream::Stream* PreparedProgram::submit(const Launch& launch, runtime::Resource& held,
                                        stream::Stream* stream) {
  const Place place = recording_.place.value();
  if (stream != nullptr) {
    stream->check_place(place, "the program");
  } else if (const std::optional<StreamHandle> theirs = backends::framework_stream(place)) {
    submit_on(*theirs, launch, held);
    return nullptr;
  } else {
    runtime::check_not_capturing("a synchronous launch");
  }
  stream::Stream& caller = stream != nullptr ? *stream : *context_->home;
  const std::lock_guard turn(run_order_->mutex);
  write_packet(launch);

  const std::lock_guard queuing(caller.queuing);
  caller.follow_framework();
  const binder::Submitted result = context_->owner.submit(
      *callable_, caller.handle(), packet_, held, SubmitLog::room_for(recording_.name),
      run_order_->earlier(caller.handle(), false));
  if (result.outcome == binder::Outcome::Rejected) refuse_submit(result);
  caller.watch(errors_);
  if (const std::shared_ptr<stream::CaptureNotes> capture = caller.capture()) {
    if (!std::exchange(is_in_graph_, true) && has_unheld_runs_) {
      StreamHandle home = context_->home->handle();
      runtime::check(context_->owner.follow_eager_runs(home), "following its earlier runs");
      run_order_->end(home, false);
    }
    const std::lock_guard lock(mutex(Lock::Launches));
    capture->run_orders.push_back(run_order_);
  } else {
    run_order_->end(caller.handle(), false);
  }
  if (result.error) refuse_submit(result);
  backends::counters.launches.add(recording_.kernels.size());
  return stream != nullptr ? nullptr : &caller;
}

}  // namespace lanewise::program
