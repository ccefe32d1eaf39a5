#pragma once

#include <span>
#include <vector>

#include "plan/layout.hpp"

namespace lanewise::plan {

/// The loop nest of a call, with as few dimensions as its operands allow. Unlike a Layout, it has
/// the fastest dimension first. It always has one dimension, and none of size 1 beside another.
struct Iteration {
  struct Operand {
    /// Bytes from the array's first element to the first one visited.
    std::int64_t offset = 0;
    Dims strides;
    std::int64_t itemsize = 1;
    bool is_output = false;
    /// It is in no memory: each element is the int64 that counts its offset in elements.
    bool is_index = false;

    /// The dimension with the least stride other than 0. Dimension 0 if there is none.
    std::size_t fastest() const;
  };

  Dims shape;
  std::int64_t elements = 0;
  /// Inputs, then outputs.
  std::vector<Operand> operands;

  std::size_t rank() const { return shape.size(); }
};

/// Broadcasts `operands` to `shape`, orders the dimensions so that the first output is walked
/// forward through memory, and merges those that are adjacent in every operand.
Iteration make_iteration(const Dims& shape, std::span<const Layout> operands,
                         std::size_t first_output);

}  // namespace lanewise::plan
