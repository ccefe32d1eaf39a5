#include <list>
#include <memory>

#include "runtime/ascend/device.hpp"

namespace lanewise::runtime::ascend {
namespace {

/// What a ModuleHandle points to.
struct Module {
  /// ACL may read it again when a kernel is first launched.
  std::string image;
  RawBinary raw = nullptr;
  std::list<Kernel> kernels;
};

Status load_binary(const Api& acl, std::string_view image, LoadOption option, Module*& module) {
  auto made = std::make_unique<Module>();
  made->image = image;
  const LoadOptions options{&option, 1};
  const Status status =
      acl.rtBinaryLoadFromData(made->image.data(), image.size(), &options, &made->raw);
  if (status == Status::Ok) module = made.release();
  return status;
}

}  // namespace

Status Kernel::enqueue(runtime::Device& device, StreamHandle stream, Packet packet) const noexcept {
  return static_cast<Device&>(device).launch_blocks(stream, *this, 1, packet);
}

Status Device::launch_blocks(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                             Packet packet) noexcept {
  return in_context([&] {
    return api_.rtLaunchKernelWithHostArgs(
        kernel.raw(), blocks, stream, nullptr, packet.bytes.data(), packet.bytes.size(),
        const_cast<Placeholder*>(packet.placeholders.data()), packet.placeholders.size());
  });
}

Status Device::load_for_good(std::string_view image, ModuleHandle& module) noexcept {
  return relaxed([&] {
    Module* made = nullptr;
    const Status status = load_binary(api_, image, {kOptionMagic, {kMagicOfAiCore}}, made);
    if (status == Status::Ok) module = reinterpret_cast<ModuleHandle>(made);
    return status;
  });
}

Status Device::load(std::string_view image, ModuleHandle& module) noexcept {
  return outside_capture([&] { return load_for_good(image, module); });
}

Status Device::load_control(std::string_view library, const char* symbol,
                            const Kernel*& kernel) noexcept {
  return outside_capture([&] {
    Module* made = nullptr;
    RawFunction raw = nullptr;
    Status status = load_binary(api_, library, {kOptionCpuMode, {kCpuLibraryFromData}}, made);
    if (status == Status::Ok) status = api_.rtRegisterCpuFunc(made->raw, symbol, symbol, &raw);
    if (status == Status::Ok) kernel = &made->kernels.emplace_back(raw);
    return status;
  });
}

Status Device::unload(ModuleHandle module) noexcept {
  if (module == nullptr) return Status::InvalidHandle;
  auto* own = reinterpret_cast<Module*>(module);
  const Status status = outside_capture([&] { return api_.rtBinaryUnLoad(own->raw); });
  if (status == Status::Ok) delete own;
  return status;
}

Status Device::find(ModuleHandle module, std::string_view symbol,
                    FunctionHandle& function) noexcept {
  if (module == nullptr) return Status::InvalidHandle;
  return relaxed([&] {
    Module& own = *reinterpret_cast<Module*>(module);
    RawFunction raw = nullptr;
    const Status status = api_.rtBinaryGetFunction(own.raw, std::string(symbol).c_str(), &raw);
    const std::lock_guard lock(own_mutex_);
    if (status == Status::Ok) function = own.kernels.emplace_back(raw).handle();
    return status;
  });
}

}  // namespace lanewise::runtime::ascend
