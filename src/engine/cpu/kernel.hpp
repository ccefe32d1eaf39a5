#pragma once

#include <span>

#include "codegen/llvm/emitter.hpp"
#include "runtime/cpu/module.hpp"

namespace lanewise::engine::cpu {

/// A compiled kernel. Immutable, so any number of threads may run it at once.
struct Kernel {
  /// The caller holds Lock::Compiler.
  Kernel(const codegen::llvm::KernelSource& source, const codegen::llvm::Isa& isa);

  runtime::cpu::Module module;
  codegen::llvm::KernelFunction* function;
  std::int64_t workspace_bytes;
};

}  // namespace lanewise::engine::cpu
