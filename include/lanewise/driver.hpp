#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "lanewise/status.hpp"

namespace lanewise {

/// A clause that names the cause, for a message.
std::string_view describe(Status status) noexcept;

// A driver's own handles, such as a CUstream or an aclrtEvent. Null is never valid.
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using FunctionHandle = struct OpaqueFunction*;

/// Bytes of device memory.
struct Region {
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
};

/// Asks the driver to put, at `address_offset` of its copy of a packet, the 8-byte device address
/// of that copy's byte `data_offset`. CUDA has no such thing, and there it is the offset itself.
struct Placeholder {
  std::uint32_t address_offset = 0;
  std::uint32_t data_offset = 0;

  bool operator==(const Placeholder&) const = default;
};

/// A function's arguments. The driver copies them before `launch` returns, and may patch the
/// placeholders of the original too.
struct Packet {
  std::span<std::byte> bytes{};
  std::span<const Placeholder> placeholders{};
};

/// The calls that a submit makes. All but `query` only enqueue, and one that fails enqueues
/// nothing.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept = 0;
  virtual Status record(StreamHandle stream, EventHandle event) noexcept = 0;
  /// Holds the stream back until the event's latest record, if it has one, is reached.
  virtual Status wait(StreamHandle stream, EventHandle event) noexcept = 0;
  virtual Status launch(StreamHandle stream, FunctionHandle function, Packet packet) noexcept = 0;
  /// Ok if the event's latest record has been reached, or it has none. Else NotReady or an error.
  virtual Status query(EventHandle event) noexcept = 0;
};

}  // namespace lanewise
