#include "backends/code_cache.hpp"

#include <algorithm>
#include <limits>

#include "backends/bundles.hpp"
#include "backends/counters.hpp"
#include "base/error.hpp"
#include "base/lru_cache.hpp"
#include "runtime/handles.hpp"
#include "store/disk_cache.hpp"

namespace lanewise::backends {
namespace {

using Loaded = std::shared_ptr<const LoadedCode>;

struct CachedCode {
  const runtime::Device* device;
  Digest key;
  Loaded code;
};

constexpr std::size_t kMostKernels = 2048;

// Never destroyed, since other threads may still be calling while the process exits.
auto& evictable = *new LruCache<CachedCode>(Lock::Kernels, kMostKernels* kLeastWeight);
auto& resident = *new LruCache<CachedCode>(Lock::Kernels, std::numeric_limits<std::size_t>::max());

/// The steps of the search for one candidate.
class CodeSearch {
 public:
  CodeSearch(const CodeSource& source, const Loader& loader)
      : source_(source), loader_(loader), cache_(loader.device != nullptr ? resident : evictable) {}

  Loaded in_memory() const {
    const auto found = cache_.find(source_.key[0], [&](const CachedCode& x) { return is_own(x); });
    return found ? found->code : nullptr;
  }

  Loaded in_bundles() const {
    return load_stored(find_bundled(
        [&] { return source_.bundle_keys ? source_.bundle_keys() : std::vector{source_.key}; }));
  }

  Loaded on_disk() const {
    // Strict mode says what a bundle lacks, which a warm cache would hide.
    if (!source_.compile || (is_strict() && first_bundle())) return nullptr;
    return load_stored(store::DiskCache::configured().load(source_.key));
  }

  Loaded from_compiler() const {
    if (!can_compile()) refuse_to_compile();
    std::unique_lock lock(mutex(Lock::Compiler));
    // Another thread may have compiled it while this one waited.
    if (Loaded known = in_memory()) return known;
    const store::Code code = source_.compile();
    // A device's load may wait for its host functions, which may compile.
    if (loader_.device != nullptr) lock.unlock();
    Loaded loaded = load(code, counters.compiles);
    if (lock) lock.unlock();
    store::DiskCache::configured().keep(source_.key, code);
    return loaded;
  }

 private:
  bool is_own(const CachedCode& cached) const {
    return cached.device == loader_.device && cached.key == source_.key;
  }

  bool can_compile() const { return source_.compile && !is_strict(); }

  Loaded load(const store::Code& code, Counter& counter) const {
    auto made = std::make_shared<const CachedCode>(
        CachedCode{loader_.device, source_.key, loader_.load(code)});
    const std::size_t weight = std::max(kLeastWeight, made->code->bytes());
    counter.add();
    const auto matches = [&](const CachedCode& cached) { return is_own(cached); };
    return cache_.insert(source_.key[0], matches, std::move(made), weight)->code;
  }

  /// Code that a driver refuses may be from a newer compiler than it, and is then only a miss.
  Loaded load_stored(const std::optional<store::Code>& code) const {
    if (!code) return nullptr;
    if (Loaded known = in_memory()) return known;
    try {
      return load(*code, counters.disk_hits);
    } catch (const Error& error) {
      if (loader_.device == nullptr || is_strict() || error.kind() == ErrorKind::Memory) throw;
      return nullptr;
    }
  }

  [[noreturn]] void refuse_to_compile() const {
    if (!source_.is_bundled) {
      refuse(ErrorKind::Runtime,
             "a program's workers for {} must be compiled, since no bundle holds them; unset "
             "LANEWISE_STRICT, or call its kernels directly",
             source_.target);
    }
    const std::optional<std::string> bundle = first_bundle();
    refuse(ErrorKind::Runtime,
           "{}, and {}; record this call, and give the record to `lanewise precompile{}`",
           bundle ? fmt::format("the bundle {} has no kernel for these dtypes", *bundle)
                  : "no bundle is given in LANEWISE_BUNDLE",
           source_.compile ? "LANEWISE_STRICT forbids a compile" : "this runtime has no compiler",
           source_.target.empty() ? "" : " --target " + source_.target);
  }

  const CodeSource& source_;
  const Loader& loader_;
  LruCache<CachedCode>& cache_;
};

struct DeviceModule final : LoadedCode {
  std::vector<FunctionHandle> functions;
};

}  // namespace

FoundCode find_code(std::span<const CodeSource> candidates, const Loader& loader, Reach reach) {
  const CodeSearch best(candidates.front(), loader);
  if (Loaded code = reach != Reach::Bundles ? best.in_memory() : nullptr)
    return {std::move(code), 0};
  if (Loaded code = best.in_bundles()) return {std::move(code), 0};
  if (Loaded code = reach != Reach::Bundles ? best.on_disk() : nullptr) return {std::move(code), 0};
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    if (Loaded code = CodeSearch(candidates[i], loader).in_bundles()) return {std::move(code), i};
  }
  return {reach == Reach::Compiler ? best.from_compiler() : nullptr, 0};
}

FoundModule find_module(runtime::Device& device, std::span<const CodeSource> candidates,
                        std::span<const char* const> symbols, Reach reach) {
  const auto load = [&](const store::Code& code) -> Loaded {
    constexpr std::string_view kAction = "loading a kernel";
    runtime::ModuleHandle handle = nullptr;
    runtime::check(device.load_for_good(code.object, handle), kAction);
    auto module = std::make_shared<DeviceModule>();
    for (const char* symbol : symbols)
      runtime::check(device.find(handle, symbol, module->functions.emplace_back()), kAction);
    return module;
  };
  const FoundCode found = find_code(candidates, {&device, load}, reach);
  if (!found.code) return {};
  return {static_cast<const DeviceModule&>(*found.code).functions, found.source};
}

std::size_t loaded_kernels() {
  return evictable.size() + resident.size();
}

}  // namespace lanewise::backends
