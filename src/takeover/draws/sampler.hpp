#pragma once

#include <variant>

#include "bridge/draw.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace lanewise::takeover::draws {

/// How a build of PyTorch computes a draw, where its releases and instruction sets differ.
struct Habits {
  /// A uniform number is scaled and shifted with one rounding.
  bool fuses = false;
  /// A uniform number that rounds up to the upper bound becomes the lower bound.
  bool wraps = false;
  /// The angle of a float32 normal is a product in float64.
  bool widens_angle = false;
};

/// A draw whose arguments are checked. A complex element counts as two of its parts' dtype.
struct Sampler {
  bridge::Draw draw;
  /// For integers: how many there are from `draw.from`.
  std::uint64_t range = 0;
  /// The generator's words for each element: 1, or 2 with the high one first.
  std::size_t words = 1;
  Habits habits{};
};

/// Or else why the draw is left to PyTorch.
std::variant<Sampler, bridge::Outcome> sampler_of(const bridge::Draw& draw);

/// Writes what PyTorch would, and leaves the state where it would, whatever the threads.
void sample(const Sampler& sampler, bridge::TwisterState& state, char* elements,
            runtime::cpu::Team team, int threads);

}  // namespace lanewise::takeover::draws
