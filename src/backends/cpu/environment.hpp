#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace lanewise::backends::cpu {

#if defined(__x86_64__)
/// How a thread rounds, and whether it flushes subnormals. No kernel uses the x87 unit, whose part
/// of a `fenv_t` is slow to save.
using Environment = unsigned;

inline Environment current_environment() {
  return _mm_getcsr();  // NOLINT(portability-simd-intrinsics)
}

inline void set_environment(Environment environment) {
  _mm_setcsr(environment);  // NOLINT(portability-simd-intrinsics)
}
#else
using Environment = std::fenv_t;

inline Environment current_environment() {
  Environment environment{};
  std::fegetenv(&environment);
  return environment;
}

inline void set_environment(const Environment& environment) {
  std::fesetenv(&environment);
}
#endif

/// Makes this thread round as a call's own did, so that bits do not depend on who computed them.
class BorrowedEnvironment {
 public:
  explicit BorrowedEnvironment(const Environment& callers) { set_environment(callers); }
  BorrowedEnvironment(const BorrowedEnvironment&) = delete;
  BorrowedEnvironment& operator=(const BorrowedEnvironment&) = delete;
  ~BorrowedEnvironment() { set_environment(own_); }

 private:
  Environment own_ = current_environment();
};

}  // namespace lanewise::backends::cpu
