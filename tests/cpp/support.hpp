#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <string>

#include "lanewise/error.hpp"

namespace lanewise {

/// Seeded, so that a failure repeats.
class Random {
 public:
  explicit Random(int seed) : engine_(static_cast<std::uint64_t>(seed)) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(engine_);
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return *(choices.begin() + bits() % choices.size());
  }
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

/// How many cases a random test takes: `usual`, or in `make sweep` one in `every` of its examples.
inline int sweep_size(int usual, int every = 1) {
  const char* asked = std::getenv("SWEEP_EXAMPLES");
  return asked != nullptr ? std::stoi(asked) / every : usual;
}

/// Matches a callable that throws an Error of this kind, with `words` in its message.
inline auto refuses(ErrorKind kind, const char* words) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind),
                     testing::Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace lanewise
