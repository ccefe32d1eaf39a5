#pragma once

#include <cfenv>

namespace lanewise {

/// While it lives, this thread rounds to nearest and keeps subnormals. What is cached is computed
/// so, since it outlasts a caller's setting such as `torch.set_flush_denormal(True)`.
class ExactFloats {
 public:
  ExactFloats() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ExactFloats(const ExactFloats&) = delete;
  ExactFloats& operator=(const ExactFloats&) = delete;
  ~ExactFloats() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace lanewise
