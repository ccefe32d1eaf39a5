#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "store/entry.hpp"

// A device's module stays loaded for good. Only so can a launch skip asking whether a framework's
// graph is capturing it, and an unload would wait for the whole device.
namespace lanewise::backends {

/// Where a module may come from.
struct ModuleSource {
  Digest key;
  std::string architecture;
  std::vector<const char*> symbols;
  /// Called under Lock::Compiler.
  std::function<store::Code()> compile;
  /// If the device also runs the code of others: all their keys, best first.
  std::function<std::vector<Digest>()> usable_keys = nullptr;
  /// Whether `precompile` makes it.
  bool is_bundled = true;
};

struct FoundModule {
  /// For each symbol.
  std::span<const FunctionHandle> functions;
  /// Its place among the candidates.
  std::size_t source;
};

/// The first candidate, from memory, a bundle or the disk cache. Failing that, a later one from a
/// bundle, and last the first from the compiler.
FoundModule find_module(runtime::Device& device, std::span<const ModuleSource> candidates);

std::size_t loaded_modules();

}  // namespace lanewise::backends
