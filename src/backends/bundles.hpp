#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "store/entry.hpp"

// The bundles that this process has open, and whether it may compile what they lack.
namespace lanewise::backends {

/// Whether LANEWISE_STRICT forbids a compile.
bool is_strict();
/// False also in a build with no compiler.
bool may_compile();

/// It is searched after the bundle of LANEWISE_BUNDLE. Refuses a bundle that cannot be used.
void add_bundle(const std::string& path);
/// The path of the bundle that is searched first, if any is open.
std::optional<std::string> first_bundle();

/// The first of the keys that a bundle has. `keys` is called only if a bundle is open. Where
/// compiling is allowed, a bundle that cannot be used is complained of once, and is then a miss.
std::optional<store::Code> find_bundled(FunctionRef<std::vector<Digest>()> keys);

}  // namespace lanewise::backends
