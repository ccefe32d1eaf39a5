#include "runtime/ascend/module.hpp"

#include <memory>

#include "runtime/ascend/device.hpp"

namespace lanewise::runtime::ascend {
namespace {

Status load_binary(const Api& acl, const std::string& image, LoadOption option, RawModule& module) {
  const LoadOptions options{&option, 1};
  return acl.rtBinaryLoadFromData(image.data(), image.size(), &options, &module);
}

}  // namespace

Status Kernel::enqueue(runtime::Device& device, StreamHandle stream, Packet packet) const noexcept {
  return static_cast<Device&>(device).launch_blocks(stream, *this, 1, packet);
}

Status Device::launch_blocks(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                             Packet packet, Start start) noexcept {
  LaunchAttribute as_batch{kAttributeSchedule, {kScheduleAsBatch}};
  LaunchOptions together{&as_batch, 1};
  return in_context([&] {
    return api_.rtLaunchKernelWithHostArgs(
        kernel.raw(), blocks, stream, start == Start::Together ? &together : nullptr,
        packet.bytes.data(), packet.bytes.size(),
        const_cast<Placeholder*>(packet.placeholders.data()), packet.placeholders.size());
  });
}

// ACL goes by the magic number where a binary does not say which kind of core it is for.
Status Device::new_module(const std::string& image, RawModule& module) {
  return load_binary(api_, image, {kOptionMagic, {kMagicOfVectorCore}}, module);
}

Status Device::new_kernel(RawModule module, const char* symbol,
                          std::shared_ptr<const vendor::Function>& kernel) {
  RawFunction raw = nullptr;
  const Status status = api_.rtBinaryGetFunction(module, symbol, &raw);
  if (status == Status::Ok) kernel = std::make_shared<Kernel>(raw);
  return status;
}

Status Device::load_control(std::string_view library, const char* symbol,
                            const Kernel*& kernel) noexcept {
  return outside_capture([&] {
    auto made = std::make_unique<vendor::Module>(library);
    Status status =
        load_binary(api_, made->image, {kOptionCpuMode, {kCpuLibraryFromData}}, made->raw);
    if (status != Status::Ok) return status;
    vendor::Module& own = keep(std::move(made));
    RawFunction raw = nullptr;
    status = api_.rtRegisterCpuFunc(own.raw, symbol, symbol, &raw);
    if (status == Status::Ok)
      kernel = &Kernel::of(own.kernels.emplace_back(std::make_shared<Kernel>(raw))->handle());
    return status;
  });
}

}  // namespace lanewise::runtime::ascend
