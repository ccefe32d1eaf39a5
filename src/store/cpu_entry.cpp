#include "store/cpu_entry.hpp"

#include "base/text.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/emitter.hpp"

namespace lanewise::store {

Digest key_of(const Digest& kernel, std::span<const codegen::llvm::Access> access,
              const codegen::llvm::Isa& isa) {
  std::string facts = fmt::format("{} {} {} {} {:d} ", hex(generator()), hex(kernel), isa.triple,
                                  isa.cpu, isa.throttles);
  for (const auto kind : access) facts += std::to_string(static_cast<int>(kind));
  return digest(facts);
}

Code compile(const ir::Program& kernel, std::span<const codegen::llvm::Access> access,
             const codegen::llvm::Isa& isa) {
  const codegen::llvm::KernelSource source = codegen::llvm::emit_kernel(kernel, access, isa);
  return {codegen::llvm::compile(source.text, isa), source.workspace_bytes};
}

}  // namespace lanewise::store
