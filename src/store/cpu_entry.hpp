#pragma once

#include <span>

#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/isa.hpp"
#include "ir/program.hpp"
#include "store/entry.hpp"

namespace lanewise::store {

/// All that a kernel's code depends on, but for the version of LLVM. `kernel` is the digest of its
/// IR.
Digest key_of(const Digest& kernel, std::span<const codegen::llvm::Access> access,
              const codegen::llvm::Isa& isa);

/// The caller holds Lock::Compiler.
Code compile(const ir::Program& kernel, std::span<const codegen::llvm::Access> access,
             const codegen::llvm::Isa& isa);

}  // namespace lanewise::store
