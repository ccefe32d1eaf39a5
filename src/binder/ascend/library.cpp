// Embeds the AICPU's library, whose file the build names. That is empty without a cross compiler.

#include "binder/ascend/entries.hpp"

asm(".pushsection .rodata\n"
    ".hidden lanewise_aicpu_start, lanewise_aicpu_end\n"
    "lanewise_aicpu_start: .incbin \"" LANEWISE_AICPU
    "\"\n"
    "lanewise_aicpu_end:\n"
    ".popsection");

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" [[gnu::visibility("hidden")]] const char lanewise_aicpu_start[], lanewise_aicpu_end[];

namespace lanewise::binder::ascend {

std::string_view control_library() {
  return {lanewise_aicpu_start, lanewise_aicpu_end};
}

}  // namespace lanewise::binder::ascend
