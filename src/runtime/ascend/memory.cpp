#include <memory>

#include "runtime/ascend/device.hpp"

namespace lanewise::runtime::ascend {

Status Device::new_memory(std::size_t bytes, void*& memory) {
  void* made = nullptr;
  Status status = api_.rtMalloc(&made, bytes, kHugePagesFirst);
  if (status != Status::Ok) return status;
  status = api_.rtMemset(made, bytes, 0, bytes);
  status == Status::Ok ? void(memory = made) : void(api_.rtFree.function(made));
  return status;
}

// ACL maps only whole pages, and aligns what it allocates to less.
Status Device::new_shared(std::size_t bytes, void*& memory, void*& mapped) {
  void* block = nullptr;
  std::size_t room = bytes + kPage;
  Status status = api_.rtMallocHost(&block, room);
  if (status == Status::Ok)
    status = api_.rtHostRegister(std::align(kPage, bytes, block, room), bytes, kMapped, &mapped);
  if (status == Status::Ok) memory = block;
  return status;
}

Status Device::copy(StreamHandle stream, void* to, const void* from, std::size_t bytes) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  return relaxed([&] { return api_.rtMemcpyAsync(to, bytes, from, bytes, kByAddress, stream); });
}

Status Device::write(void* to, const void* from, std::size_t bytes) noexcept {
  return relaxed([&] { return api_.rtMemcpy(to, bytes, from, bytes, kHostToDevice); });
}

Status Device::make_patterns() {
  void* memory = nullptr;
  if (const Status status = new_memory(2 * kPatternBytes, memory); status != Status::Ok)
    return status;
  patterns_ = static_cast<std::byte*>(memory);
  return api_.rtMemset(patterns_ + kPatternBytes, kPatternBytes, 0xff, kPatternBytes);
}

// On A2 and A3, each aclrtMemsetAsync allocates 64 MB on the host, so a submit's fills are copies.
// ACL asks that both ends of a copy be multiples of 64.
Status Device::fill(StreamHandle stream, Region region, std::uint8_t value) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  auto* memory = reinterpret_cast<void*>(region.address);  // NOLINT(performance-no-int-to-ptr)
  const bool has_pattern =
      (value == 0 || value == 0xff) && region.bytes <= kPatternBytes && region.address % 64 == 0;
  return in_context([&] {
    if (!has_pattern) return api_.rtMemsetAsync(memory, region.bytes, value, region.bytes, stream);
    return api_.rtMemcpyAsync(memory, region.bytes, patterns_ + (value == 0 ? 0 : kPatternBytes),
                              region.bytes, kWithinDevice, stream);
  });
}

}  // namespace lanewise::runtime::ascend
