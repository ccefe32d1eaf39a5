#include "engine/cuda/kernels.hpp"

#include <map>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "codegen/cuda/abi.hpp"
#include "engine/counters.hpp"
#include "engine/supply.hpp"
#include "runtime/handles.hpp"
#include "store/disk_cache.hpp"

namespace lanewise::engine::cuda {
namespace {

using runtime::cuda::Device;
using runtime::cuda::Kernel;
using store::CudaSource;
/// The functions of one module.
using Functions = std::vector<const Kernel*>;

/// Under Lock::Kernels. Nothing is ever erased.
auto& loaded = *new std::map<std::pair<const Device*, Digest>, Functions>;

const Functions* find_loaded(const Device& device, const CudaSource& source) {
  const std::pair key(&device, source.key(device.architecture()));
  const std::lock_guard lock(mutex(Lock::Kernels));
  const auto found = loaded.find(key);
  return found != loaded.end() ? &found->second : nullptr;
}

const Functions& load_code(Device& device, const CudaSource& source, const store::Code& code) {
  constexpr std::string_view kAction = "loading a kernel";
  runtime::ModuleHandle module = nullptr;
  runtime::check(device.load_for_good(code.object, module), kAction);
  Functions functions;
  for (const char* symbol : source.kernel != nullptr ? std::vector{codegen::cuda::kKernelSymbol}
                                                     : std::vector{"upload_few", "upload_many"}) {
    FunctionHandle function = nullptr;
    runtime::check(device.find(module, symbol, function), kAction);
    functions.push_back(&Kernel::of(function));
  }
  const std::pair key(&device, source.key(device.architecture()));
  const std::lock_guard lock(mutex(Lock::Kernels));
  return loaded.try_emplace(key, std::move(functions)).first->second;
}

/// Code that the driver refuses may be from a newer NVRTC than it, and is then only a miss.
const Functions* load_stored(Device& device, const CudaSource& source,
                             const std::optional<store::Code>& code) {
  if (!code) return nullptr;
  if (const Functions* known = find_loaded(device, source)) return known;
  try {
    const Functions& functions = load_code(device, source, *code);
    counters.disk_hits.add();
    return &functions;
  } catch (const Error& error) {
    if (is_strict() || error.kind() == ErrorKind::Memory) throw;
    return nullptr;
  }
}

/// A GPU runs the code of earlier ones with the same major number.
std::optional<store::Code> in_bundles(const Device& device, const CudaSource& source) {
  std::vector<Digest> keys;
  const int own = device.architecture();
  for (int earlier = own; earlier >= own / 10 * 10; --earlier) keys.push_back(source.key(earlier));
  return find_bundled(keys);
}

const Functions& compile_anew(Device& device, const CudaSource& source) {
  check_may_compile(text("sm_{}", device.architecture()));
  std::unique_lock lock(mutex(Lock::Compiler));
  // Another thread may have compiled it while this one waited.
  if (const Functions* known = find_loaded(device, source)) return *known;
  const store::Code code = source.compile(device.architecture(), device.driver_version() / 1000);
  lock.unlock();  // A load may wait for the device, whose host functions may compile.
  const Functions& functions = load_code(device, source, code);
  counters.compiles.add();
  store::DiskCache::configured().keep(source.key(device.architecture()), code);
  return functions;
}

std::pair<const Functions&, std::size_t> find_functions(Device& device,
                                                        std::span<const CudaSource> candidates) {
  const CudaSource& best = candidates.front();
  const Functions* found = find_loaded(device, best);
  if (found == nullptr) found = load_stored(device, best, in_bundles(device, best));
  if (found == nullptr)
    found = load_stored(device, best, find_on_disk(best.key(device.architecture())));
  if (found != nullptr) return {*found, 0};
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    found = load_stored(device, candidates[i], in_bundles(device, candidates[i]));
    if (found != nullptr) return {*found, i};
  }
  return {compile_anew(device, best), 0};
}

}  // namespace

Found find_kernel(Device& device, std::span<const CudaSource> candidates) {
  const auto [functions, source] = find_functions(device, candidates);
  return {*functions.front(), source};
}

binder::cuda::Uploads find_uploads(Device& device) {
  const Functions& functions = find_functions(device, std::array{CudaSource{}}).first;
  return {functions[0], functions[1]};
}

std::size_t loaded_kernels() {
  const std::lock_guard lock(mutex(Lock::Kernels));
  return loaded.size();
}

}  // namespace lanewise::engine::cuda
