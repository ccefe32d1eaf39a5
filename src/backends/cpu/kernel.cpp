#include "backends/cpu/kernel.hpp"

#include <array>

#include "codegen/llvm/compiler.hpp"
#include "store/cpu_entry.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::Access;
using codegen::llvm::host_isa;

/// For each instruction set that this process may run, from the highest.
std::vector<Digest> usable_keys(const Digest& kernel, std::span<const Access> access) {
  std::vector<Digest> keys;
  for (const codegen::llvm::Isa& isa : codegen::llvm::isa_table()) {
    if (isa.vector_bytes <= host_isa().vector_bytes && runs_here(isa))
      keys.push_back(store::key_of(kernel, access, isa));
  }
  return keys;
}

}  // namespace

std::shared_ptr<const Kernel> load_kernel(const ir::Program& program, const Digest& digest,
                                          std::span<const Access> access, Reach reach) {
  const Digest key = store::key_of(digest, access, host_isa());
  // The kernel for any strides takes the same arguments, so in memory it goes by the same key.
  std::array candidates{
      CodeSource{key, [&] { return usable_keys(digest, access); }},
      CodeSource{key,
                 [&] { return usable_keys(digest, std::vector(access.size(), Access::Strided)); }}};
  if (!codegen::llvm::compiler_version().empty()) {
    candidates[0].compile = [&] { return store::compile(program, access, host_isa()); };
  }
  const auto map_code = [](const store::Code& code) -> std::shared_ptr<const LoadedCode> {
    return std::make_shared<const Kernel>(code);
  };
  return std::static_pointer_cast<const Kernel>(
      find_code(candidates, {nullptr, map_code}, reach).code);
}

}  // namespace lanewise::backends::cpu
