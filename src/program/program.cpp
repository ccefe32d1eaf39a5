#include "program/program.hpp"

#include <algorithm>
#include <cstring>

#include "backends/counters.hpp"
#include "backends/places.hpp"
#include "base/error.hpp"
#include "base/exact_floats.hpp"
#include "program/submit_log.hpp"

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

/// A program that makes no call runs wherever its context is.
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
  kernels_ = make_kernels(recording_, aliases_);
  for (const PreparedCalls::Argument& argument : recording_.arguments) {
    const PreparedCalls::Array& array = recording_.arrays[argument.buffer];
    const plan::Layout& layout = array.layout;
    expected_.push_back({array.dtype, array.place, argument.was_writable && array.written,
                         array.extent.low == array.extent.high,
                         static_cast<std::uint32_t>(layout.rank()),
                         static_cast<std::uint32_t>(expected_dims_.size())});
    for (std::size_t dim = 0; dim < layout.rank(); ++dim)
      expected_dims_.push_back({layout.shape[dim], layout.strides[dim]});
  }
  const ExactFloats exact;
  run_order_ = std::make_shared<stream::RunOrder>(opened.device);
  direct_ = opened.backend.make_direct(kernels_.work);
  callable_ = context_->owner.prepare(opened.backend.make_blueprint(kernels_.work));
  errors_ = std::make_shared<Errors>(recording_.name, *callable_);

  packet_ = callable_->make_packet();
  checked_.resize(recording_.arguments.size());
  std::ranges::copy(recording_.uniforms.values(),
                    packet_at<std::uint64_t>(kernels_.work.layout.uniforms));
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

void PreparedProgram::bind_array(Launch& launch, std::size_t argument, const Operand& array) const {
  static constexpr std::string_view kDiffers = "{} has {} {}, but the program was prepared for {}";
  const Expected& expected = expected_[argument];
  const auto name = [&] { return recording_.arguments[argument].name; };
  const auto layout = [&] {
    return recording_.arrays[recording_.arguments[argument].buffer].layout;
  };
  if (array.dtype != expected.dtype)
    refuse(ErrorKind::Type, kDiffers, name(), "dtype", array.dtype, expected.dtype);
  if (array.place != expected.place)
    refuse(ErrorKind::Value, kDiffers, name(), "device", array.place, expected.place);
  const auto dims = std::span(expected_dims_).subspan(expected.first_dim, expected.rank);
  if (!std::ranges::equal(array.shape(), dims, {}, {}, &Dimension::size)) {
    refuse(ErrorKind::Value, kDiffers, name(), "shape", tuple_text(array.shape()),
           tuple_text(layout().shape));
  }
  for (std::size_t dim = 0; dim < dims.size(); ++dim) {
    std::int64_t stride = 0;
    const bool huge = __builtin_mul_overflow(array.strides[dim], array.stride_unit, &stride);
    // A stride that leads to no second element may be anything.
    if ((huge || stride != dims[dim].stride) && dims[dim].size != 1 && !expected.is_empty) {
      refuse(ErrorKind::Value, kDiffers, name(), "another layout: its strides in bytes are",
             tuple_text(plan::checked_layout(array, name).strides), tuple_text(layout().strides));
    }
  }
  if (expected.is_written && !array.writable) refuse(ErrorKind::Value, "{} is read-only", name());
  backends::check_aligned(array, name);
  launch.addresses[argument] = array.data;
}

void PreparedProgram::move_arguments(const Launch& launch) {
  const auto& arguments = recording_.arguments;
  std::vector<char*>& addresses = kernels_.addresses;
  has_slots_ = false;
  // Backwards, so that each array is left with the address of the first argument that is it.
  for (std::size_t i = arguments.size(); i-- > 0;)
    addresses[arguments[i].buffer] = launch.addresses[i];
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (addresses[arguments[i].buffer] == launch.addresses[i]) continue;
    refuse_aliasing(arguments[i].name, recording_.arrays[arguments[i].buffer].name, true);
  }
  aliases_.check(addresses);
  std::ranges::copy(launch.addresses, checked_.begin());
}

void PreparedProgram::write_packet(const Launch& launch) {
  const backends::ProgramArguments& layout = kernels_.work.layout;
  char** slots = packet_at<char*>(backends::ProgramArguments::kAddresses);
  if (!has_slots_ || launch.addresses != checked_) move_arguments(launch);
  for (std::size_t i = 0; i < recording_.results.size(); ++i)
    kernels_.addresses[recording_.results[i]] = launch.results[i];
  if (!std::exchange(has_slots_, true) || !recording_.results.empty()) kernels_.write_slots(slots);
  recording_.uniforms.update(launch.numbers, packet_at<std::uint64_t>(layout.uniforms));
  *packet_at<FloatEnvironment>(0) = current_float_environment();
  for (const auto& [slot, offset] : layout.values) {
    std::memcpy(packet_at<char>(offset), slots[slot],
                static_cast<std::size_t>(kernels_.slots[slot].itemsize));
  }
}

std::optional<Status> PreparedProgram::run_directly(const Launch& launch,
                                                    backends::Caller& caller) {
  if (!direct_ || SubmitLog::is_open() || runtime::this_thread_captures()) return std::nullopt;
  std::optional<Status> status;
  const stream::Stream& home = *context_->home;
  home.backend().run({home.place(), direct_->nanoseconds()}, caller,
                     [&](const backends::Venue& venue) {
                       // A brief run keeps the caller's own locks, such as Python's, so it must
                       // wait for no other.
                       const std::unique_lock turn(run_order_->mutex, std::try_to_lock);
                       if (turn && run_order_->has_no_replay()) {
                         write_packet(launch);
                         context_->owner.run_if_idle(
                             [&] { status = direct_->run(packet_at<std::byte>(0), venue); });
                       }
                       return backends::Faults{0};
                     });
  if (status) backends::counters.launches.add(kernels_.work.kernels.size());
  return status;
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
  backends::counters.launches.add(kernels_.work.kernels.size());
  if (!kernels_.can_fail || !backends::can_wait_for(device, caller)) return;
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
  backends::counters.launches.add(kernels_.work.kernels.size());
  return stream != nullptr ? nullptr : &caller;
}

}  // namespace lanewise::program
