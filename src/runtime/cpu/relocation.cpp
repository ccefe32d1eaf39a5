#include "runtime/cpu/relocation.hpp"

#include "base/error.hpp"

namespace lanewise::runtime::cpu {

std::string jump_to(const void* target) {
  using namespace std::string_literals;
  // `jmp [rip]`, or `ldr x16, 8` and `br x16`.
  std::string code = kElfMachine == EM_X86_64 ? "\xff\x25\0\0\0\0"s : "\x50\0\0\x58\0\x02\x1f\xd6"s;
  return code.append(reinterpret_cast<const char*>(&target), sizeof target);
}

std::uint32_t relocated(std::uint32_t word, std::uint64_t type, std::uint64_t place,
                        std::uint64_t target) {
  const auto with_field = [&](std::uint64_t value, unsigned first, unsigned width) {
    const std::uint64_t mask = ((std::uint64_t{1} << width) - 1) << first;
    return word = static_cast<std::uint32_t>((word & ~mask) | (value << first & mask));
  };
  const auto within_page = [&](unsigned scale) {
    return with_field((target & 0xfffU) >> scale, 10, 12);
  };
  const std::uint64_t pages = (target >> 12U) - (place >> 12U);
  switch (type) {
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_AARCH64_PREL32: return with_field(target - place, 0, 32);
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
      ensure(target - place + (1U << 27U) < 1U << 28U, "a call in a kernel is out of reach");
      return with_field((target - place) >> 2U, 0, 26);
    case R_AARCH64_ADR_PREL_PG_HI21:
      with_field(pages, 29, 2);
      return with_field(pages >> 2U, 5, 19);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return within_page(0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return within_page(1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return within_page(2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return within_page(3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return within_page(4);
    default:
      throw InternalError(fmt::format("a kernel has a relocation of the unknown type {}", type));
  }
}

}  // namespace lanewise::runtime::cpu
