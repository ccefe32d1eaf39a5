#pragma once

#include <cstddef>
#include <memory>

namespace lanewise::runtime::cpu {

// Memory for outputs. Faulting in fresh pages costs several times more than the arithmetic that
// fills them, so large buffers are backed by huge pages and kept for reuse when they are freed.
// What is kept is bounded by LANEWISE_POOL_BYTES, or else by the lesser of 1 GiB and an eighth of
// the machine's memory. The buffer that has been idle longest goes first.

/// Below this size the framework's own allocator is as good.
inline constexpr std::size_t kLeastPooledBytes = std::size_t{256} << 10U;

/// Refuses a size that the machine cannot hold.
void check_buffer_size(std::size_t bytes);
/// Any other size is served, aligned to 64 bytes.
void* allocate_buffer(std::size_t bytes);
/// Takes null. May be called from any thread.
void free_buffer(void* buffer) noexcept;
/// At least the size that was asked for.
std::size_t buffer_capacity(const void* buffer);

void empty_buffer_pool();
std::size_t idle_buffer_bytes();

struct FreeBuffer {
  void operator()(char* buffer) const noexcept { free_buffer(buffer); }
};
using Buffer = std::unique_ptr<char, FreeBuffer>;

inline Buffer make_buffer(std::size_t bytes) {
  return Buffer(static_cast<char*>(allocate_buffer(bytes)));
}

}  // namespace lanewise::runtime::cpu
