#include "ops/formula_cache.hpp"

#include "base/hash.hpp"
#include "base/lru_cache.hpp"

namespace lanewise::ops {
namespace {

constexpr std::size_t kMostFormulas = 4096;

struct MadeFormula {
  MadeAs kind;
  std::vector<std::uint64_t> key;
  std::shared_ptr<const Formula> formula;
};

// Never destroyed, since other threads may still be calling while the process exits.
auto& made_formulas = *new LruCache<MadeFormula>(Lock::Kernels, kMostFormulas);

}  // namespace

std::shared_ptr<const Formula> find_formula(MadeAs kind, std::span<const std::uint64_t> key,
                                            FunctionRef<std::shared_ptr<const Formula>()> make) {
  Hasher hasher;
  for (const std::uint64_t word : key) hasher(word);
  const auto matches = [&](const MadeFormula& known) {
    return known.kind == kind && std::ranges::equal(known.key, key);
  };
  if (const auto found = made_formulas.find(hasher.finish(), matches)) return found->formula;
  auto made =
      std::make_shared<const MadeFormula>(MadeFormula{kind, {key.begin(), key.end()}, make()});
  return made_formulas.insert(hasher.finish(), matches, std::move(made), 1)->formula;
}

}  // namespace lanewise::ops
