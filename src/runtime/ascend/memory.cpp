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

Status Device::fill(StreamHandle stream, Region region, std::uint8_t value) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  auto* memory = reinterpret_cast<void*>(region.address);  // NOLINT(performance-no-int-to-ptr)
  return in_context(
      [&] { return api_.rtMemsetAsync(memory, region.bytes, value, region.bytes, stream); });
}

}  // namespace lanewise::runtime::ascend
