#pragma once

#include "ir/program.hpp"

namespace lanewise::codegen::cuda {

/// About how many instructions of machine code a kernel issues for each element. A test holds it to
/// what NVRTC makes.
struct Instructions {
  double ordinary = 0;
  /// Arithmetic in float64, which most GPUs issue far more slowly.
  double float64 = 0;
};

Instructions count_instructions(const ir::Program& kernel);

}  // namespace lanewise::codegen::cuda
