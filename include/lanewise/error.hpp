#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "lanewise/export.hpp"

namespace lanewise {

/// Each kind is raised in Python as the built-in exception of that name.
enum class ErrorKind : std::uint8_t {
  Type,
  Value,
  Overflow,
  ZeroDivision,
  Memory,
  Runtime,
  Timeout,
  Index
};

/// A call was refused: nothing was written, and the next call is unaffected. Or, from a stream,
/// work that was queued has failed.
class LANEWISE_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

/// A fault in Lanewise itself, which no input should be able to cause.
class LANEWISE_API InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& message)
      : std::logic_error("internal error in Lanewise: " + message) {}
};

}  // namespace lanewise
