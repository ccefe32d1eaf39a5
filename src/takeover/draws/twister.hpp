#pragma once

#include "bridge/draw.hpp"

namespace lanewise::takeover::draws {

/// Matsumoto and Nishimura's MT19937, many words at a time.
struct Twister {
  explicit Twister(const bridge::TwisterState& state);

  void store(bridge::TwisterState& state) const;
  void draw(std::uint32_t* drawn, std::size_t count);
  /// Moves on as `draw` does, in half the time.
  void skip(std::size_t count);

  /// With room for one more vector.
  alignas(64) std::array<std::uint32_t, bridge::TwisterState::kWords + 16> words;
  std::size_t used;
};

}  // namespace lanewise::takeover::draws
