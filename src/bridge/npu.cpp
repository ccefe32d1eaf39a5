#include "bridge/npu.hpp"

#include <c10/core/DeviceGuard.h>
#include <pybind11/pybind11.h>

#include <atomic>

#include "bridge/loaded.hpp"
#include "lanewise/error.hpp"

namespace lanewise::bridge {
namespace {

/// Public functions that each release of torch_npu exports.
struct NpuLibrary {
  static constexpr const char* kName = "libtorch_npu.so";

  bool is_whole() const { return format_of != nullptr && handle_of != nullptr; }

  /// at_npu::native::get_npu_format.
  std::int64_t (*format_of)(const at::Tensor&) = find_loaded<std::int64_t(const at::Tensor&)>(
      kName, "_ZN6at_npu6native14get_npu_formatERKN2at6TensorE");
  /// c10_npu::NPUStream::stream(). An NPUStream holds a c10::Stream and nothing else.
  void* (*handle_of)(const c10::Stream*) =
      find_loaded<void*(const c10::Stream*)>(kName, "_ZNK7c10_npu9NPUStream6streamEv");
};

/// For a caller who has met an NPU, so that torch_npu is loaded.
const NpuLibrary& npu_library() {
  static const NpuLibrary library;
  return library;
}

/// The package checks the release as it loads the bridge, but torch_npu may be imported later.
void check_npu_release() {
  static constinit bool is_checked = false;  // Under the GIL.
  if (is_checked) return;
  const pybind11::str refusal =
      pybind11::module_::import("lanewise._torch.releases").attr("npu_refusal")();
  if (pybind11::len(refusal) != 0)
    throw Error(ErrorKind::Runtime, "is on an NPU, and " + std::string(refusal));
  is_checked = true;
}

/// In these the strides say where each element is.
bool is_plain_format(std::int64_t format) {
  enum : std::uint8_t { Nchw = 0, Nhwc = 1, Nd = 2, Ncdhw = 30 };
  return format == Nchw || format == Nhwc || format == Nd || format == Ncdhw;
}

std::string name_format(std::int64_t format) {
  switch (format) {
    case 3: return "NC1HWC0";
    case 4: return "FRACTAL_Z";
    case 29: return "FRACTAL_NZ";
    case 32: return "NDC1HWC0";
    case 33: return "FRACTAL_Z_3D";
    default: return std::to_string(format);
  }
}

}  // namespace

bool has_npu() {
  // The back end is named just once.
  static constinit std::atomic<bool> is_named = false;
  if (is_named.load(std::memory_order_relaxed)) return true;
  if (c10::get_privateuse1_backend() != "npu") return false;
  is_named.store(true, std::memory_order_relaxed);
  return true;
}

void* current_npu_stream(c10::Device device) {
  const auto& backend = *c10::impl::getDeviceGuardImpl(device.type());
  // The task queue that is drained is that of the current device.
  c10::OptionalDeviceGuard guard;
  if (backend.getDevice() != device) guard.reset_device(device);
  const c10::Stream stream = backend.getStream(device);
  void* handle = npu_library().is_whole() ? npu_library().handle_of(&stream) : nullptr;
  // Null would be ACL's default stream, which is never one of torch_npu's.
  if (handle == nullptr)
    throw Error(ErrorKind::Runtime, "torch_npu cannot drain its task queue; its log says why");
  return handle;
}

NpuObstacle obstacle_of(const at::Tensor& tensor) {
  const NpuLibrary& library = npu_library();
  if (!library.is_whole()) return NpuObstacle::UnknownLibrary;
  return is_plain_format(library.format_of(tensor)) ? NpuObstacle::None
                                                    : NpuObstacle::PrivateFormat;
}

void check_npu_tensor(const at::Tensor& tensor) {
  check_npu_release();
  switch (obstacle_of(tensor)) {
    case NpuObstacle::None: return;
    case NpuObstacle::UnknownLibrary:
      throw Error(ErrorKind::Runtime,
                  "is on an NPU, but no libtorch_npu.so is loaded that has NPUStream::stream and "
                  "get_npu_format; install a release of torch_npu");
    case NpuObstacle::PrivateFormat:
      throw Error(ErrorKind::Type,
                  c10::str("has the private format ", name_format(npu_library().format_of(tensor)),
                           "; pass torch_npu.npu_format_cast(tensor, 2), which is the format ND"));
  }
}

}  // namespace lanewise::bridge
