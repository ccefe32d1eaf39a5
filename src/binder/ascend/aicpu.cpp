// The library that the AICPU runs. It is built apart, for AArch64, and needs no other library.

#include "binder/ascend/relay.hpp"

namespace {

struct Aicpu {
  static std::uint64_t now() {
    std::uint64_t ticks = 0;
    std::uint64_t hertz = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    asm volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    constexpr std::uint64_t kSecond = 1'000'000'000;
    // That of A2 and A3, should the firmware not have set it.
    if (hertz == 0) hertz = 50'000'000;
    return ticks / hertz * kSecond + ticks % hertz * kSecond / hertz;
  }

  static void flush(const void* start, std::size_t bytes) {
    constexpr std::uintptr_t kLine = 64;
    const auto first = reinterpret_cast<std::uintptr_t>(start);
    asm volatile("dsb sy" : : : "memory");
    for (std::uintptr_t line = first / kLine * kLine; line < first + bytes; line += kLine)
      asm volatile("dc civac, %0" : : "r"(line) : "memory");
    asm volatile("dsb sy\n isb" : : : "memory");
  }

  static void pause() { asm volatile("yield"); }
};

}  // namespace

extern "C" {

void* memcpy(void* to, const void* from, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; ++i)
    static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}

/// Any other result would stop the stream, so errors go by way of the workers.
[[gnu::visibility("default")]] std::uint32_t lanewise_schedule(void* packet) {
  using namespace lanewise::binder::protocol;
  Relay<Aicpu>::run(*static_cast<const Header*>(packet));
  return 0;
}
}
