#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace lanewise::store {

// An entry is one kernel's code, as it is stored. A header for each back end, such as
// cpu_entry.hpp, says how its key and its code are made.

/// What the compiler makes of a kernel.
struct Code {
  /// An ELF object, or a device's binary.
  std::string object;
  std::int64_t workspace_bytes = 0;
};

/// Stands for Lanewise's version and the sources of its code generator. Code from another is never
/// run.
Digest generator();

inline constexpr std::size_t kLargestEntry = std::size_t{1} << 30U;

/// Code as the disk cache and a bundle hold it: with its key and a checksum.
std::string pack_entry(const Digest& key, const Code& code);

/// Refuses an entry that is damaged, or has another key.
Code unpack_entry(const Digest& key, std::string_view entry);

}  // namespace lanewise::store
