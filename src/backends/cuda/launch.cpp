#include "backends/cuda/launch.hpp"

#include <algorithm>
#include <cstring>

namespace lanewise::backends::cuda {

Status launch(runtime::cuda::Device& device, StreamHandle stream, const Schedule& schedule,
              const runtime::cuda::Kernel& kernel, std::span<const HostValue> host_values,
              // NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes there.
              const Arguments& arguments, std::uint32_t* report) noexcept {
  using codegen::cuda::kMostParameterBytes;
  const codegen::cuda::ArgumentLayout& layout = schedule.layout;
  // NOLINTBEGIN(*-member-init): each is written as far as the kernel reads it.
  std::array<std::uint64_t, kMostParameterBytes / 8> words;
  std::array<runtime::cuda::TensorMap, kMostParameterBytes / codegen::cuda::kTensorMapBytes> maps;
  // NOLINTEND(*-member-init)
  std::ranges::copy(schedule.words, words.begin());
  std::uint64_t* data = &words[codegen::cuda::ArgumentLayout::kData];
  for (std::size_t k = 0; k < layout.operands + (schedule.takes_scratch ? 1 : 0); ++k)
    data[k] += reinterpret_cast<std::uintptr_t>(arguments.data[k]);
  for (const HostValue& value : host_values) {
    data[value.operand] = 0;
    std::memcpy(&words[value.word], arguments.data[value.operand], value.bytes);
  }
  std::copy_n(arguments.uniforms, layout.sizes - layout.uniforms, &words[layout.uniforms]);

  codegen::cuda::Head head = schedule.head();
  head.report = reinterpret_cast<std::uintptr_t>(report);
  for (std::size_t i = 0; i < schedule.maps.size() && head.vectors != 0; ++i) {
    const auto& [operand, array] = schedule.maps[i];
    head.vectors = data[operand] % 16 == 0 ? 1 : 0;
    auto* base = reinterpret_cast<void*>(data[operand]);  // NOLINT(performance-no-int-to-ptr)
    const Status status = head.vectors != 0 ? device.encode(array, base, maps[i]) : Status::Ok;
    if (status != Status::Ok) return status;
  }
  std::memcpy(words.data(), &head, sizeof head);

  std::array<void*, 2> parameters{maps.data(), words.data()};
  const bool has_maps = schedule.variant.walk == codegen::cuda::Walk::MappedTiles;
  return device.launch_grid(stream, kernel, schedule.grid,
                            static_cast<std::uint32_t>(schedule.geometry.threads),
                            &parameters[has_maps ? 0 : 1]);
}

}  // namespace lanewise::backends::cuda
