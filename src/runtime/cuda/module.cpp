#include "runtime/cuda/module.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {

Status Kernel::enqueue(runtime::Device& device, StreamHandle stream, Packet packet) const noexcept {
  std::array<std::byte, 32 << 10> parameter;  // NOLINT(*-member-init)
  if (packet.bytes.size() > parameter_bytes_ || parameter_bytes_ > parameter.size())
    return Status::BadPacket;
  std::fill(std::copy(packet.bytes.begin(), packet.bytes.end(), parameter.begin()),
            parameter.begin() + parameter_bytes_, std::byte{});
  for (const Placeholder placeholder : packet.placeholders) {
    const std::uint64_t offset = placeholder.data_offset;
    if (placeholder.address_offset + sizeof offset > packet.bytes.size() ||
        offset >= packet.bytes.size())
      return Status::BadPlaceholder;
    std::memcpy(&parameter[placeholder.address_offset], &offset, sizeof offset);
  }
  void* only = parameter.data();
  return static_cast<Device&>(device).launch_grid(stream, *this, 1, 1, &only);
}

// The driver takes no length, and reads what is no cubin as text.
Status Device::new_module(const std::string& image, RawModule& module) {
  return api_.ModuleLoadData(&module, image.c_str());
}

// This is where a driver that loads lazily does so, which leaves nothing to a launch.
Status Device::new_kernel(RawModule module, const char* symbol,
                          std::shared_ptr<const vendor::Function>& kernel) {
  RawFunction raw = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  Status status = api_.ModuleGetFunction(&raw, module, symbol);
  if (status == Status::Ok) status = api_.FuncGetParamInfo(raw, 0, &offset, &bytes);
  if (status == Status::Ok) kernel = std::make_shared<Kernel>(raw, bytes);
  return status;
}

Status Device::launch_grid(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                           std::uint32_t threads, void** parameters) noexcept {
  return in_context([&] {
    return api_.LaunchKernel(kernel.raw(), blocks, 1, 1, threads, 1, 1, 0, stream, parameters,
                             nullptr);
  });
}

}  // namespace lanewise::runtime::cuda
