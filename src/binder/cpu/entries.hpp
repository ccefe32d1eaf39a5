#pragma once

#include "binder/context.hpp"

/// The scheduler and the workers, as functions for the CPU's streams.
namespace lanewise::binder::cpu {

/// What a blueprint's `body` points to.
class Body {
 public:
  Body() = default;
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  virtual ~Body() = default;

  /// `worker` is below the blueprint's `workers`, and no two calls at once have the same one.
  virtual Status execute(protocol::Item item, const std::byte* arguments,
                         int worker) const noexcept = 0;
};

Entries entries(Kind kind = Kind::Handshake);

/// The protocol's Platform.
struct Host {
  static std::uint64_t now();
  static void ring(runtime::Bell& bell);
  static void wait(runtime::Bell& bell, std::uint32_t seen, std::uint64_t most_nanoseconds);
};

}  // namespace lanewise::binder::cpu
