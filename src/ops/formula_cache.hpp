#pragma once

#include "base/function_ref.hpp"
#include "ops/formula.hpp"

namespace lanewise::ops {

/// Who makes a formula, which says what the words of its key mean.
enum class MadeAs : std::uint8_t { Fused, Reduction, WithRows, Unrolled };

/// The formula that was made for this key, or else the one that `make` gives. Plans and kernels are
/// found by a formula's id, so a formula that Lanewise makes again and again must come from here.
std::shared_ptr<const Formula> find_formula(MadeAs kind, std::span<const std::uint64_t> key,
                                            FunctionRef<std::shared_ptr<const Formula>()> make);

}  // namespace lanewise::ops
