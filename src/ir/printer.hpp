#pragma once

#include <string>

#include "ir/program.hpp"

namespace lanewise::ir {

/// A float is written with the fewest digits that give back its bits.
std::string print(std::uint64_t bits, DType dtype);

/// One line per node.
std::string print(const Program& program, const std::string& prefix = "");

}  // namespace lanewise::ir
