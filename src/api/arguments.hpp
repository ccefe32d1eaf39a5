#pragma once

#include "base/operand.hpp"
#include "lanewise/argument.hpp"

namespace lanewise::detail {

/// The library's way into the public argument types.
struct ArgumentReader {
  /// Throws an Error, whose message continues the argument's name, for a stand-in that has escaped.
  /// It first runs any calls that a fused function has pending on the memory.
  static Operand read(const Argument& argument);
  /// As `read`, for a caller that touches no element.
  static Operand peek(const Argument& argument);
  /// Null unless it is a View.
  static const View* as_view(const Argument& argument) { return argument.view_; }
  /// Null unless it is an Array or a view of one.
  static std::shared_ptr<void> owner_of(const Argument& argument);
  /// For work that runs after its call has returned. Refuses a container that will be gone by then.
  static void check_lasts(const Argument& argument);
  /// `array` has strides in bytes. It is a stand-in unless `recorder` is 0.
  static View view_of(const Operand& array, std::uint64_t recorder);
};

}  // namespace lanewise::detail
