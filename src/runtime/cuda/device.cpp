#include "runtime/cuda/device.hpp"

#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/place.hpp"
#include "runtime/handles.hpp"

namespace lanewise::runtime::cuda {

Device& Device::open(int index) {
  static constinit std::array<PerProcess<Device*>, kMostDevices> devices;
  const auto make = [index] {
    int count = 0;
    check(api().DeviceGetCount(&count), "counting GPUs");
    if (index >= count) {
      refuse(ErrorKind::Value,
             "there is no device 'cuda:{}' (CUDA_ERROR_INVALID_DEVICE); this process sees {} GPU{}",
             index, count, count == 1 ? "" : "s");
    }
    return new Device(index);
  };
  return *devices.at(static_cast<std::size_t>(index)).get(make);
}

int Device::current_index() {
  RawContext context = nullptr;
  int index = 0;
  check(api().CtxGetCurrent(&context), "asking for the current GPU");
  if (context != nullptr) check(api().CtxGetDevice(&index), "asking for the current GPU");
  return index;
}

Device::Device(int index) : api_(api()) {
  const std::string action = fmt::format("opening cuda:{}", index);
  int device = 0;
  check(api_.DeviceGet(&device, index), action);
  const auto attribute = [&](int which) {
    int value = 0;
    check(api_.DeviceGetAttribute(&value, which, device), action);
    return value;
  };
  architecture_ = 10 * attribute(kMajor) + attribute(kMinor);
  // A multiprocessor issues four warps at each tick. Memory moves data on both edges of its clock,
  // and a copy reaches about nine tenths of that.
  const double issued = 128.0 * attribute(kMultiprocessors) * attribute(kClock);
  const double moved = 0.9 * 2 * attribute(kMemoryClock) * attribute(kBusBits) / 8;
  if (issued > 0 && moved > 0) balance_.instructions_per_byte = issued / moved;
  balance_.float64_cost = attribute(kFloat64Ratio);
  std::array<char, 256> model{};
  check(api_.DeviceGetName(model.data(), int{model.size() - 1}, device), action);
  model_ = model.data();
  check(api_.DevicePrimaryCtxRetain(&context_, device), action);
  check(relaxed([&] { return api_.StreamCreate(&service_, kNonBlocking); }), action);
  if (attribute(kHasMemoryPools) != 0) check(relaxed([&] { return make_pool(device); }), action);
  start_polling();
}

StreamHandle Device::default_stream() const noexcept {
  return reinterpret_cast<StreamHandle>(kLegacyStream);  // NOLINT(performance-no-int-to-ptr)
}

Status Device::call(StreamHandle stream, HostFunction* function, void* argument) noexcept {
  if (stream == nullptr || function == nullptr) return Status::InvalidHandle;
  return in_context([&] { return api_.LaunchHostFunc(stream, function, argument); });
}

Status Device::enter(void*& previous) noexcept {
  RawContext current = nullptr;
  const Status status = api_.CtxGetCurrent(&current);
  if (status != Status::Ok || current == context_) return status;
  previous = context_;
  return api_.CtxPushCurrent(context_);
}

void Device::leave(void* /*previous*/) noexcept {
  RawContext popped = nullptr;
  api_.CtxPopCurrent.function(&popped);
}

}  // namespace lanewise::runtime::cuda
