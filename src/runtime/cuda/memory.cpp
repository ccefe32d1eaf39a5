#include <bit>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {
namespace {

Address address_of(const void* memory) {
  return reinterpret_cast<std::uintptr_t>(memory);
}

}  // namespace

// Where it can, it allocates in a stream's order, since a plain free waits for every stream.
Status Device::new_memory(std::size_t bytes, void*& memory) {
  Address address = 0;
  Status status =
      has_pools_ ? api_.MemAllocAsync(&address, bytes, service_) : api_.MemAlloc(&address, bytes);
  if (status != Status::Ok) return status;
  auto* made = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  status = api_.MemsetD8Async(address, 0, bytes, service_);
  if (status == Status::Ok) status = api_.StreamSynchronize(service_);
  status == Status::Ok ? void(memory = made) : void(drop_memory(made));
  return status;
}

Status Device::drop_memory(void* memory) {
  if (!has_pools_) return api_.MemFree(address_of(memory));
  const Status status = api_.MemFreeAsync(address_of(memory), service_);
  // The pool gives memory back only at a synchronisation.
  if (status == Status::Ok) api_.StreamSynchronize.function(service_);
  return status;
}

Status Device::new_shared(std::size_t bytes, void*& memory, void*& mapped) {
  const Status status = api_.MemHostAlloc(&memory, bytes, kPortable | kMappedToDevice);
  mapped = memory;
  return status;
}

Status Device::copy(StreamHandle stream, void* to, const void* from, std::size_t bytes) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  return relaxed([&] { return api_.MemcpyAsync(address_of(to), address_of(from), bytes, stream); });
}

Status Device::fill(StreamHandle stream, Region region, std::uint8_t value) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  return in_context(
      [&] { return api_.MemsetD8Async(region.address, value, region.bytes, stream); });
}

Status Device::encode(const TiledArray& array, void* data, TensorMap& map) noexcept {
  constexpr std::array kTypes{kMapOf1, kMapOf2, kMapOf4, kMapOf8};
  const int type = kTypes[std::bit_width(static_cast<unsigned>(array.itemsize)) - 1];
  const std::array<std::uint32_t, 5> box{array.side, array.side, 1, 1, 1};
  constexpr std::array<std::uint32_t, 5> kEveryElement{1, 1, 1, 1, 1};
  return in_context([&] {
    return api_.TensorMapEncodeTiled(&map, type, box.size(), data, array.sizes.data(),
                                     array.strides.data(), box.data(), kEveryElement.data(),
                                     kNoInterleave, kNoSwizzle, kPromote128, kFillZeros);
  });
}

}  // namespace lanewise::runtime::cuda
