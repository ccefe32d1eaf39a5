#pragma once

#include <span>
#include <string>

#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/isa.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// How much one step of a kernel's inner loop computes.
struct Step {
  /// Of each vector. The program's widest dtype fills a register, or half of one that throttles.
  int lanes = 0;
  /// Vectors per step.
  int parts = 0;
  /// Rows of one vector or more, and under `short_rows_end` elements, go a vector at a time.
  bool has_short_loop = false;

  int elements() const { return lanes * parts; }
  int short_rows_end() const { return has_short_loop ? 12 * lanes : 0; }
};

/// Without `access`, every input counts as moving along the row.
Step step_of(const ir::Program& program, const Isa& isa, std::span<const Access> access = {});

struct KernelSource {
  /// An LLVM module that defines kKernelSymbol as a KernelFunction.
  std::string text;
  std::int64_t workspace_bytes;
};

/// `access` has an entry for each input and then each result. The text uses no intrinsic of any
/// one architecture, and needs no optimiser.
KernelSource emit_kernel(const ir::Program& program, std::span<const Access> access,
                         const Isa& isa);

}  // namespace lanewise::codegen::llvm
