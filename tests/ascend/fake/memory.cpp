// Memory. Like ACL, it allocates and frees under capture with no complaint, and a free does not
// wait.

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "acl.hpp"

namespace fake_acl {
namespace {

class Ranges {
 public:
  void add(const void* start, std::size_t bytes) {
    const Guard guard(mutex_);
    sizes_[reinterpret_cast<std::uintptr_t>(start)] = bytes;
  }
  bool remove(const void* start) {
    const Guard guard(mutex_);
    return sizes_.erase(reinterpret_cast<std::uintptr_t>(start)) != 0;
  }
  bool holds(const void* start, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    const Guard guard(mutex_);
    const auto next = sizes_.upper_bound(address);
    if (next == sizes_.begin()) return false;
    const auto [first, size] = *std::prev(next);
    return bytes <= size && address - first <= size - bytes;
  }

 private:
  std::mutex mutex_;
  std::map<std::uintptr_t, std::size_t> sizes_;
};

Ranges& allocated = *new Ranges;
Ranges& pinned = *new Ranges;
Ranges& registered = *new Ranges;

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kPage = 4096;
constexpr std::size_t kCapacity = std::size_t{1} << 32U;
constexpr int kGarbage = 0xcd;

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  if (bytes > kCapacity || posix_memalign(&memory, kAlignment, bytes) != 0) return nullptr;
  allocated.add(memory, bytes);
  return std::memset(memory, kGarbage, bytes);
}

bool deallocate(void* memory) {
  const bool known = allocated.remove(memory);
  if (known) std::free(memory);
  return known;
}

bool is_known(const void* start, std::size_t bytes) {
  return is_on_device(start, bytes) || pinned.holds(start, bytes);
}

Code check_copy(const void* to, std::size_t room, const void* from, std::size_t bytes, int kind) {
  enum : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kByAddress };
  const bool writes = is_on_device(to, 1);
  const bool reads = is_on_device(from, 1);
  if (bytes > room || (writes && !is_on_device(to, bytes)) || (reads && !is_on_device(from, bytes)))
    return kBadParameter;
  const int actual = (writes ? kHostToDevice : 0) + (reads ? kDeviceToHost : 0);
  return bytes == 0 || kind == kByAddress || kind == actual ? kOk : kBadParameter;
}

}  // namespace

bool is_on_device(const void* start, std::size_t bytes) {
  return allocated.holds(start, bytes) || registered.holds(start, bytes);
}

std::shared_ptr<void> copy_to_device(const void* from, std::size_t bytes) {
  return {std::memcpy(allocate(bytes), from, bytes), deallocate};
}

extern "C" {

int aclrtMalloc(void** memory, std::size_t bytes, int /*policy*/) {
  return call_in_context(__func__, [&](Guard&, Context&) {
    if (bytes == 0) return kBadParameter;
    *memory = allocate(bytes);
    return *memory != nullptr ? kOk : kOutOfMemory;
  });
}

int aclrtFree(void* memory) {
  return call_in_context(
      __func__, [&](Guard&, Context&) { return deallocate(memory) ? kOk : kBadParameter; });
}

int aclrtMallocHost(void** memory, std::size_t bytes) {
  return call_in_context(__func__, [&](Guard&, Context&) {
    if (bytes == 0) return kBadParameter;
    if (bytes > kCapacity) return kOutOfMemory;
    void* pages = mmap(nullptr, bytes + kAlignment, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return kOutOfMemory;
    *memory = std::memset(static_cast<char*>(pages) + kAlignment, kGarbage, bytes);
    pinned.add(*memory, bytes);
    return kOk;
  });
}

/// The device sees the pages at an address of its own.
int aclrtHostRegister(void* memory, std::uint64_t bytes, int type, void** on_device) {
  return call_in_context(__func__, [&](Guard&, Context&) {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(memory) % kPage == 0;
    if (type != 0 || !is_aligned || !pinned.holds(memory, bytes)) return kBadParameter;
    *on_device = mremap(memory, 0, bytes, MREMAP_MAYMOVE);
    if (*on_device == MAP_FAILED) return kOutOfMemory;
    registered.add(*on_device, bytes);
    return kOk;
  });
}

int aclrtMemset(void* memory, std::size_t room, std::int32_t value, std::size_t bytes) {
  return call_in_context(__func__, [&](Guard&, Context&) {
    if (mode_forbids()) return kModeForbids;
    if (bytes > room || !is_known(memory, bytes)) return kBadParameter;
    std::memset(memory, value, bytes);
    return kOk;
  });
}

int aclrtMemcpy(void* to, std::size_t room, const void* from, std::size_t bytes, int kind) {
  return call_in_context(__func__, [&](Guard&, Context&) {
    const Code code = mode_forbids() ? kModeForbids : check_copy(to, room, from, bytes, kind);
    if (code == kOk && bytes != 0) std::memcpy(to, from, bytes);
    return code;
  });
}

/// The real one allocates 64 MB on the host, so tests count a call of this as an allocation.
int aclrtMemsetAsync(void* memory, std::size_t room, std::int32_t value, std::size_t bytes,
                     Stream* handle) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (bytes > room || !is_known(memory, bytes)) return kBadParameter;
    return enqueue(stream, [=, &context = *stream.context] {
      if (!is_known(memory, bytes)) return stop(context, kDriverError, "a fill of freed memory");
      std::memset(memory, value, bytes);
    });
  });
}

int aclrtMemcpyAsync(void* to, std::size_t room, const void* from, std::size_t bytes, int kind,
                     Stream* handle) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (const Code code = check_copy(to, room, from, bytes, kind); code != kOk || bytes == 0)
      return code;
    const bool is_within = is_on_device(to, bytes) && is_on_device(from, bytes);
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
    if (is_within && addresses % kAlignment != 0) return kUnaligned;
    const auto known = [=] { return std::pair(is_known(to, bytes), is_known(from, bytes)); };
    if (known() != std::pair(true, true) && mode_forbids()) return kModeForbids;
    return enqueue(stream, [=, before = known(), &context = *stream.context] {
      if (known() != before) return stop(context, kDriverError, "a copy of freed memory");
      std::memmove(to, from, bytes);
    });
  });
}
}

}  // namespace fake_acl
