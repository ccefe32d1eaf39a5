#pragma once

#include <span>
#include <vector>

#include "codegen/ascend/abi.hpp"
#include "codegen/ascend/chip.hpp"
#include "codegen/llvm/abi.hpp"
#include "ir/program.hpp"
#include "store/entry.hpp"

namespace lanewise::store {

/// What the binary of a direct call on Ascend is compiled from.
struct AscendSource {
  /// Borrowed.
  const ir::Program* kernel = nullptr;
  /// Of `kernel`.
  Digest digest{};
  codegen::ascend::Variant variant{};

  /// All that its code depends on, but for the release of CANN.
  Digest key(const codegen::ascend::Chip& chip) const;
  /// The caller holds Lock::Compiler.
  Code compile(const codegen::ascend::Chip& chip) const;
};

/// The variant that a bundle holds for calls that a record describes by `steps`. `fixed` has Single
/// and Index for the operands that are those, and Strided for the rest.
codegen::ascend::Variant bundled_variant(const ir::Program& kernel,
                                         std::span<const codegen::llvm::Access> steps,
                                         std::vector<codegen::ascend::Access> fixed);

}  // namespace lanewise::store
