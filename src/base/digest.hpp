#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace lanewise {

/// A hash that is wide enough to stand for what was hashed, and the same on every machine. It
/// guards against accidents, not against forgery.
using Digest = std::array<std::uint64_t, 2>;

Digest digest(std::string_view bytes);
Digest digest(std::span<const std::uint64_t> words);

/// 32 digits.
std::string hex(const Digest& value);

}  // namespace lanewise
