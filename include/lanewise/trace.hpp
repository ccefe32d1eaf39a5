#pragma once

#include <memory>
#include <string>

#include "lanewise/export.hpp"

namespace lanewise {
namespace detail {
struct TraceState;
}

/// While it lives, notes each step of this thread's submits, with its stream and its result.
class LANEWISE_API Trace {
 public:
  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  std::string text() const;
  /// JSON for chrome://tracing or Perfetto.
  std::string chrome() const;

 private:
  std::unique_ptr<detail::TraceState> trace_;
};

}  // namespace lanewise
