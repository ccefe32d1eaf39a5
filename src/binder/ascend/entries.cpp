#include "binder/ascend/entries.hpp"

#include <cstring>
#include <map>

#include "base/error.hpp"
#include "binder/ascend/board.hpp"
#include "binder/ascend/waves.hpp"
#include "binder/signals.hpp"
#include "runtime/handles.hpp"

namespace lanewise::binder::ascend {
namespace {

using protocol::Board;
using runtime::ascend::Device;
using runtime::ascend::Kernel;
using Job = WorkerWords::Job;

// Both are under Lock::Launches. A board is never freed, so a stale replay finds its slot retired.
auto& spare_boards = *new std::multimap<Device*, Board*>;
auto& schedulers = *new std::map<Device*, const Kernel*>;

const Kernel& scheduler_on(Device& device) {
  std::unique_lock lock(mutex(Lock::Launches));
  if (const auto known = schedulers.find(&device); known != schedulers.end()) return *known->second;
  lock.unlock();
  if (control_library().empty()) {
    refuse(ErrorKind::Runtime,
           "this build has no scheduler for the AICPU, which needs g++-aarch64-linux-gnu");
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
  Body(Device& owner, const Kernel& kernel, std::uint32_t count, Kind kind)
      : device(owner),
        scheduler(kind == Kind::Handshake ? &scheduler_on(owner) : nullptr),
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
  /// Null for the ordered kind.
  const Kernel* scheduler;
  const Kernel& workers;
  std::uint32_t cores;
  Board* board;
  /// Offsets in the state: of the table of waves, and of the ordered kind's arguments.
  std::size_t waves = 0;
  std::size_t arguments = 0;
  std::size_t argument_bytes = 0;
  std::vector<std::uint64_t> parts_of_waves;
};

constexpr std::size_t kCleared = offsetof(protocol::Slot, cleared);
static_assert(sizeof(Board) - kCleared <= Device::kPatternBytes);

/// The arguments of a launch of the workers' kernel. The driver fills the placeholder in.
struct Launch {
  std::uint64_t placeholder;
  WorkerWords words;
};
constexpr std::array<Placeholder, 1> kToWords{{{0, offsetof(Launch, words)}}};

const Body& body_of(const protocol::WorkerArguments& shared) {
  return *static_cast<const Body*>(shared.slot->body);
}

Launch launch_of(Job job, const protocol::WorkerArguments& shared) {
  const Body& body = body_of(shared);
  const auto state = reinterpret_cast<std::uintptr_t>(shared.slot->state);
  return {
      0,
      {.job = job,
       .board = body.address(0),
       .notice = body.address(offsetof(Board, notice)),
       .cancel = body.address(kCleared + offsetof(protocol::Cleared, cancel)),
       .state = state,
       .waves = state + body.waves,
       .report = reinterpret_cast<std::uintptr_t>(body.device.on_device(&shared.slot->first_error)),
       .generation = protocol::load(shared.slot->generation),
       .deadline_nanoseconds = shared.deadline_nanoseconds,
       .if_cancelled = static_cast<std::uint64_t>(Status::Cancelled),
       .if_late = static_cast<std::uint64_t>(Status::DeadlinePassed),
       .if_stale = static_cast<std::uint64_t>(Status::StaleProgram),
       .given = state + body.arguments,
       .count = 0}};
}

/// The packet names the slot on the host, and for the length of the launch that on the board.
class Scheduler final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle stream,
                 Packet packet) const noexcept override {
    auto& header = *reinterpret_cast<protocol::Header*>(packet.bytes.data());
    const protocol::Header given = header;
    const Body& body = body_of(given.shared);
    header.shared.slot = reinterpret_cast<protocol::Slot*>(body.board);
    header.arrivals = body.cores;
    const Status status = body.device.launch_blocks(stream, *body.scheduler, 1, packet);
    header = given;
    return status;
  }
};

class Workers final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle stream,
                 Packet packet) const noexcept override {
    const auto& shared = *reinterpret_cast<const protocol::WorkerArguments*>(packet.bytes.data());
    const Body& body = body_of(shared);
    Launch launch = launch_of(Job::Serve, shared);
    return body.device.launch_blocks(stream, body.workers, body.cores,
                                     {std::as_writable_bytes(std::span(&launch, 1)), kToWords},
                                     runtime::ascend::Start::Together);
  }
};

