#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <span>

#include "bridge/bridge.hpp"
#include "bridge/npu.hpp"

// Between PyTorch's tensors and Lanewise's operands, for a direct call and for a takeover alike.
namespace lanewise::bridge {

std::optional<DType> find_dtype(c10::ScalarType type);
c10::ScalarType to_scalar_type(DType dtype);
/// PyTorch's default dtype.
DType default_dtype();

/// Whether it is just strided memory, on the CPU, a GPU or an NPU. The last may yet have an
/// NpuObstacle.
inline bool has_plain_keys(const at::Tensor& tensor) {
  using c10::DispatchKey;
  constexpr c10::DispatchKeySet kPlainKeys{DispatchKey::CPU,         DispatchKey::ADInplaceOrView,
                                           DispatchKey::AutogradCPU, DispatchKey::AutocastCPU,
                                           DispatchKey::CUDA,        DispatchKey::AutogradCUDA,
                                           DispatchKey::AutocastCUDA};
  constexpr c10::DispatchKeySet kNpuKeys{DispatchKey::PrivateUse1, DispatchKey::ADInplaceOrView,
                                         DispatchKey::AutogradPrivateUse1,
                                         DispatchKey::AutocastPrivateUse1};
  const c10::DispatchKeySet keys = tensor.key_set();
  return (keys | kPlainKeys) == kPlainKeys || ((keys | kNpuKeys) == kNpuKeys && has_npu());
}

/// For a tensor with plain keys.
inline Place place_of(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return {};
  return {tensor.is_cuda() ? Target::Cuda : Target::Ascend,
          static_cast<std::uint8_t>(tensor.get_device())};
}

/// PyTorch's current stream there, for this thread. Null is the default one. On an NPU, what the
/// host had queued is on it once this returns, so a handle that is kept would overtake later ops.
void* current_stream(Place place);

inline bool storage_was_freed(const at::Tensor& tensor) {
  return tensor.numel() != 0 && tensor.storage().nbytes() == 0;
}

/// Only an output asks for the mutable pointer, which ends copy-on-write sharing.
inline Operand to_operand(const at::Tensor& tensor, DType dtype, bool is_output) {
  const void* data = is_output ? tensor.mutable_data_ptr() : tensor.const_data_ptr();
  const c10::IntArrayRef shape = tensor.sizes();
  return Operand::array(data, dtype, {shape.data(), shape.size()}, tensor.strides().data(),
                        itemsize(dtype), true, place_of(tensor));
}

/// Called once, before any tensor is made.
void lend_pool(Pool pool);
/// `strides` are in bytes.
at::Tensor new_tensor(DType dtype, std::span<const std::int64_t> shape,
                      std::span<const std::int64_t> strides, Place place);
c10::DimVector in_elements(std::span<const std::int64_t> strides, DType dtype);

}  // namespace lanewise::bridge
