#pragma once

#include <optional>
#include <span>
#include <string>

#include "store/cpu_entry.hpp"

namespace lanewise::backends {

// Where the code of a kernel comes from when it is not in memory: bundles, the disk cache, and last
// the compiler.

struct Wanted {
  const ir::Program& kernel;
  /// Of `kernel`.
  const Digest& digest;
  std::span<const codegen::llvm::Access> access;
};

/// Code that needs no compile. It may be for a lower instruction set, or take any strides. Where
/// compiling is allowed, a bundle that cannot be used is complained of once, and is then a miss.
std::optional<store::Code> find_stored(const Wanted& wanted);

/// Refuses where compiling is not allowed. The caller holds Lock::Compiler.
store::Code compile_code(const Wanted& wanted);

void keep_on_disk(const Wanted& wanted, const store::Code& code);

// The same steps, for a device whose compiler is loaded at run time.

/// The first of these keys that a bundle has.
std::optional<store::Code> find_bundled(std::span<const Digest> keys);
std::optional<store::Code> find_on_disk(const Digest& key);
/// Refuses if LANEWISE_STRICT is set. `target` is what `lanewise precompile` would be given.
void check_may_compile(std::string_view target);

/// Whether LANEWISE_STRICT forbids a compile.
bool is_strict();

/// It is searched after that of LANEWISE_BUNDLE. Refuses a bundle that cannot be used.
void add_bundle(const std::string& path);

}  // namespace lanewise::backends
