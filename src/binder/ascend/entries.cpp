#include "binder/ascend/entries.hpp"

#include <map>

#include "base/error.hpp"
#include "binder/ascend/board.hpp"
#include "runtime/handles.hpp"

namespace lanewise::binder::ascend {
namespace {

using protocol::Board;
using runtime::ascend::Device;
using runtime::ascend::Kernel;

// Both are under Lock::Launches. A board is never freed, so a stale replay finds its slot retired.
auto& spare_boards = *new std::multimap<Device*, Board*>;
auto& schedulers = *new std::map<Device*, const Kernel*>;

const Kernel& scheduler_on(Device& device) {
  std::unique_lock lock(mutex(Lock::Launches));
  if (const auto known = schedulers.find(&device); known != schedulers.end()) return *known->second;
  lock.unlock();
  if (control_library().empty()) {
    refuse(ErrorKind::Runtime,
           "this build has no scheduler for the AICPU; install g++-aarch64-linux-gnu, and build "
           "again");
  }
  const Kernel* loaded = nullptr;
  runtime::check(device.load_control(control_library(), "lanewise_schedule", loaded),
                 "loading the scheduler onto the AICPU");
  lock.lock();
  return *schedulers.try_emplace(&device, loaded).first->second;
}

Board* take_board(Device& device) {
  std::unique_lock lock(mutex(Lock::Launches));
  if (const auto spare = spare_boards.extract(&device)) return spare.mapped();
  lock.unlock();
  void* memory = nullptr;
  runtime::check(device.allocate(sizeof(Board), runtime::MemoryKind::Device, memory), "prepare");
  return static_cast<Board*>(memory);
}

struct Body {
  Body(Device& owner, const Kernel& kernel, std::uint32_t count)
      : device(owner),
        scheduler(scheduler_on(owner)),
        workers(kernel),
        cores(count),
        board(take_board(owner)) {}
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() {
    const protocol::Slot retired{};
    if (device.write(board, &retired, sizeof retired) != Status::Ok) return;
    const std::lock_guard lock(mutex(Lock::Launches));
    spare_boards.emplace(&device, board);
  }

  /// Of a part of the board, which the host cannot read.
  std::uintptr_t address(std::size_t offset) const {
    return reinterpret_cast<std::uintptr_t>(board) + offset;
  }

  Device& device;
  const Kernel& scheduler;
  const Kernel& workers;
  std::uint32_t cores;
  Board* board;
};

constexpr std::size_t kCleared = offsetof(protocol::Slot, cleared);

/// The packet names the slot on the host, and for the length of the launch that on the board.
class Scheduler final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle stream,
                 Packet packet) const noexcept override {
    auto& header = *reinterpret_cast<protocol::Header*>(packet.bytes.data());
    const protocol::Header given = header;
    const Body& body = *static_cast<const Body*>(given.shared.slot->body);
    header.shared.slot = reinterpret_cast<protocol::Slot*>(body.board);
    header.arrivals = body.cores;
    const Status status = body.device.launch_blocks(stream, body.scheduler, 1, packet);
    header = given;
    return status;
  }
};

class Workers final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle stream,
                 Packet packet) const noexcept override {
    const auto& shared = *reinterpret_cast<const protocol::WorkerArguments*>(packet.bytes.data());
    const Body& body = *static_cast<const Body*>(shared.slot->body);
    struct {
      std::uint64_t placeholder;
      WorkerWords words;
    } own{0,
          {body.address(offsetof(Board, notice)),
           body.address(kCleared + offsetof(protocol::Cleared, cancel)),
           reinterpret_cast<std::uintptr_t>(shared.slot->state),
           reinterpret_cast<std::uintptr_t>(body.device.on_device(&shared.slot->first_error)),
           shared.deadline_nanoseconds, static_cast<std::uint64_t>(Status::Cancelled),
           static_cast<std::uint64_t>(Status::DeadlinePassed)}};
    constexpr std::array<Placeholder, 1> kToWords{{{0, sizeof own.placeholder}}};
    return body.device.launch_blocks(stream, body.workers, body.cores,
                                     {std::as_writable_bytes(std::span(&own, 1)), kToWords});
  }
};

constinit const Scheduler kScheduler;
constinit const Workers kWorkers;

}  // namespace

Blueprint complete(Blueprint blueprint, Device& device, const Kernel& workers) {
  // The handshake needs every core at once.
  const auto most =
      std::min(static_cast<std::uint32_t>(device.vector_cores()), protocol::kMostCores);
  blueprint.workers = std::min(blueprint.workers, most);
  const auto body = std::make_shared<const Body>(device, workers, blueprint.workers);
  const std::size_t end = offsetof(Board, boxes) + body->cores * sizeof(protocol::Mailbox);
  blueprint.body = body;
  blueprint.clear = {body->address(kCleared), end - kCleared};
  blueprint.cancel = {body->address(kCleared + offsetof(protocol::Cleared, cancel)),
                      sizeof(std::uint32_t)};
  blueprint.install = [&own = *body](const protocol::Slot& slot) {
    runtime::check(own.device.write(own.board, &slot, sizeof slot), "prepare");
  };
  return blueprint;
}

Entries entries() {
  return {Kind::Handshake, kScheduler.handle(), kWorkers.handle()};
}

}  // namespace lanewise::binder::ascend
