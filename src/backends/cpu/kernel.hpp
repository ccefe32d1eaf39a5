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

/// For this machine. `digest` is that of `program`. Null if the code is out of reach.
std::shared_ptr<const Kernel> load_kernel(const ir::Program& program, const Digest& digest,
                                          std::span<const codegen::llvm::Access> access,
                                          Reach reach);

}  // namespace lanewise::backends::cpu
