#pragma once

#include <ATen/core/Tensor.h>

// What torch_npu's tensors need beyond PyTorch's own device interface.
namespace lanewise::bridge {

/// Whether PyTorch's PrivateUse1 back end is torch_npu's. It does not start a device.
bool has_npu();

/// ACL's handle of the current stream, once all that the host had queued is on that stream.
void* current_npu_stream(c10::Device device);

/// Why a kernel cannot be given a tensor of torch_npu's.
enum class NpuObstacle : std::uint8_t { None, UnknownLibrary, PrivateFormat };

NpuObstacle obstacle_of(const at::Tensor& tensor);
/// Throws an Error, whose message continues the argument's name, if there is an obstacle or
/// the release is not served. It needs the GIL.
void check_npu_tensor(const at::Tensor& tensor);

}  // namespace lanewise::bridge
