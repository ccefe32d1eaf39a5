#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/isa.hpp"
#include "ir/program.hpp"

namespace lanewise::store {

/// What the compiler makes of a kernel.
struct Code {
  /// An ELF object, or a cubin.
  std::string object;
  std::int64_t workspace_bytes = 0;
};

/// The caller holds Lock::Compiler.
Code compile(const ir::Program& kernel, std::span<const codegen::llvm::Access> access,
             const codegen::llvm::Isa& isa);

/// Stands for Lanewise's version and the sources of its code generator. Code from another is never
/// run.
Digest generator();

/// All that a kernel's code depends on, but for the version of LLVM. `kernel` is the digest of its
/// IR.
Digest key_of(const Digest& kernel, std::span<const codegen::llvm::Access> access,
              const codegen::llvm::Isa& isa);

inline constexpr std::size_t kLargestEntry = std::size_t{1} << 30U;

/// Code as the disk cache and a bundle hold it: with its key and a checksum.
std::string pack_entry(const Digest& key, const Code& code);

/// Refuses an entry that is damaged, or has another key.
Code unpack_entry(const Digest& key, std::string_view entry);

}  // namespace lanewise::store
