#include "engine/cpu/kernel.hpp"

#include "codegen/llvm/compiler.hpp"

namespace lanewise::engine::cpu {

Kernel::Kernel(const codegen::llvm::KernelSource& source, const codegen::llvm::Isa& isa)
    : module(codegen::llvm::compile(source.text, isa)),
      function(module.function<codegen::llvm::KernelFunction>(codegen::llvm::kKernelSymbol)),
      workspace_bytes(source.workspace_bytes) {}

}  // namespace lanewise::engine::cpu
