#pragma once

#include <bit>
#include <cstdint>
#include <utility>

namespace lanewise {

/// Hashes a sequence of words for a table in memory. Every table compares keys in full as well.
class Hasher {
 public:
  /// The words go by turns into two states, so that each waits for half as many multiplications.
  void operator()(std::uint64_t word) { older_ = std::exchange(newer_, mix(older_, word)); }
  std::uint64_t finish() const {
    const std::uint64_t state = mix(older_, newer_);
    return state ^ (state >> 32U);
  }

 private:
  static std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
    return (std::rotl(state, 23) ^ word) * 0x9e3779b97f4a7c15ULL;
  }

  std::uint64_t older_ = 1;
  std::uint64_t newer_ = 2;
};

}  // namespace lanewise
