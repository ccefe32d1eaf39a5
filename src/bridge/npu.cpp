#include "bridge/npu.hpp"

#include <dlfcn.h>

#include <atomic>

#include "bridge/tensors.hpp"
#include "lanewise/error.hpp"

namespace lanewise::bridge {
namespace {

using FormatOf = std::int64_t(const at::Tensor& tensor);

/// Null if torch_npu lacks that, or cannot give out a stream in the order of its task queue.
FormatOf* connect_npu(Place place) {
  try {
    current_stream(place);
  } catch (const c10::Error& error) {
    // PyTorch's own words, for a device guard that leaves the method out.
    if (error.msg().find("support getting stream native handle") == std::string::npos) throw;
    return nullptr;
  }
  void* library = dlopen("libtorch_npu.so", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<FormatOf*>(dlsym(library != nullptr ? library : RTLD_DEFAULT,
                                           "_ZN6at_npu6native14get_npu_formatERKN2at6TensorE"));
}

/// No lock is held meanwhile, since torch_npu may take the GIL. Racing threads find the same.
FormatOf* find_format_of(const at::Tensor& tensor) {
  static constinit std::atomic<FormatOf*> found = nullptr;
  static constinit std::atomic<bool> is_known = false;
  if (!is_known) {
    found = connect_npu(place_of(tensor));
    is_known = true;
  }
  return found;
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

NpuObstacle obstacle_of(const at::Tensor& tensor) {
  FormatOf* format_of = find_format_of(tensor);
  if (format_of == nullptr) return NpuObstacle::OldRelease;
  return is_plain_format(format_of(tensor)) ? NpuObstacle::None : NpuObstacle::PrivateFormat;
}

void check_npu_tensor(const at::Tensor& tensor) {
  switch (obstacle_of(tensor)) {
    case NpuObstacle::None: return;
    case NpuObstacle::OldRelease:
      throw Error(ErrorKind::Runtime,
                  "is of a torch_npu that cannot order a launch after its own task queue; install "
                  "torch_npu 2.13 or later");
    case NpuObstacle::PrivateFormat:
      throw Error(ErrorKind::Type,
                  c10::str("has the private format ", name_format(find_format_of(tensor)(tensor)),
                           "; pass torch_npu.npu_format_cast(tensor, 2), which is the format ND"));
  }
}

}  // namespace lanewise::bridge
