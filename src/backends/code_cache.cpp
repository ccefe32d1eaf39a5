#include "backends/code_cache.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "codegen/llvm/compiler.hpp"
#include "store/bundle.hpp"
#include "store/disk_cache.hpp"

namespace lanewise::backends {
namespace {

using codegen::llvm::Access;
using codegen::llvm::host_isa;

struct OpenBundle {
  explicit OpenBundle(const std::string& path)
      : bundle(path), isas(bundle.usable_for(host_isa())) {}

  store::Bundle bundle;
  std::vector<const codegen::llvm::Isa*> isas;
  std::atomic<bool> complained = false;
};

using Bundles = std::vector<std::shared_ptr<OpenBundle>>;

// Under Lock::Bundles.
auto& open_bundles = *new Bundles;
constinit bool bundle_variable_is_read = false;

bool has_compiler() {
  return !codegen::llvm::compiler_version().empty();
}

bool may_compile() {
  return !is_strict() && has_compiler();
}

void complain_of_bundle(const Error& error) {
  complain(fmt::format("{}. Kernels are compiled as they are needed.", error.what()));
}

Bundles bundles() {
  const std::lock_guard lock(mutex(Lock::Bundles));
  if (!bundle_variable_is_read) {
    try {
      if (const auto path = environment_text("LANEWISE_BUNDLE"))
        open_bundles.insert(open_bundles.begin(), std::make_shared<OpenBundle>(std::string(*path)));
    } catch (const Error& error) {
      if (!may_compile()) throw;
      complain_of_bundle(error);
    }
    bundle_variable_is_read = true;
  }
  return open_bundles;
}

template <class Find>
std::optional<store::Code> search(const Bundles& searched, Find find) {
  for (const auto& open : searched) {
    try {
      if (auto code = find(*open)) return code;
    } catch (const Error& error) {
      if (!may_compile()) throw;
      if (!open->complained.exchange(true)) complain_of_bundle(error);
    }
  }
  return std::nullopt;
}

std::optional<store::Code> find_in_bundles(const Bundles& searched, const Digest& kernel,
                                           std::span<const Access> access) {
  return search(searched, [&](const OpenBundle& open) {
    std::optional<store::Code> code;
    for (auto isa = open.isas.begin(); !code && isa != open.isas.end(); ++isa)
      code = open.bundle.find(store::key_of(kernel, access, **isa));
    return code;
  });
}

[[noreturn]] void refuse_to_compile(std::string_view reason, std::string_view options) {
  const Bundles searched = bundles();
  refuse(ErrorKind::Runtime,
         "{}, and {}; record this call, and give the record to `lanewise precompile{}`",
         searched.empty() ? "no bundle is given in LANEWISE_BUNDLE"
                          : fmt::format("the bundle {} has no kernel for these dtypes",
                                        searched.front()->bundle.path()),
         reason, options);
}

constexpr std::string_view kForbidden = "LANEWISE_STRICT forbids a compile";

}  // namespace

std::optional<store::Code> find_stored(const Wanted& wanted) {
  const codegen::llvm::Isa& isa = host_isa();
  const Bundles searched = bundles();
  if (auto code = find_in_bundles(searched, wanted.digest, wanted.access)) return code;
  // Strict mode says what a bundle lacks, which a warm cache would hide.
  if (may_compile() || (searched.empty() && has_compiler())) {
    const Digest key = store::key_of(wanted.digest, wanted.access, isa);
    if (auto code = store::DiskCache::configured().load(key)) return code;
  }
  return find_in_bundles(searched, wanted.digest,
                         std::vector(wanted.access.size(), Access::Strided));
}

store::Code compile_code(const Wanted& wanted) {
  if (may_compile()) return store::compile(wanted.kernel, wanted.access, host_isa());
  refuse_to_compile(has_compiler() ? kForbidden : "this runtime has no compiler", "");
}

void keep_on_disk(const Wanted& wanted, const store::Code& code) {
  store::DiskCache::configured().keep(store::key_of(wanted.digest, wanted.access, host_isa()),
                                      code);
}

std::optional<store::Code> find_bundled(std::span<const Digest> keys) {
  return search(bundles(), [&](const OpenBundle& open) {
    std::optional<store::Code> code;
    for (auto key = keys.begin(); !code && key != keys.end(); ++key) code = open.bundle.find(*key);
    return code;
  });
}

std::optional<store::Code> find_on_disk(const Digest& key) {
  if (is_strict() && !bundles().empty()) return std::nullopt;
  return store::DiskCache::configured().load(key);
}

void check_may_compile(std::string_view target) {
  if (is_strict()) refuse_to_compile(kForbidden, fmt::format(" --target {}", target));
}

bool is_strict() {
  static constinit PerProcess<bool> strict;
  return strict.get([] { return environment_integer("LANEWISE_STRICT", 0, 1) == 1; });
}

void add_bundle(const std::string& path) {
  auto opened = std::make_shared<OpenBundle>(path);
  const std::lock_guard lock(mutex(Lock::Bundles));
  std::erase_if(open_bundles, [&](const auto& open) { return open->bundle.path() == path; });
  open_bundles.push_back(std::move(opened));
}

}  // namespace lanewise::backends
