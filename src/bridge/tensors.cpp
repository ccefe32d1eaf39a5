#include "bridge/tensors.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty_strided_ops.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>
#include <bit>

#include "bridge/releases.hpp"

namespace lanewise::bridge {
namespace {

using c10::ScalarType;

/// Indexed by DType.
constexpr std::array kScalarTypes{
    ScalarType::Bool,          ScalarType::Char,          ScalarType::Short,
    ScalarType::Int,           ScalarType::Long,          ScalarType::Byte,
    ScalarType::UInt16,        ScalarType::UInt32,        ScalarType::UInt64,
    ScalarType::Float8_e4m3fn, ScalarType::Float8_e5m2,   ScalarType::Half,
    ScalarType::BFloat16,      ScalarType::Float,         ScalarType::Double,
    ScalarType::ComplexFloat,  ScalarType::ComplexDouble,
};
static_assert(kScalarTypes.size() == detail::kDTypes.size());

/// Indexed by ScalarType.
constexpr auto kKnownDTypes = [] {
  std::array<std::optional<DType>, static_cast<std::size_t>(ScalarType::NumOptions)> known{};
  for (std::size_t i = 0; i < kScalarTypes.size(); ++i)
    known[static_cast<std::size_t>(kScalarTypes[i])] = static_cast<DType>(i);
  return known;
}();

class PoolAllocator final : public c10::Allocator {
 public:
  explicit PoolAllocator(Pool pool) : pool_(pool) {}

  c10::DataPtr allocate(std::size_t bytes) override {
    void* buffer = bytes != 0 ? pool_.allocate(bytes) : nullptr;
    return {buffer, buffer, pool_.free, c10::DeviceType::CPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return pool_.free; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  Pool pool_;
};

PoolAllocator* pool_allocator = nullptr;  // Never destroyed, since tensors may outlive `main`.

/// The pool stands in for PyTorch's default allocator alone, and the profiler cannot see into it.
c10::Allocator* allocator() {
  c10::Allocator* chosen = c10::GetCPUAllocator();
  const bool pool = chosen == c10::GetDefaultCPUAllocator() && !c10::memoryProfilingEnabled();
  return pool ? pool_allocator : chosen;
}

c10::Device device_of(Place place) {
  return {place.target == Target::Cuda ? c10::kCUDA : c10::kPrivateUse1,
          static_cast<c10::DeviceIndex>(place.index)};
}

}  // namespace

void* current_stream(Place place) {
  const c10::Device device = device_of(place);
  if (!device.is_cuda()) return current_npu_stream(device);
  return cuda_handle_of(c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStream(device));
}

std::optional<DType> find_dtype(ScalarType type) {
  return kKnownDTypes[static_cast<std::size_t>(type)];
}

ScalarType to_scalar_type(DType dtype) {
  return kScalarTypes[static_cast<std::size_t>(dtype)];
}

DType default_dtype() {
  return find_dtype(c10::get_default_dtype_as_scalartype()).value();
}

void lend_pool(Pool pool) {
  pool_allocator = new PoolAllocator(pool);
}

c10::DimVector in_elements(std::span<const std::int64_t> strides, DType dtype) {
  const int shift = std::countr_zero(static_cast<unsigned>(itemsize(dtype)));
  c10::DimVector steps;
  for (const std::int64_t stride : strides) steps.push_back(stride >> shift);
  return steps;
}

at::Tensor new_tensor(DType dtype, std::span<const std::int64_t> shape,
                      std::span<const std::int64_t> strides, Place place) {
  if (!place.is_host()) {
    // The device's own kernel knows its allocator, which may be a user's or that of a capture.
    return at::_ops::empty_strided::redispatch(
        c10::DispatchKeySet(place.target == Target::Cuda ? c10::DispatchKey::CUDA
                                                         : c10::DispatchKey::PrivateUse1),
        c10::fromIntArrayRefKnownNonNegative({shape.data(), shape.size()}),
        c10::fromIntArrayRefKnownNonNegative(in_elements(strides, dtype)), to_scalar_type(dtype),
        c10::kStrided, device_of(place), std::nullopt);
  }
  return at::detail::empty_strided_generic(
      {shape.data(), shape.size()}, in_elements(strides, dtype), allocator(),
      c10::DispatchKeySet(c10::DispatchKey::CPU), to_scalar_type(dtype));
}

}  // namespace lanewise::bridge
