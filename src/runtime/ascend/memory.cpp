#include <bit>
#include <cstring>
#include <memory>

#include "runtime/ascend/device.hpp"

namespace lanewise::runtime::ascend {

Status Device::allocate_shared(std::size_t bytes, void*& memory) {
  // ACL maps only whole pages, and aligns what it allocates to less.
  constexpr std::size_t kPage = 4096;
  const std::size_t size = std::bit_ceil(std::max(bytes, kPage));
  const std::lock_guard lock(own_mutex_);
  if (const auto spare = spare_shared_.extract(size)) {
    memory = spare.mapped();
  } else {
    void* block = nullptr;
    void* mapped = nullptr;
    std::size_t room = size + kPage;
    Status status = api_.rtMallocHost(&block, room);
    if (status == Status::Ok)
      status = api_.rtHostRegister(std::align(kPage, size, block, room), size, kMapped, &mapped);
    if (status != Status::Ok) return status;
    mappings_[static_cast<char*>(block)] = {static_cast<char*>(mapped), size};
    memory = block;
  }
  std::memset(memory, 0, size);
  return Status::Ok;
}

// ACL itself allows both under capture, and says nothing.
Status Device::allocate(std::size_t bytes, MemoryKind kind, void*& memory) noexcept {
  return outside_capture([&] {
    if (kind == MemoryKind::Shared) return allocate_shared(bytes, memory);
    const std::size_t size = std::max<std::size_t>(bytes, 1);
    void* made = nullptr;
    Status status = api_.rtMalloc(&made, size, kHugePagesFirst);
    if (status != Status::Ok) return status;
    status = api_.rtMemset(made, size, 0, size);
    status == Status::Ok ? void(memory = made) : void(api_.rtFree.function(made));
    return status;
  });
}

Status Device::free(void* memory) noexcept {
  return outside_capture([&] {
    const std::lock_guard lock(own_mutex_);
    const auto shared = mappings_.find(static_cast<char*>(memory));
    if (shared == mappings_.end()) return api_.rtFree(memory);
    spare_shared_.emplace(shared->second.bytes, memory);
    return Status::Ok;
  });
}

void* Device::on_device(void* shared) noexcept {
  if (shared == nullptr) return nullptr;
  const std::lock_guard lock(own_mutex_);
  const auto& [start, mapping] = *std::prev(mappings_.upper_bound(static_cast<char*>(shared)));
  return mapping.on_device + (static_cast<char*>(shared) - start);
}

Status Device::copy(StreamHandle stream, void* to, const void* from, std::size_t bytes) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  return relaxed([&] { return api_.rtMemcpyAsync(to, bytes, from, bytes, kByAddress, stream); });
}

Status Device::write(void* to, const void* from, std::size_t bytes) noexcept {
  return relaxed([&] { return api_.rtMemcpy(to, bytes, from, bytes, kHostToDevice); });
}

Status Device::fill(StreamHandle stream, Region region, std::uint8_t value) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  auto* memory = reinterpret_cast<void*>(region.address);  // NOLINT(performance-no-int-to-ptr)
  return in_context(
      [&] { return api_.rtMemsetAsync(memory, region.bytes, value, region.bytes, stream); });
}

}  // namespace lanewise::runtime::ascend
