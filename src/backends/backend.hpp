#pragma once

#include <optional>

#include "backends/program_work.hpp"
#include "base/error.hpp"
#include "binder/callable.hpp"
#include "plan/rows.hpp"
#include "plan/stages.hpp"
#include "runtime/device.hpp"

namespace lanewise::backends {

/// Where back ends differ in ways that their users must allow for.
struct Traits {
  /// A launch only queues its kernel on a stream, and errors come back through a report word.
  /// Otherwise the kernel runs on the thread that launches it, so a stream launches it from a host
  /// function.
  bool queues_launches;
  /// A host function may launch kernels and use the driver.
  bool has_free_host_functions;
  /// Each element must lie at a multiple of its size.
  bool needs_aligned_elements;
  /// This process can read and write its memory as any other.
  bool is_addressable;
};

/// Whoever makes a call that has none of Lanewise's streams.
class Caller {
 public:
  Caller() = default;
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  /// Runs work that is slow and touches none of the caller's objects.
  virtual void blocking(FunctionRef<void()> work) { work(); }
  virtual Team team() const { return runtime::cpu::run_on_pool; }
  /// The stream that the arrays' framework would use now, where null is the device's default one.
  /// With nothing, a call runs on the default stream and is waited for.
  virtual std::optional<StreamHandle> stream_on(Place /*place*/) const { return std::nullopt; }
  /// Whether a kernel on the framework's stream is waited for, if it can fail.
  virtual bool waits_for_faults() const { return true; }
};

/// What `Backend::run` needs to know of the kernels that it is to run.
struct Workload {
  Place place{};
  /// The sum of their efforts.
  double nanoseconds = 0;
  /// Some kernel can find an error in the values.
  bool can_fail = false;
};

/// A program that a caller runs on its own threads, with no submit.
class DirectProgram {
 public:
  DirectProgram() = default;
  DirectProgram(const DirectProgram&) = delete;
  DirectProgram& operator=(const DirectProgram&) = delete;
  virtual ~DirectProgram() = default;

  /// The sum of its kernels' efforts.
  virtual double nanoseconds() const = 0;
  /// `arguments` are as ProgramArguments lays them out. It allocates nothing, and stops soon after
  /// the first error, which it returns. Runs of one program must not overlap.
  virtual Status run(const std::byte* arguments, const Venue& venue) const = 0;
};

/// The executables of a call that reduces, in the order that they run.
struct RowStages {
  std::vector<std::shared_ptr<Executable>> stages;
  /// If this is not 0, each stage takes such a temporary after the call's operands.
  std::int64_t temporary_bytes = 0;
};

/// A kind of device. It has no state, and `registry.hpp` finds it.
class Backend {
 public:
  explicit constexpr Backend(const Traits& given) : traits(given) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  const Traits traits;

  // Its devices.

  /// The number of this thread's device.
  virtual int current_index() const { return 0; }
  /// Refuses a device that is not here. Call it through `open_device`.
  virtual runtime::Device& open(Place place) const = 0;
  /// Refuses a place where no kernel could run.
  virtual void check_usable(Place place) const = 0;
  /// The target that plans for a place are made for, which may depend on its chip.
  virtual Target target_of(Place place) const { return place.target; }

  // Its memory.

  /// Memory of Lanewise's own, which must be kept while queued work uses it.
  virtual std::shared_ptr<char> allocate(Place place, std::size_t bytes) const = 0;
  /// Refuses a size that `allocate` is known to refuse.
  virtual void check_size(std::size_t /*bytes*/) const {}

  // Its kernels.

  /// It compiles nothing. Null for a job that is only to be explained, if the target lacks a dtype.
  virtual std::shared_ptr<Executable> make_executable(Job job) const = 0;
  /// For a job whose kernel reduces. It compiles nothing.
  virtual RowStages make_row_stages(const Job& job, const plan::RowLoops& /*loops*/) const {
    refuse(ErrorKind::Type, "{} has no kernels that reduce; use the framework's own reduction",
           plan::info(job.target).name);
  }
  /// What decides whether the job is cut into stages. Nothing if it must not be.
  virtual std::optional<plan::StagePrices> stage_prices(const Job& job) const = 0;
  /// Gives `launch` the venue that suits the caller, and waits for the kernels where the caller
  /// expects that. Returns the faults that it has not thrown.
  template <class Work>
  Faults run(const Workload& workload, Caller& caller, const Work& launch) const {
    // A shorter launch is not worth letting the caller's other threads run.
    constexpr double kBlockingNanoseconds = 10'000;
    if (!traits.queues_launches && workload.nanoseconds < kBlockingNanoseconds)
      return launch(Venue{caller.team()});
    return run_blocking(workload, caller, launch);
  }
  /// Gives the results of making the launches in order. If `are_independent` says so, they may run
  /// side by side, on up to `threads` threads.
  virtual Faults launch_all(std::span<const Launch> launches, const Venue& venue, int threads,
                            FunctionRef<bool()> are_independent) const = 0;

  // Its streams. These two move the wait for a full queue to before a call has begun.

  /// Waits until the stream takes more work without blocking. False if time runs out.
  virtual bool await_room(StreamHandle /*stream*/, runtime::Timeout /*timeout*/) const {
    return true;
  }
  /// Runs `work`, which queues on the stream, so that it does not wait for room if that can be.
  virtual void queue_without_waiting(StreamHandle /*stream*/, FunctionRef<void()> work) const {
    work();
  }

  // Its programs.

  /// The scheduler and the workers, for each blueprint that names no others.
  virtual binder::Entries entries() const { return {}; }
  virtual binder::Blueprint make_blueprint(const ProgramWork& work) const = 0;
  /// Null if this program can only be submitted.
  virtual std::unique_ptr<DirectProgram> make_direct(const ProgramWork& /*work*/) const {
    return nullptr;
  }

 protected:
  ~Backend() = default;

  /// `run`, inside `caller.blocking`.
  virtual Faults run_blocking(const Workload& workload, Caller& caller,
                              FunctionRef<Faults(const Venue&)> launch) const = 0;
};

}  // namespace lanewise::backends
