#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/operand.hpp"
#include "codegen/llvm/abi.hpp"
#include "ir/hoist.hpp"
#include "ir/passes.hpp"
#include "ops/formula.hpp"
#include "ops/lowered.hpp"
#include "ops/promotion.hpp"
#include "store/ascend_entry.hpp"
#include "store/cuda_entry.hpp"

namespace lanewise::store {

// A recipe is all that a kernel is compiled from, in terms that outlast a release: the formula, the
// framework, the operands' types, and a letter for how each operand is stepped through. For a
// stage, it also has the operands that each earlier stage was hoisted for, and a letter for the
// temporaries of each.

using Accesses = std::vector<codegen::llvm::Access>;

/// The line of a record for one stage of `cut`, which is a cut of `lowered.kernel`.
std::string record_line(const ops::Formula& formula, std::span<const Operand> operands,
                        ops::Dialect dialect, const ops::Lowered& lowered, const ir::Stages& cut,
                        std::size_t stage, std::span<const Accesses> patterns);

/// The fields of such a line, checked and lowered.
class Recipe {
 public:
  Recipe(std::string_view formula, std::string_view framework, std::string_view default_float,
         const std::vector<std::string>& operands,
         const std::vector<std::vector<std::uint32_t>>& hoisted = {}, std::size_t stage = 0);

  /// Of the kernels that serve such calls on a target, which is named as in a bundle. `letters` has
  /// one for each operand. With all of them `s`, the kernels serve every layout.
  std::vector<Digest> keys(std::string_view letters, std::string_view target) const;
  /// The entry for a bundle of the kernel that is numbered `which` among those.
  std::string compile(std::string_view letters, std::string_view target, std::size_t which) const;

 private:
  struct Kernel {
    ir::Program program;
    Digest digest;
    /// For each of its operands, the place of its letter. An index has none.
    std::vector<std::optional<std::size_t>> places;
  };

  struct CpuKernel {
    const ir::Program* program;
    Accesses access;
  };

  /// A formula that reduces has kernels for each pass, along rows and across them.
  std::vector<CpuKernel> cpu_kernels(std::string_view letters) const;
  /// Nothing if this release would not make such a stage.
  std::optional<Kernel> kernel_of(const ops::Lowered& lowered,
                                  const std::vector<std::vector<std::uint32_t>>& hoisted,
                                  std::size_t stage) const;
  /// For CUDA, the same letters stand for several kernels, which borrow from this.
  std::vector<CudaSource> cuda_sources(std::string_view letters, int architecture) const;
  /// It borrows from this too. Nothing if the chip cannot run the formula, with these letters.
  std::optional<AscendSource> ascend_source(std::string_view letters,
                                            const codegen::ascend::Chip& chip) const;
  /// For each operand of the kernel: a device's Single, Index or Strided.
  template <class DeviceAccess>
  std::vector<DeviceAccess> fixed_accesses(const Kernel& kernel) const;
  Accesses read_access(const Kernel& kernel, std::string_view letters) const;

  std::size_t inputs_;
  std::size_t operands_;
  /// One for each operand, and one for each hoisted stage.
  std::size_t letters_;
  std::optional<Kernel> exact_;
  /// The kernel for CUDA, which has estimates.
  std::optional<Kernel> estimated_;
  /// For a formula that reduces: its passes for rows that stay in the cache, and for longer ones.
  std::vector<ir::Passes> passes_;
  /// For each result of such a formula.
  std::vector<bool> is_reduced_;
  /// The forms of their element kernels that sum in a CPU's registers, alone and pipelined.
  std::vector<ir::Passes::Kernel> summing_;
  /// For each operand.
  std::vector<bool> is_zero_dim_;
};

}  // namespace lanewise::store
