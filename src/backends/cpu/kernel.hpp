#pragma once

#include "codegen/llvm/abi.hpp"
#include "runtime/cpu/module.hpp"
#include "store/entry.hpp"

namespace lanewise::backends::cpu {

/// A kernel that is loaded. Immutable, so any number of threads may run it at once.
struct Kernel {
  explicit Kernel(const store::Code& code)
      : module(code.object),
        function(module.function<codegen::llvm::KernelFunction>(codegen::llvm::kKernelSymbol)),
        workspace_bytes(code.workspace_bytes) {}

  runtime::cpu::Module module;
  codegen::llvm::KernelFunction* function;
  std::int64_t workspace_bytes;
};

}  // namespace lanewise::backends::cpu
