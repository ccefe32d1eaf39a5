#include "binder/cuda/entries.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "runtime/cuda/device.hpp"

namespace lanewise::binder::cuda {
namespace {

using runtime::cuda::Device;

constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::uint32_t kFewWords = 509;
constexpr std::uint32_t kManyWords = 4092;
constexpr std::uint32_t kUploadThreads = 128;

/// The parameter of an upload. That of the kernel for few words ends sooner.
struct Upload {
  std::byte* state;
  const std::byte* patches;
  std::uint32_t count;
  std::uint32_t first;
  std::array<std::uint64_t, kManyWords> words;
};

/// A run of the arguments that one upload carries.
struct Piece {
  std::uint32_t first_word;
  std::uint32_t words;
  /// The state word at which its patches begin.
  std::size_t patches;
  std::uint32_t count;
};

struct Body {
  Uploads uploads;
  std::vector<Piece> pieces;
  std::vector<Launch> launches;
};

template <class T>
T read(const Packet& packet) {
  T value{};
  std::memcpy(&value, packet.bytes.data(), sizeof value);
  return value;
}

class Scheduler final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& device, StreamHandle stream,
                 Packet packet) const noexcept override {
    const protocol::Slot& slot = *read<protocol::Header>(packet).shared.slot;
    const Body& body = *static_cast<const Body*>(slot.body);
    Upload upload;  // NOLINT(*-member-init): the kernel reads only the words that are set.
    void* parameter = &upload;
    for (const Piece& piece : body.pieces) {
      upload.state = slot.state;
      upload.patches = slot.state + kWord * piece.patches;
      upload.count = piece.count;
      upload.first = piece.first_word;
      std::memcpy(upload.words.data(), &packet.bytes[kArgumentsOffset + kWord * piece.first_word],
                  kWord * piece.words);
      const Status status = static_cast<Device&>(device).launch_grid(
          stream, piece.words <= kFewWords ? *body.uploads.few : *body.uploads.many,
          (piece.count + kUploadThreads - 1) / kUploadThreads, kUploadThreads, &parameter);
      if (status != Status::Ok) return status;
    }
    return Status::Ok;
  }
};

class Workers final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& device, StreamHandle stream,
                 Packet packet) const noexcept override {
    const protocol::Slot& slot = *read<protocol::WorkerArguments>(packet).slot;
    const auto state = reinterpret_cast<std::uintptr_t>(slot.state);
    for (const Launch& launch : static_cast<const Body*>(slot.body)->launches) {
      std::array<std::uint64_t, 5> words{state + kWord * launch.calls, state + kWord * launch.ends,
                                         state, reinterpret_cast<std::uintptr_t>(&slot.first_error),
                                         launch.count};
      void* parameter = words.data();
      const Status status = static_cast<Device&>(device).launch_grid(
          stream, *launch.kernel, launch.blocks, launch.threads, &parameter);
      if (status != Status::Ok) return status;
    }
    return Status::Ok;
  }
};

constinit const Scheduler kScheduler;
constinit const Workers kWorkers;

}  // namespace

Blueprint make_blueprint(std::size_t argument_bytes, std::vector<std::uint64_t> state,
                         std::vector<Patch> patches, std::vector<Launch> launches,
                         Uploads uploads) {
  Body body{uploads, {}, std::move(launches)};
  const std::size_t words = state.size();
  std::ranges::sort(patches, {}, &Patch::from);
  for (const Patch& patch : patches) {
    ensure(kWord * patch.from < argument_bytes && patch.to >= kReservedWords && patch.to < words,
           "a patch is out of bounds");
    if (body.pieces.empty() || patch.from - body.pieces.back().first_word >= kManyWords)
      body.pieces.push_back({patch.from, 0, state.size(), 0});
    Piece& piece = body.pieces.back();
    piece.words = patch.from - piece.first_word + 1;
    ++piece.count;
    state.insert(state.end(), {patch.from | std::uint64_t{patch.to} << 32U, patch.plus});
  }
  return {.argument_bytes = argument_bytes,
          .body = std::make_shared<const Body>(std::move(body)),
          .state = std::move(state),
          .cleared_bytes = kWord * kReservedWords};
}

Entries entries() {
  return {Kind::Ordered, kScheduler.handle(), kWorkers.handle()};
}

}  // namespace lanewise::binder::cuda
