#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/executable.hpp"
#include "base/function_ref.hpp"
#include "runtime/device.hpp"
#include "store/entry.hpp"

// Where a kernel's code comes from, for every back end: memory, then bundles, then the disk cache,
// and last the compiler.
namespace lanewise::backends {

/// One piece of code that could serve a job.
struct CodeSource {
  /// Its name in memory and in the disk cache.
  Digest key;
  /// The keys in a bundle that would do, best first. If it is empty, only `key` does.
  std::function<std::vector<Digest>()> bundle_keys = nullptr;
  /// Called under Lock::Compiler. Empty if this build has no compiler for it.
  std::function<store::Code()> compile = nullptr;
  /// What `lanewise precompile --target` would be given. Empty for the default.
  std::string target{};
  /// Whether `precompile` makes it.
  bool is_bundled = true;
};

/// Code that can run. Each back end derives what it needs.
class LoadedCode {
 public:
  LoadedCode() = default;
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  virtual ~LoadedCode() = default;

  virtual std::size_t bytes() const { return 0; }
};

struct Loader {
  /// Null for code in this process's own memory, which is dropped when it has not been used for
  /// long. A device's module stays loaded for good: only so can a launch skip asking whether a
  /// framework's graph is capturing it, and an unload would wait for the whole device.
  const runtime::Device* device;
  FunctionRef<std::shared_ptr<const LoadedCode>(const store::Code&)> load;
};

struct FoundCode {
  /// Null if it is out of reach.
  std::shared_ptr<const LoadedCode> code;
  /// Its place among the candidates.
  std::size_t source;
};

/// The first candidate, from memory, a bundle or the disk cache. Failing that, a later candidate
/// from a bundle, and last the first from the compiler.
FoundCode find_code(std::span<const CodeSource> candidates, const Loader& loader, Reach reach);

struct FoundModule {
  /// For each symbol. They last as long as the process. Empty if the code is out of reach.
  std::span<const FunctionHandle> functions;
  std::size_t source;
};

/// `find_code`, for a module that the device's driver loads.
FoundModule find_module(runtime::Device& device, std::span<const CodeSource> candidates,
                        std::span<const char* const> symbols, Reach reach = Reach::Compiler);

/// How many pieces of code are in memory.
std::size_t loaded_kernels();

}  // namespace lanewise::backends
