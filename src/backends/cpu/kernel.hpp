#pragma once

#include "backends/code_cache.hpp"
#include "codegen/llvm/abi.hpp"
#include "runtime/cpu/module.hpp"

namespace lanewise::backends::cpu {

/// A kernel that is loaded. Immutable, so any number of threads may run it at once.
struct Kernel final : LoadedCode {
  explicit Kernel(const store::Code& code)
      : module(code.object),
        function(module.function<codegen::llvm::KernelFunction>(codegen::llvm::kKernelSymbol)),
        workspace_bytes(code.workspace_bytes) {}

  std::size_t bytes() const override { return module.bytes(); }

  runtime::cpu::Module module;
  codegen::llvm::KernelFunction* function;
  std::int64_t workspace_bytes;
};

}  // namespace lanewise::backends::cpu
