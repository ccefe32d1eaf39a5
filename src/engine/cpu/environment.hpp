#pragma once

#include <cfenv>

namespace lanewise::engine::cpu {

inline std::fenv_t current_environment() {
  std::fenv_t environment{};
  std::fegetenv(&environment);
  return environment;
}

/// Makes this thread round as a call's own did, so that bits do not depend on who computed them.
class BorrowedEnvironment {
 public:
  explicit BorrowedEnvironment(const std::fenv_t& callers) { std::fesetenv(&callers); }
  BorrowedEnvironment(const BorrowedEnvironment&) = delete;
  BorrowedEnvironment& operator=(const BorrowedEnvironment&) = delete;
  ~BorrowedEnvironment() { std::fesetenv(&own_); }

 private:
  std::fenv_t own_ = current_environment();
};

}  // namespace lanewise::engine::cpu
