#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace lanewise {

#if defined(__x86_64__)
/// How a thread rounds, and whether it flushes subnormals. No kernel uses the x87 unit, whose part
/// of a `fenv_t` is slow to save.
using FloatEnvironment = unsigned;

inline FloatEnvironment current_float_environment() {
  return _mm_getcsr();  // NOLINT(portability-simd-intrinsics)
}

inline void set_float_environment(FloatEnvironment environment) {
  _mm_setcsr(environment);  // NOLINT(portability-simd-intrinsics)
}
#else
using FloatEnvironment = std::fenv_t;

inline FloatEnvironment current_float_environment() {
  FloatEnvironment environment{};
  std::fegetenv(&environment);
  return environment;
}

inline void set_float_environment(const FloatEnvironment& environment) {
  std::fesetenv(&environment);
}
#endif

/// Makes this thread round as a call's own did, so that bits do not depend on who computed them.
class BorrowedFloatEnvironment {
 public:
  explicit BorrowedFloatEnvironment(const FloatEnvironment& callers) {
    set_float_environment(callers);
  }
  BorrowedFloatEnvironment(const BorrowedFloatEnvironment&) = delete;
  BorrowedFloatEnvironment& operator=(const BorrowedFloatEnvironment&) = delete;
  ~BorrowedFloatEnvironment() { set_float_environment(own_); }

 private:
  FloatEnvironment own_ = current_float_environment();
};

}  // namespace lanewise
