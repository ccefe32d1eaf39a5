#pragma once

#include <elf.h>

#include <cstdint>
#include <string>

namespace lanewise::runtime::cpu {

// What linking a kernel has to know of this machine's architecture.

#if defined(__x86_64__)
inline constexpr Elf64_Half kElfMachine = EM_X86_64;
#else
inline constexpr Elf64_Half kElfMachine = EM_AARCH64;
#endif

/// Code that goes on to `target`, which may lie further away than a call reaches.
std::string jump_to(const void* target);

/// `word` lies at `place`, and is made to refer to `target`. Both are offsets into an image that
/// will start on a page.
std::uint32_t relocated(std::uint32_t word, std::uint64_t type, std::uint64_t place,
                        std::uint64_t target);

}  // namespace lanewise::runtime::cpu
