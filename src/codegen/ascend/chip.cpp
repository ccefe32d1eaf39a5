#include "codegen/ascend/chip.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace lanewise::codegen::ascend {

const Chip& chip_of(Target target) {
  return *std::ranges::find(kChips, target, &Chip::target);
}

const Chip& chip_named(std::string_view model) {
  // "Ascend910B" with no digit after it is of the first generation.
  constexpr std::array<std::string_view, 5> kA2AndA3{"Ascend910B1", "Ascend910B2", "Ascend910B3",
                                                     "Ascend910B4", "Ascend910_93"};
  if (std::ranges::any_of(kA2AndA3, [&](auto start) { return model.starts_with(start); }))
    return chip_of(Target::Ascend);
  if (model.starts_with("Ascend950")) return chip_of(Target::AscendA5);
  refuse(ErrorKind::Runtime,
         "aclrtGetSocName gives the chip {}, which is not known (207000, a feature that is not "
         "supported); expected A2 (Ascend910B1 to B4), A3 (Ascend910_93) or A5 (Ascend950)",
         in_quotes(model));
}

const Chip* find_architecture(std::string_view name) {
  if (!name.starts_with("dav-")) return nullptr;
  const auto* found = std::ranges::find(kChips, name, &Chip::architecture);
  if (found != kChips.end()) return found;
  refuse(ErrorKind::Value,
         "{} is not an Ascend architecture; expected dav-2201 for A2 and A3, or dav-3510 for A5",
         in_quotes(name));
}

}  // namespace lanewise::codegen::ascend
