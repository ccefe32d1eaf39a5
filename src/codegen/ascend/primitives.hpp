#pragma once

#include <optional>

#include "codegen/ascend/chip.hpp"
#include "codegen/ascend/vectors.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::ascend {

/// A node's values. One of 64 bits is two planes, and so is a complex number.
struct Lanes {
  Reg low;
  Reg high = nullptr;
};

/// `bits` is an expression of 64 bits, which holds the value as its dtype stores it.
Lanes repeated(const std::string& bits, DType dtype);

/// A node that is no Input, Call or Flag, from the values of those before it. Nothing if only the
/// scalar unit can compute it.
std::optional<Lanes> vectorise(Vectors& vectors, const Chip& chip, const ir::Program& program,
                               const ir::Node& node, std::span<const Lanes> values);

}  // namespace lanewise::codegen::ascend
