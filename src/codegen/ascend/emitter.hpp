#pragma once

#include <optional>
#include <string>

#include "codegen/ascend/abi.hpp"
#include "codegen/ascend/chip.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::ascend {

/// How a formula suits a core.
struct Fit {
  /// The most that a tile can have, or 0 if there is no room for any.
  std::int64_t lanes;
  /// The scalar unit visits every element.
  bool is_slow;
};

/// A formula's work on a share of the tiles, as
///
///     u32 run(u64 plan, u64 given, u64 part, u64 parts)
///
/// which returns a Status, with all its stores done.
struct Routine {
  std::string text;
  Fit fit;
};

/// The dtype of an operand that no vector core has.
std::optional<DType> lacking_dtype(const ir::Program& program);

/// Refuses a program that has such an operand, or needs more room than the core has.
Routine emit_routine(const ir::Program& program, const Variant& variant, const Chip& chip);
/// Likewise, but too little room is refused only with `must_fit`.
Fit fit_routine(const ir::Program& program, const Variant& variant, const Chip& chip,
                bool must_fit);

/// What all text stands after. It leaves the namespace `lanewise` open.
std::string emit_prelude(const Chip& chip);

/// The kernel for a direct call. Its parameter points to the plan, and the given words follow that.
/// The first of them is the address of a word for the Status of an error, or 0.
std::string emit_kernel(const Routine& routine, const Chip& chip);

}  // namespace lanewise::codegen::ascend
