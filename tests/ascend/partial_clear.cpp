// A library that stands before ACL's, under its name, and can leave a part of a launch's clear out.
// partial_clear.py builds and drives it.

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "binder/ascend/board.hpp"

namespace {

using lanewise::binder::protocol::Board;
using lanewise::binder::protocol::Slot;

/// Where each part starts in the clear. The last ends with it.
constexpr std::array<std::size_t, 3> kStarts{0, offsetof(Board, notice) - offsetof(Slot, cleared),
                                             offsetof(Board, boxes) - offsetof(Slot, cleared)};

// A framework's other threads call ACL too.
thread_local std::size_t stale_part = kStarts.size();
thread_local std::size_t spared_bytes = 0;
thread_local std::size_t asked_bytes = 0;

}  // namespace

extern "C" {

/// For this thread's next clear.
void leave_stale(std::size_t part) {
  stale_part = part;
  spared_bytes = 0;
}

std::size_t last_spared_bytes() {
  return spared_bytes;
}

std::size_t last_asked_bytes() {
  return asked_bytes;
}

/// A launch's clear is its only copy within the device.
int aclrtMemcpyAsync(char* to, std::size_t room, const char* from, std::size_t bytes, int kind,
                     void* stream) {
  constexpr int kWithinDevice = 3;
  static const auto copy =
      reinterpret_cast<decltype(&aclrtMemcpyAsync)>(dlsym(RTLD_NEXT, "aclrtMemcpyAsync"));
  if (kind == kWithinDevice) asked_bytes = bytes;
  if (kind != kWithinDevice || stale_part >= kStarts.size() || bytes <= kStarts.back())
    return copy(to, room, from, bytes, kind, stream);
  const std::size_t start = kStarts[stale_part];
  const std::size_t end = stale_part + 1 < kStarts.size() ? kStarts[stale_part + 1] : bytes;
  stale_part = kStarts.size();
  spared_bytes = end - start;
  const int result = start == 0 ? 0 : copy(to, start, from, start, kind, stream);
  if (result != 0 || end == bytes) return result;
  return copy(to + end, bytes - end, from, bytes - end, kind, stream);
}
}
