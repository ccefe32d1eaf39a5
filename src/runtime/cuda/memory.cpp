#include <bit>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {
namespace {

constexpr std::size_t kShareOfMemoryKept = 16;

Address address_of(const void* memory) {
  return reinterpret_cast<std::uintptr_t>(memory);
}

}  // namespace

// The pool is Lanewise's own, since the default pool's settings belong to the application. Without
// a threshold, every synchronisation in the process would give its spare memory back to the system.
Status Device::make_pool(int device) {
  std::size_t total = 0;
  const PoolProperties properties{.kind = kPinned, .location = kOnDevice, .device = device};
  Status status = api_.DeviceTotalMem(&total, device);
  if (status == Status::Ok) status = api_.MemPoolCreate(&pool_, &properties);
  std::uint64_t kept = total / kShareOfMemoryKept;
  return status == Status::Ok ? api_.MemPoolSetAttribute(pool_, kReleaseThreshold, &kept) : status;
}

void Device::release_spare_memory() noexcept {
  if (pool_ == nullptr) return;
  // Only memory whose free the host has seen to be over can be given back.
  outside_capture([&] {
    const Status status = api_.StreamSynchronize(service_);
    return status == Status::Ok ? api_.MemPoolTrimTo(pool_, 0) : status;
  });
}

// Where it can, it allocates in a stream's order, since a plain free waits for every stream.
Status Device::new_scratch(std::size_t bytes, void*& memory) {
  Address address = 0;
  Status status = pool_ != nullptr ? api_.MemAllocFromPoolAsync(&address, bytes, pool_, service_)
                                   : api_.MemAlloc(&address, bytes);
  if (status != Status::Ok) return status;
  auto* made = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  // Other streams may use it once this one has passed the allocation, which it mostly has by now.
  if (pool_ != nullptr) status = api_.StreamQuery(service_);
  if (status == Status::NotReady) status = api_.StreamSynchronize(service_);
  status == Status::Ok ? void(memory = made) : void(drop_memory(made));
  return status;
}

// Under capture, an allocation on the stream would become a node, and a graph with such a node can
// be neither cloned nor instantiated twice.
Status Device::with_scratch(StreamHandle stream, std::size_t bytes,
                            FunctionRef<Status(void*)> queue) noexcept {
  struct Scratch final : Resource {
    explicit Scratch(Device& owner) : device(owner) {}
    ~Scratch() override {
      if (memory != nullptr) device.relaxed([&] { return device.drop_memory(memory); });
    }
    Device& device;
    void* memory = nullptr;
  };
  return relaxed([&] {
    CaptureId capture = kNoCapture;
    Status status = capture_of(stream, capture);
    if (status != Status::Ok) return status;
    if (capture == kNoCapture && pool_ != nullptr) {
      Address address = 0;
      status = api_.MemAllocFromPoolAsync(&address, bytes, pool_, stream);
      if (status != Status::Ok) return status;
      status = queue(reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr)
      const Status freed = api_.MemFreeAsync(address, stream);
      return status != Status::Ok ? status : freed;
    }
    auto scratch = std::make_unique<Scratch>(*this);
    status = new_scratch(bytes, scratch->memory);
    if (status != Status::Ok) return status;
    status = queue(scratch->memory);
    // If the stream cannot keep it, nothing will tell when its use is over, so it is never freed.
    const Status kept = retain(stream, *scratch.release());
    return status != Status::Ok ? status : kept;
  });
}

Status Device::new_memory(std::size_t bytes, void*& memory) {
  void* made = nullptr;
  Status status = new_scratch(bytes, made);
  if (status != Status::Ok) return status;
  status = api_.MemsetD8Async(address_of(made), 0, bytes, service_);
  if (status == Status::Ok) status = api_.StreamSynchronize(service_);
  status == Status::Ok ? void(memory = made) : void(drop_memory(made));
  return status;
}

Status Device::drop_memory(void* memory) {
  return pool_ != nullptr ? api_.MemFreeAsync(address_of(memory), service_)
                          : api_.MemFree(address_of(memory));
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
