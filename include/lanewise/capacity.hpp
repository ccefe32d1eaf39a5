#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise {

/// What a context has room for. Until its first launch it grows to fit, and then it is frozen.
struct Capacity {
  /// That exist at once.
  std::size_t programs = 64;
  /// Of one program's launch: 8 for each array, and 8 for each distinct number that a kernel takes.
  std::size_t argument_bytes = std::size_t{256} << 10U;
};

/// The stages of a context's life.
enum class Phase : std::uint8_t {
  /// Capacity may grow.
  Collecting,
  /// Capacity is frozen. The only phase that launches.
  Ready,
  /// A submit failed part of the way. It can only be closed.
  Poisoned,
  /// A close failed, and can be tried again.
  Closing,
  Closed,
};

}  // namespace lanewise
