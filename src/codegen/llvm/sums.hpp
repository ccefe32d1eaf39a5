#pragma once

#include <optional>

#include "codegen/llvm/writer.hpp"
#include "ir/passes.hpp"

namespace lanewise::codegen::llvm {

/// A pass's element kernel that takes the first levels of its sums in registers.
struct SummingKernel {
  /// It stores only what a later step reads. Its last results are Reduce nodes.
  ir::Passes::Kernel kernel;
  /// For each of those results, the value that it sums.
  std::vector<ir::Id> summed;
};

/// Empty if the pass sums nothing that it computes, or is too long for that to matter.
std::optional<SummingKernel> summing_kernel(const ir::Passes& cut, std::size_t pass);

/// How many of a kernel's results are sums.
std::size_t count_sums(const ir::Program& program);

/// Stores the pairwise sum of each kSummedRun lanes of `vectors`, in order, from `address` on.
void store_sums(Writer& writer, DType dtype, const std::vector<Name>& vectors, const Name& address);

}  // namespace lanewise::codegen::llvm
