#include "engine/call.hpp"

#include <list>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "engine/backends.hpp"
#include "engine/bound_call.hpp"
#include "engine/buffers.hpp"
#include "engine/counters.hpp"
#include "engine/device/launch.hpp"
#include "engine/program/recorder.hpp"
#include "engine/queue/stream.hpp"
#include "runtime/cpu/buffer_pool.hpp"
#include "runtime/cpu/machine.hpp"
#include "runtime/handles.hpp"

namespace lanewise::engine {
namespace {

/// A shorter launch is not worth letting the caller's other threads run.
constexpr double kBlockingNanoseconds = 10'000;

/// A private copy of one input, made on the caller's threads.
class Copy final : public Frontend {
 public:
  Copy(const Call& call, Frontend& caller, const Operand& input)
      : caller_(caller), place_(input.place) {
    static constinit PerProcess<std::shared_ptr<const ops::Formula>> identity;
    const ops::Formula& formula =
        *identity.get([] { return ops::FormulaBuilder("copy", {"input"}).finish({0}); });
    const std::array operands{input, Operand::absent()};
    run({formula, operands, call.dialect, {}, call.threads, call.sink, call.is_recorded}, *this);
  }

  Operand operand() const {
    return Operand::array(buffer_.get(), dtype_, layout_.shape, layout_.strides.data(), 1, false,
                          place_);
  }

  char* allocate(const NewOutput& output) override {
    dtype_ = output.dtype;
    layout_ = output.layout;
    buffer_ = make_buffer(place_, output.bytes);
    return buffer_.get();
  }
  /// Has the framework's stream keep it, once all that reads it is launched there.
  void leave_to_stream() const {
    const std::optional<StreamHandle> stream = place_.is_host() ? std::nullopt : stream_on(place_);
    if (!stream) return;
    runtime::Device& device = find_backend(place_).device;
    retain(device, *stream != nullptr ? *stream : device.default_stream(),
           runtime::use_of(buffer_));
  }

  std::shared_ptr<const void> hold() override {
    return std::make_shared<std::array<std::shared_ptr<const void>, 2>>(
        std::to_array<std::shared_ptr<const void>>({buffer_, caller_.hold()}));
  }
  void blocking(FunctionRef<void()> work) override { caller_.blocking(work); }
  runtime::cpu::Team team() const override { return caller_.team(); }
  std::optional<StreamHandle> stream_on(Place place) const override {
    return caller_.stream_on(place);
  }

 private:
  Frontend& caller_;
  Place place_;
  DType dtype_ = DType::Bool;
  plan::Layout layout_;
  std::shared_ptr<char> buffer_;
};

/// The caller's frontend, which holds the copies too.
class WithCopies final : public Frontend {
 public:
  explicit WithCopies(Frontend& caller) : caller_(caller) {}

  char* allocate(const NewOutput& output) override { return caller_.allocate(output); }
  void before_writing() override { caller_.before_writing(); }
  void warn(const std::string& message) override { caller_.warn(message); }
  std::shared_ptr<const void> hold() override {
    std::vector owners{caller_.hold()};
    for (Copy& copy : copies) owners.push_back(copy.hold());
    return std::make_shared<decltype(owners)>(std::move(owners));
  }
  void blocking(FunctionRef<void()> work) override { caller_.blocking(work); }
  runtime::cpu::Team team() const override { return caller_.team(); }
  std::optional<StreamHandle> stream_on(Place place) const override {
    return caller_.stream_on(place);
  }

  std::list<Copy> copies;

 private:
  Frontend& caller_;
};

void run_unnamed(const Call& call, Frontend& frontend);

[[gnu::noinline]] void run_on_copies(const Call& call, Frontend& frontend, const BoundCall& bound) {
  // The plan's layouts stand in for the caller's, which other threads may change meanwhile.
  std::vector<Operand> operands(call.operands.begin(), call.operands.end());
  Call changed = call;
  changed.operands = operands;
  WithCopies with_copies(frontend);
  const auto leave_copies = [&] {
    if (call.sink == nullptr) std::ranges::for_each(with_copies.copies, &Copy::leave_to_stream);
  };
  try {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto& slot = bound.cached().plan.slots[i];
      Operand& operand = operands[i];
      if (!operand.is_array() || slot.fresh) continue;
      operand.sizes = slot.layout.shape.data();
      operand.strides = slot.layout.strides.data();
      operand.rank = static_cast<std::uint32_t>(slot.layout.rank());
      operand.stride_unit = 1;
      if (bound.aliasing().must_copy[i])
        operand = with_copies.copies.emplace_back(call, frontend, operand).operand();
    }
    run_unnamed(changed, with_copies);
  } catch (const std::exception&) {
    leave_copies();
    throw;
  }
  leave_copies();
}

void run_unnamed(const Call& call, Frontend& frontend) {
  BoundCall bound(call, frontend);
  if (bound.aliasing().must_copy.any()) return run_on_copies(call, frontend, bound);
  bound.allocate_outputs();
  frontend.before_writing();
  if (call.sink != nullptr) return call.sink->accept(bound, frontend);
  if (!bound.cached().has_elements()) return;
  counters.launches.add();
  if (bound.cached().on_device) return launch_on_device(bound, frontend);
  Faults faults = 0;
  const auto launch = [&] { faults = bound.launch(); };
  bound.cached().schedule.nanoseconds < kBlockingNanoseconds ? launch() : frontend.blocking(launch);
  bound.report(faults);
}

}  // namespace

int threads_for(const Config& config, int team_size) {
  if (config.threads < 0 || config.threads > kMaxThreads) {
    refuse(ErrorKind::Value, "Config.threads is {}; expected 0 to {}", config.threads, kMaxThreads);
  }
  const int allowed = std::min(team_size, runtime::cpu::machine().most_threads);
  return config.threads != 0 ? std::min(config.threads, allowed) : allowed;
}

void run(const Call& call, Frontend& frontend) {
  naming_errors(call.formula.name, [&] { run_unnamed(call, frontend); });
}

Call send_to(Stream* stream, Call call) {
  call.sink = stream;
  return this_thread.recorder != nullptr ? this_thread.recorder->redirect(call) : call;
}

}  // namespace lanewise::engine
