#pragma once

#include <optional>
#include <string_view>

#include "ops/typing.hpp"

namespace lanewise::ops {

/// An op on a whole row, which is the elements that differ only along the reduced axes.
struct Reduction {
  /// What an argument of bools or integers becomes.
  enum class Integers : std::uint8_t {
    Kept,
    /// 64 bits wide.
    Widened,
    /// float64, or an error under PyTorch's rules.
    Averaged,
    /// float64, or PyTorch's default float.
    Floated,
  };
  enum class Gives : std::uint8_t {
    /// One value for each row.
    Value,
    /// The same, but an empty row has none.
    Extreme,
    /// The position of an extreme.
    Position,
    /// A bool, though PyTorch gives a uint8 for a uint8.
    Truth,
    /// A value for each element.
    Elements,
  };

  /// Records store it, so it never changes.
  std::string_view name;
  Integers integers;
  Gives gives;
  /// `setting` is a float as precise as `x`, if the reduction has one.
  ir::Value (*body)(ir::Value x, ir::Value setting);
  bool takes_complex = false;
  /// The name of its second parameter, if it has one.
  std::string_view setting{};

  bool needs_elements() const { return gives == Gives::Extreme || gives == Gives::Position; }
};

/// Refuses a name that is not in the table.
const Reduction& find_reduction(std::string_view name);

/// Gives the result the dtype that the framework would, or refuses the argument's.
Term apply_reduction(const Reduction& reduction, const Term& argument, const Term& setting,
                     const Typer& typer, Dialect dialect);

}  // namespace lanewise::ops
