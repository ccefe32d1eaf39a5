#include "backends/modules.hpp"

#include <map>

#include "backends/code_cache.hpp"
#include "backends/counters.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "runtime/handles.hpp"
#include "store/disk_cache.hpp"

namespace lanewise::backends {
namespace {

using Functions = std::vector<FunctionHandle>;

/// Under Lock::Kernels. Nothing is ever erased.
auto& loaded = *new std::map<std::pair<const runtime::Device*, Digest>, Functions>;

const Functions* find_loaded(const runtime::Device& device, const ModuleSource& source) {
  const std::lock_guard lock(mutex(Lock::Kernels));
  const auto found = loaded.find({&device, source.key});
  return found != loaded.end() ? &found->second : nullptr;
}

const Functions& load_module(runtime::Device& device, const ModuleSource& source,
                             const store::Code& code) {
  constexpr std::string_view kAction = "loading a kernel";
  runtime::ModuleHandle module = nullptr;
  runtime::check(device.load_for_good(code.object, module), kAction);
  Functions functions;
  for (const char* symbol : source.symbols)
    runtime::check(device.find(module, symbol, functions.emplace_back()), kAction);
  const std::lock_guard lock(mutex(Lock::Kernels));
  return loaded.try_emplace({&device, source.key}, std::move(functions)).first->second;
}

/// Code that the driver refuses may be from a newer compiler than it, and is then only a miss.
const Functions* load_stored_module(runtime::Device& device, const ModuleSource& source,
                                    const std::optional<store::Code>& code) {
  if (!code) return nullptr;
  if (const Functions* known = find_loaded(device, source)) return known;
  try {
    const Functions& functions = load_module(device, source, *code);
    counters.disk_hits.add();
    return &functions;
  } catch (const Error& error) {
    if (is_strict() || error.kind() == ErrorKind::Memory) throw;
    return nullptr;
  }
}

const Functions* load_bundled_module(runtime::Device& device, const ModuleSource& source) {
  return load_stored_module(
      device, source,
      find_bundled(source.usable_keys ? source.usable_keys() : std::vector{source.key}));
}

const Functions& compile_module(runtime::Device& device, const ModuleSource& source) {
  if (is_strict() && !source.is_bundled) {
    refuse(ErrorKind::Runtime,
           "a program's workers for {} must be compiled, since no bundle holds them; unset "
           "LANEWISE_STRICT, or call its kernels directly",
           source.architecture);
  }
  check_may_compile(source.architecture);
  std::unique_lock lock(mutex(Lock::Compiler));
  // Another thread may have compiled it while this one waited.
  if (const Functions* known = find_loaded(device, source)) return *known;
  const store::Code code = source.compile();
  lock.unlock();  // A load may wait for the device, whose host functions may compile.
  const Functions& functions = load_module(device, source, code);
  counters.compiles.add();
  store::DiskCache::configured().keep(source.key, code);
  return functions;
}

}  // namespace

FoundModule find_module(runtime::Device& device, std::span<const ModuleSource> candidates) {
  const ModuleSource& best = candidates.front();
  const Functions* found = find_loaded(device, best);
  if (found == nullptr) found = load_bundled_module(device, best);
  if (found == nullptr) found = load_stored_module(device, best, find_on_disk(best.key));
  if (found != nullptr) return {*found, 0};
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    found = load_bundled_module(device, candidates[i]);
    if (found != nullptr) return {*found, i};
  }
  return {compile_module(device, best), 0};
}

std::size_t loaded_modules() {
  const std::lock_guard lock(mutex(Lock::Kernels));
  return loaded.size();
}

}  // namespace lanewise::backends
