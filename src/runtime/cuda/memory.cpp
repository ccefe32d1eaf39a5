#include <bit>
#include <cstring>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {
namespace {

Address address_of(const void* memory) {
  return reinterpret_cast<std::uintptr_t>(memory);
}

}  // namespace

Status Device::allocate_shared(std::size_t bytes, void*& memory) {
  const std::size_t size = std::bit_ceil(std::max<std::size_t>(bytes, 4096));
  std::unique_lock lock(own_mutex_);
  if (const auto spare = spare_shared_.extract(size)) {
    memory = spare.mapped();
  } else {
    lock.unlock();
    const Status status = api_.MemHostAlloc(&memory, size, kPortable | kMappedToDevice);
    if (status != Status::Ok) return status;
    lock.lock();
    shared_sizes_[memory] = size;
  }
  std::memset(memory, 0, size);
  return Status::Ok;
}

// Where it can, it allocates in a stream's order, since a plain free waits for every stream.
Status Device::allocate(std::size_t bytes, MemoryKind kind, void*& memory) noexcept {
  return outside_capture([&] {
    if (kind == MemoryKind::Shared) return allocate_shared(bytes, memory);
    const std::size_t size = std::max<std::size_t>(bytes, 1);
    Address address = 0;
    Status status =
        has_pools_ ? api_.MemAllocAsync(&address, size, service_) : api_.MemAlloc(&address, size);
    if (status != Status::Ok) return status;
    auto* made = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    status = api_.MemsetD8Async(address, 0, size, service_);
    if (status == Status::Ok) status = api_.StreamSynchronize(service_);
    status == Status::Ok ? void(memory = made) : void(free(made));
    return status;
  });
}

Status Device::free(void* memory) noexcept {
  return outside_capture([&] {
    std::unique_lock lock(own_mutex_);
    if (const auto shared = shared_sizes_.find(memory); shared != shared_sizes_.end()) {
      spare_shared_.emplace(shared->second, memory);
      return Status::Ok;
    }
    lock.unlock();
    if (!has_pools_) return api_.MemFree(address_of(memory));
    const Status status = api_.MemFreeAsync(address_of(memory), service_);
    // The pool gives memory back only at a synchronisation.
    if (status == Status::Ok) api_.StreamSynchronize.function(service_);
    return status;
  });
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
