#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "ops/formula.hpp"

namespace lanewise::ops {

// A formula as one line of text, which records and bundles store. Later releases must read what
// this one writes, so a word keeps its meaning for good.
//
//   inputs 2; const float64 weak 3fe0000000000000; op mul 0 2; op add 3 1 _; return 4
//
// The inputs are the first steps, and each clause between the first and `return` is one more. A
// number names an earlier step, and `_` an argument that is left out.

/// The same for two formulas only if they compute the same. It holds no address and no name.
std::string spell(const Formula& formula);

/// Refuses text that `spell` could not have written, and names the clause. The parameters are
/// numbered unless their names are given.
std::shared_ptr<const Formula> read_formula(std::string_view spelling, std::string name,
                                            std::vector<std::string> parameters = {});

/// How a number's kind is spelled.
inline constexpr std::array<std::string_view, 3> kNumberKinds{"weak", "huge", "typed"};

/// Refuses a dtype and a kind that no number has.
Scalar read_number_type(std::string_view dtype, std::string_view kind);

}  // namespace lanewise::ops