/// A captured copy would read the host's memory again at each replay, but a launch keeps its bytes.
class Uploader final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle stream,
                 Packet packet) const noexcept override {
    const auto& shared = reinterpret_cast<const protocol::Header*>(packet.bytes.data())->shared;
    const Body& body = body_of(shared);
    constexpr std::size_t kPiece = std::size_t{31} << 10U;
    struct Piece {
      Launch launch;
      std::array<std::byte, kPiece> bytes;
    };
    Piece piece;  // NOLINT(*-member-init): it is written as far as it is sent.
    for (std::size_t done = 0; done < body.argument_bytes; done += kPiece) {
      const std::size_t bytes = std::min(kPiece, body.argument_bytes - done);
      piece.launch = launch_of(Job::Upload, shared);
      piece.launch.words.given += done;
      piece.launch.words.count = bytes;
      std::memcpy(piece.bytes.data(), &packet.bytes[kArgumentsOffset + done], bytes);
      const auto sent = std::as_writable_bytes(std::span(&piece, 1)).first(sizeof(Launch) + bytes);
      const Status status = body.device.launch_blocks(stream, body.workers, 1, {sent, kToWords});
      if (status != Status::Ok) return status;
    }
    return Status::Ok;
  }
};

class WaveWorkers final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle stream,
                 Packet packet) const noexcept override {
    const auto& shared = *reinterpret_cast<const protocol::WorkerArguments*>(packet.bytes.data());
    const Body& body = body_of(shared);
    Launch launch = launch_of(Job::Wave, shared);
    for (const std::uint64_t parts : body.parts_of_waves) {
      const auto blocks = static_cast<std::uint32_t>(std::min<std::uint64_t>(parts, body.cores));
      const Status status = body.device.launch_blocks(
          stream, body.workers, blocks, {std::as_writable_bytes(std::span(&launch, 1)), kToWords});
      if (status != Status::Ok) return status;
      ++launch.words.count;
    }
    return Status::Ok;
  }
};

constinit const Scheduler kScheduler;
constinit const Workers kWorkers;
constinit const Uploader kUploader;
constinit const WaveWorkers kWaveWorkers;

}  // namespace

Blueprint complete(Blueprint blueprint, Device& device, const Kernel& workers, Kind kind) {
  // The handshake needs every core at once.
  const auto most =
      std::min(static_cast<std::uint32_t>(device.vector_cores()), protocol::kMostCores);
  blueprint.workers = std::min(blueprint.workers, most);
  const auto body = std::make_shared<Body>(device, workers, blueprint.workers, kind);
  std::vector<std::uint64_t>& state = blueprint.state;
  Waves waves(blueprint.tasks);
  body->parts_of_waves = std::move(waves.parts);
  body->waves = std::span(state).size_bytes();
  state.insert(state.end(), waves.table.begin(), waves.table.end());
  body->arguments = std::span(state).size_bytes();
  body->argument_bytes = blueprint.argument_bytes;
  if (kind == Kind::Ordered) state.resize(state.size() + (blueprint.argument_bytes + 7) / 8);

  const std::size_t end = kind == Kind::Ordered
                              ? kCleared + sizeof(protocol::Cleared)
                              : offsetof(Board, boxes) + body->cores * sizeof(protocol::Mailbox);
  blueprint.body = body;
  blueprint.entries = entries(kind);
  blueprint.clear = {body->address(kCleared), end - kCleared};
  blueprint.cancel = {body->address(kCleared + offsetof(protocol::Cleared, cancel)),
                      sizeof(std::uint32_t)};
  blueprint.install = [&own = *body](const protocol::Slot& slot) {
    runtime::check(own.device.write(own.board, &slot, sizeof slot), "prepare");
  };
  return blueprint;
}

Entries entries(Kind kind) {
  if (kind == Kind::Ordered) return {kind, kUploader.handle(), kWaveWorkers.handle()};
  return {kind, kScheduler.handle(), kWorkers.handle()};
}

}  // namespace lanewise::binder::ascend
