#include "runtime/cuda/module.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <memory>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {
namespace {

/// What a ModuleHandle points to.
struct Module {
  RawModule raw = nullptr;
  std::list<Kernel> kernels;
};

}  // namespace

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

Status Device::load_for_good(std::string_view image, ModuleHandle& module) noexcept {
  return relaxed([&] {
    auto made = std::make_unique<Module>();
    // The driver takes no length, and reads what is no cubin as text.
    const Status status = api_.ModuleLoadData(&made->raw, std::string(image).c_str());
    if (status == Status::Ok) module = reinterpret_cast<ModuleHandle>(made.release());
    return status;
  });
}

Status Device::load(std::string_view image, ModuleHandle& module) noexcept {
  return outside_capture([&] { return load_for_good(image, module); });
}

Status Device::unload(ModuleHandle module) noexcept {
  if (module == nullptr) return Status::InvalidHandle;
  auto* own = reinterpret_cast<Module*>(module);
  const Status status = outside_capture([&] { return api_.ModuleUnload(own->raw); });
  if (status == Status::Ok) delete own;
  return status;
}

// This is where a driver that loads lazily does so, which leaves nothing to a launch.
Status Device::find(ModuleHandle module, std::string_view symbol,
                    FunctionHandle& function) noexcept {
  if (module == nullptr) return Status::InvalidHandle;
  return relaxed([&] {
    Module& own = *reinterpret_cast<Module*>(module);
    RawFunction raw = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    Status status = api_.ModuleGetFunction(&raw, own.raw, std::string(symbol).c_str());
    if (status == Status::Ok) status = api_.FuncGetParamInfo(raw, 0, &offset, &bytes);
    if (status != Status::Ok) return status;
    const std::lock_guard lock(own_mutex_);
    function = own.kernels.emplace_back(raw, bytes).handle();
    return status;
  });
}

Status Device::launch_grid(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                           std::uint32_t threads, void** parameters) noexcept {
  return in_context([&] {
    return api_.LaunchKernel(kernel.raw(), blocks, 1, 1, threads, 1, 1, 0, stream, parameters,
                             nullptr);
  });
}

}  // namespace lanewise::runtime::cuda
