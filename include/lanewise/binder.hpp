#pragma once

#include <array>
#include <chrono>

#include "lanewise/driver.hpp"

/// Submits a scheduler and its workers over three streams, as one operator on the caller's. It
/// keeps no state, and needs nothing else of Lanewise: link `lanewise::binder`.
namespace lanewise::binder {

enum class Kind : std::uint8_t {
  /// The scheduler and the workers run at the same time.
  Handshake,
  /// The workers start when the scheduler has ended, for devices where no kernel may wait.
  Ordered,
};

struct Events {
  /// Belongs to the owner's prepare. A submit checks it and never waits on it.
  EventHandle prepare_tail = nullptr;
  EventHandle start = nullptr;
  EventHandle control_done = nullptr;
  EventHandle compute_done = nullptr;
  EventHandle serial_tail = nullptr;
};

struct Request {
  /// Fetched for this submit, and not kept.
  StreamHandle caller = nullptr;
  /// Whether `caller` is capturing. The binder never asks the driver.
  bool capturing = false;
  /// What to launch, as the owner knows it.
  const void* callable = nullptr;
  /// The scheduler's arguments.
  Packet packet{};
  /// If not null, the caller waits on it first. It is for an earlier run that no query can show: a
  /// replay, or a launch on another branch of this same capture.
  EventHandle after = nullptr;
};

/// What an owner lends for one submit.
struct Lease {
  Driver* driver = nullptr;
  Kind kind = Kind::Handshake;
  StreamHandle control = nullptr;
  StreamHandle compute = nullptr;
  /// For a capture, `serial_tail` must not be the event that eager submits record.
  Events events{};
  /// The caller of the last eager submit, if any. It is compared, never used.
  StreamHandle previous_caller = nullptr;

  FunctionHandle scheduler = nullptr;
  FunctionHandle workers = nullptr;
  std::span<std::byte> worker_arguments{};
  /// What the request's packet must have.
  std::size_t packet_bytes = 0;
  std::span<const Placeholder> placeholders{};

  /// Zeroed before each run.
  Region clear{};
  /// Lies inside `clear`. The workers leave once it is not zero. Unused by the ordered kind.
  Region cancel{};
};

enum class Outcome : std::uint8_t {
  Submitted,
  /// Nothing was enqueued.
  Rejected,
  /// Something was, so the owner is poisoned.
  Partial,
};

class Owner {
 public:
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  virtual ~Owner() = default;

  /// Takes an exclusive lease. Each one that returns Ok gets one `finish`, on the same thread.
  virtual Status acquire(const Request& request, Lease& lease) noexcept = 0;
  virtual void finish(const Request& request, Outcome outcome) noexcept = 0;
};

enum class Step : std::uint8_t {
  Acquire,
  Preflight,
  QuerySerialTail,
  WaitEarlier,
  Clear,
  RecordStart,
  ComputeWaits,
  LaunchWorkers,
  RecordComputeDone,
  ControlWaits,
  LaunchScheduler,
  RecordControlDone,
  JoinControl,
  JoinCompute,
  RecordSerialTail,
  Cancel,
};

enum class Role : std::uint8_t { Host, Caller, Control, Compute };

std::string_view name(Step step) noexcept;
std::string_view name(Role role) noexcept;
/// Where the step is carried out.
Role role_of(Step step) noexcept;

struct Failure {
  Status status = Status::Ok;
  Step step = Step::Acquire;

  explicit operator bool() const { return status != Status::Ok; }
  bool operator==(const Failure&) const = default;
};

struct Result {
  Outcome outcome = Outcome::Submitted;
  Failure error{};
  /// The first error of the cancelling and joining that followed `error`.
  Failure compensation{};
};

/// The steps of one submit, with the host's time for each.
struct Trace {
  struct Entry {
    Step step = Step::Acquire;
    Status status = Status::Ok;
    bool compensates = false;
    std::chrono::steady_clock::time_point begin{};
    std::chrono::steady_clock::time_point end{};
  };

  /// More than any submit needs.
  std::array<Entry, 20> room{};
  std::size_t size = 0;

  std::span<const Entry> entries() const { return {room.data(), size}; }
};

/// Allocates nothing and synchronises nothing, though a driver whose queue is full may wait for
/// room. Overwrites `trace` if one is given.
Result submit(Owner& owner, const Request& request, Trace* trace = nullptr) noexcept;

}  // namespace lanewise::binder
