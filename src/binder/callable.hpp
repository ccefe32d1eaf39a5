#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "binder/protocol.hpp"
#include "lanewise/binder.hpp"
#include "runtime/handles.hpp"

namespace lanewise::binder {

/// A back end's scheduler and workers, which are already loaded.
struct Entries {
  Kind kind = Kind::Handshake;
  FunctionHandle scheduler = nullptr;
  FunctionHandle workers = nullptr;
  /// How many workers take part in the handshake.
  std::uint32_t arrivals = 1;
};

/// A graph of tasks, as the host describes it to `Context::prepare`.
struct Blueprint {
  struct Task {
    std::uint32_t parts = 1;
    /// Earlier tasks, each named once.
    std::vector<std::uint32_t> after{};
  };

  std::vector<Task> tasks{};
  std::size_t argument_bytes = 0;
  std::uint32_t workers = 1;
  /// See protocol::Slot. It lives as long as the callable.
  std::shared_ptr<const void> body{};
  /// For a body that keeps its own state on the device: how that starts.
  std::vector<std::uint64_t> state{};
  /// If not 0, each run begins by zeroing this much of the state, in place of the slot's region.
  std::size_t cleared_bytes = 0;
  /// For a body that keeps a copy of the slot on the device: its regions, and what writes it there.
  Region clear{};
  Region cancel{};
  std::function<void(const protocol::Slot&)> install{};
  /// In place of the context's, for a device whose kind of submit is not known until `prepare`.
  std::optional<Entries> entries{};
};

/// Where a callable's own arguments start in its packet.
inline constexpr std::size_t kArgumentsOffset = 64;
static_assert(sizeof(protocol::Header) <= kArgumentsOffset);

inline constexpr std::array<Placeholder, 1> kPlaceholders{
    {{offsetof(protocol::Header, arguments), kArgumentsOffset}}};

/// A blueprint on the device. Its slot and its memory are retired with its last owner, so whatever
/// keeps a run or a graph of it must own it too.
class Callable {
 public:
  /// For Context. `slot` is free, and shares the ownership of its block.
  Callable(runtime::Device& device, std::shared_ptr<protocol::Slot> slot,
           const protocol::Header& header, const Entries& entries, const Blueprint& blueprint);
  Callable(const Callable&) = delete;
  Callable& operator=(const Callable&) = delete;
  ~Callable();

  /// A packet for it, whose arguments are zero.
  std::vector<std::byte> make_packet() const;
  /// The first error of its runs since this was last asked, or Ok.
  Status take_error() const noexcept;

 private:
  friend class Context;

  /// Enqueues the copy of the image, from `staging_`.
  Status upload(StreamHandle stream);
  /// Once that has ended, takes the slot.
  void install(const Blueprint& blueprint);

  runtime::Device& device_;
  std::shared_ptr<protocol::Slot> slot_;
  protocol::Header header_;
  Entries entries_;
  std::shared_ptr<const void> body_;
  /// ACL asks that the source of a copy be aligned so.
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> staging_;
  runtime::Memory image_;
  std::byte* state_ = nullptr;
  Region clear_;
  Region cancel_;
  bool installed_ = false;
};

}  // namespace lanewise::binder
