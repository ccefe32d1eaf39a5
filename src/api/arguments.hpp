#pragma once

#include "base/operand.hpp"
#include "lanewise/argument.hpp"

namespace lanewise::detail {

/// The library's way into the public argument types.
struct ArgumentReader {
  /// Throws an Error, whose message continues the argument's name, for a stand-in that has escaped.
  static Operand read(const Argument& argument);
  /// Null unless it is an Array or a view of one.
  static std::shared_ptr<void> owner_of(const Argument& argument);
  /// For work that runs after its call has returned. Refuses a container that will be gone by then.
  static void check_lasts(const Argument& argument);
  /// `array` has strides in bytes. It is a stand-in unless `recorder` is 0.
  static View view_of(const Operand& array, std::uint64_t recorder);
};

}  // namespace lanewise::detail
