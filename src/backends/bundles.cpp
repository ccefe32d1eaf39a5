#include "backends/bundles.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "codegen/llvm/compiler.hpp"
#include "store/bundle.hpp"

namespace lanewise::backends {
namespace {

struct OpenBundle {
  /// Refuses a bundle that has nothing for this machine.
  explicit OpenBundle(const std::string& path) : bundle(path) {
    bundle.usable_for(codegen::llvm::host_isa());
  }

  store::Bundle bundle;
  std::atomic<bool> complained = false;
};

using Bundles = std::vector<std::shared_ptr<OpenBundle>>;

// Under Lock::Bundles.
auto& open_bundles = *new Bundles;
constinit bool bundle_variable_is_read = false;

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

}  // namespace

bool is_strict() {
  static constinit PerProcess<bool> strict;
  return strict.get([] { return environment_integer("LANEWISE_STRICT", 0, 1) == 1; });
}

bool may_compile() {
  return !is_strict() && !codegen::llvm::compiler_version().empty();
}

void add_bundle(const std::string& path) {
  auto added = std::make_shared<OpenBundle>(path);
  const std::lock_guard lock(mutex(Lock::Bundles));
  std::erase_if(open_bundles, [&](const auto& open) { return open->bundle.path() == path; });
  open_bundles.push_back(std::move(added));
}

std::optional<std::string> first_bundle() {
  const Bundles searched = bundles();
  if (searched.empty()) return std::nullopt;
  return searched.front()->bundle.path();
}

std::optional<store::Code> find_bundled(FunctionRef<std::vector<Digest>()> keys) {
  const Bundles searched = bundles();
  if (searched.empty()) return std::nullopt;
  const std::vector<Digest> wanted = keys();
  for (const auto& open : searched) {
    try {
      for (const Digest& key : wanted) {
        if (auto code = open->bundle.find(key)) return code;
      }
    } catch (const Error& error) {
      if (!may_compile()) throw;
      if (!open->complained.exchange(true)) complain_of_bundle(error);
    }
  }
  return std::nullopt;
}

}  // namespace lanewise::backends
