#include "runtime/cpu/buffer_pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <new>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::runtime::cpu {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

/// Stands just before each buffer.
struct alignas(64) Header {
  std::size_t capacity;
  /// The mapping that holds the buffer, or for a small one, its block of the heap.
  void* mapping;
  /// 0 for a small one.
  std::size_t mapped_bytes = 0;
  /// Links the idle buffers, the most recently freed first.
  Header* next = nullptr;
};

struct Idle {
  Header* first = nullptr;
  std::size_t bytes = 0;
  std::size_t limit = 0;
};
constinit Idle idle;  // Guarded by Lock::Buffers.

std::size_t align_up(std::size_t value, std::size_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/// Eight sizes to each doubling, so that outputs of nearly one size share buffers.
std::size_t size_class(std::size_t bytes) {
  return align_up(bytes, std::bit_floor(bytes) / 8);
}

std::size_t read_limit() {
  const auto set =
      environment_integer("LANEWISE_POOL_BYTES", 0, std::numeric_limits<std::int64_t>::max());
  return static_cast<std::size_t>(
      set.value_or(std::min(std::int64_t{1} << 30, machine().memory_bytes / 8)));
}

Header* take_idle(std::size_t capacity) {
  static constinit PerProcess<std::size_t> limits;
  const std::size_t limit = limits.get(read_limit);
  const std::lock_guard lock(mutex(Lock::Buffers));
  idle.limit = limit;
  for (Header** link = &idle.first; *link != nullptr; link = &(*link)->next) {
    Header* header = *link;
    if (header->capacity != capacity) continue;
    *link = header->next;
    idle.bytes -= capacity;
    return header;
  }
  return nullptr;
}

/// Unlinks and returns the oldest buffers, so that no more than `limit` bytes stay idle.
Header* trim_idle(std::size_t limit) {
  if (idle.bytes <= limit) return nullptr;
  Header** link = &idle.first;
  for (idle.bytes = 0; idle.bytes + (*link)->capacity <= limit; link = &(*link)->next) {
    idle.bytes += (*link)->capacity;
  }
  return std::exchange(*link, nullptr);
}

void unmap_all(Header* header) {
  while (header != nullptr) {
    const Header copy = *header;
    munmap(copy.mapping, copy.mapped_bytes);
    header = copy.next;
  }
}

Header* map_buffer(std::size_t capacity) {
  // The header lies in a small page of its own, before the first huge one.
  const std::size_t alignment =
      capacity >= kHugePage ? kHugePage : static_cast<std::size_t>(getpagesize());
  const std::size_t size = capacity + alignment;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto start = reinterpret_cast<std::uintptr_t>(mapping);
  char* data = static_cast<char*>(mapping) + (align_up(start + 1, alignment) - start);
  // A huge page is resident as a whole, so the last part of the buffer stays in small ones.
  if (capacity >= kHugePage) madvise(data, capacity / kHugePage * kHugePage, MADV_HUGEPAGE);
  return new (data - sizeof(Header)) Header{capacity, mapping, size};
}

[[noreturn]] void refuse_size(std::size_t bytes) {
  refuse(ErrorKind::Memory, "{} bytes are too many to allocate", bytes);
}

Header* allocate(std::size_t bytes) {
  if (bytes < kLeastPooledBytes) {
    const std::size_t capacity = align_up(bytes, sizeof(Header));
    // `aligned_alloc` passes by the thread's cache of blocks, and takes several times as long.
    char* block = static_cast<char*>(std::malloc(alignof(Header) + sizeof(Header) + capacity));
    if (block == nullptr) return nullptr;
    const auto start = reinterpret_cast<std::uintptr_t>(block);
    return new (block + (align_up(start, alignof(Header)) - start)) Header{capacity, block};
  }
  check_buffer_size(bytes);
  const std::size_t capacity = size_class(bytes);
  if (Header* header = take_idle(capacity)) return header;
  if (Header* header = map_buffer(capacity)) return header;
  empty_buffer_pool();
  return map_buffer(capacity);
}

}  // namespace

void check_buffer_size(std::size_t bytes) {
  // The system may promise more than it has, and end the process when that is written.
  const auto most = static_cast<std::size_t>(machine().memory_bytes + machine().swap_bytes);
  if (bytes > most) refuse_size(bytes);
}

void* allocate_buffer(std::size_t bytes) {
  Header* header = allocate(bytes);
  if (header == nullptr) refuse_size(bytes);
  return header + 1;
}

void free_buffer(void* buffer) noexcept {
  if (buffer == nullptr) return;
  Header* header = static_cast<Header*>(buffer) - 1;
  if (header->mapped_bytes == 0) return std::free(header->mapping);
  header->next = nullptr;
  {
    const std::lock_guard lock(mutex(Lock::Buffers));
    if (header->capacity <= idle.limit) {
      header->next = std::exchange(idle.first, header);
      idle.bytes += header->capacity;
      header = trim_idle(idle.limit);
    }
  }
  unmap_all(header);
}

std::size_t buffer_capacity(const void* buffer) {
  return (static_cast<const Header*>(buffer) - 1)->capacity;
}

void empty_buffer_pool() {
  std::unique_lock lock(mutex(Lock::Buffers));
  Header* all = trim_idle(0);
  lock.unlock();
  unmap_all(all);
}

std::size_t idle_buffer_bytes() {
  const std::lock_guard lock(mutex(Lock::Buffers));
  return idle.bytes;
}

}  // namespace lanewise::runtime::cpu
