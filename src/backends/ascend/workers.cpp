#include "backends/ascend/workers.hpp"

#include "backends/code_cache.hpp"
#include "base/text.hpp"
#include "codegen/ascend/abi.hpp"
#include "codegen/ascend/rtc.hpp"
#include "codegen/ascend/workers.hpp"

namespace lanewise::backends::ascend {

const runtime::ascend::Kernel& find_workers(runtime::ascend::Device& device, std::string_view name,
                                            const std::function<std::string()>& tasks) {
  const codegen::ascend::Chip& chip = codegen::ascend::chip_named(device.model());
  const auto compile = [&] {
    return store::Code{codegen::ascend::compile(emit_workers(chip, tasks()), chip)};
  };
  const std::array source{CodeSource{
      .key =
          digest(fmt::format("workers {} {} {}", hex(store::generator()), chip.architecture, name)),
      .compile = compile,
      .target = std::string(chip.architecture),
      .is_bundled = false}};
  const FoundModule found = find_module(device, source, std::array{codegen::ascend::kKernelSymbol});
  return runtime::ascend::Kernel::of(found.functions.front());
}

}  // namespace lanewise::backends::ascend
