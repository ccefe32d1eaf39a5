#include "store/ascend_entry.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "codegen/ascend/emitter.hpp"
#include "codegen/ascend/rtc.hpp"

namespace lanewise::store {

Digest AscendSource::key(const codegen::ascend::Chip& chip) const {
  return lanewise::digest(fmt::format("{} {} {} {}", hex(generator()), hex(digest),
                                      chip.architecture, variant.spell()));
}

Code AscendSource::compile(const codegen::ascend::Chip& chip) const {
  return {codegen::ascend::compile(emit_kernel(emit_routine(*kernel, variant, chip), chip), chip)};
}

codegen::ascend::Variant bundled_variant(const ir::Program& kernel,
                                         std::span<const codegen::llvm::Access> steps,
                                         std::vector<codegen::ascend::Access> fixed) {
  using enum codegen::ascend::Access;
  using Step = codegen::llvm::Access;
  if (std::ranges::all_of(steps, [](Step step) { return step == Step::Strided; })) return {fixed};
  for (std::size_t k = 0; k < fixed.size(); ++k) {
    if (fixed[k] != Strided || steps[k] == Step::Reversed) continue;
    // A record does not say whether a stride is that of a transpose, so it is taken for one.
    if (k + kernel.results.size() < fixed.size()) fixed[k] = Gathered;
    if (steps[k] == Step::Contiguous) fixed[k] = Contiguous;
  }
  return {fixed};
}

}  // namespace lanewise::store
