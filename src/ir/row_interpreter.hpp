#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::ir {

// The definition of Reduce, which the tests hold each back end to.

/// The fold of a row whose elements have this dtype, in the order of their positions.
std::uint64_t evaluate(Fold fold, DType dtype, std::span<const std::uint64_t> row);

struct RowValues {
  /// For each element, the value of each node. An empty row has one entry, for its reduced results.
  std::vector<std::vector<std::uint64_t>> elements;
  std::uint64_t faults = 0;
};

/// As `interpret`, for a program that reduces. `inputs` has those of each element of one row. An
/// empty row takes every input as 0.
RowValues interpret_row(const Program& program, std::span<const std::vector<std::uint64_t>> inputs,
                        std::span<const std::uint64_t> uniforms,
                        std::span<char* const> tables = {});

}  // namespace lanewise::ir
