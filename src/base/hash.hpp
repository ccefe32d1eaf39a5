#pragma once

#include <bit>
#include <cstdint>

namespace lanewise {

/// Hashes a sequence of words for a table in memory. Every table compares keys in full as well.
class Hasher {
 public:
  void operator()(std::uint64_t word) {
    state_ = (std::rotl(state_, 23) ^ word) * 0x9e3779b97f4a7c15ULL;
  }
  std::uint64_t finish() const { return state_ ^ (state_ >> 32U); }

 private:
  std::uint64_t state_ = 1;
};

}  // namespace lanewise
