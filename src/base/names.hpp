#pragma once

#include <span>
#include <string_view>

#include "lanewise/dtype.hpp"

namespace lanewise {

// Enumerators, to and from the words that users and files have for them.

template <class Enum>
std::string_view name_in(std::span<const std::string_view> names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

/// Refuses a word that is not in `names`, by saying that it is not `what`.
std::size_t place_of(std::span<const std::string_view> names, std::string_view word,
                     std::string_view what);

template <class Enum>
Enum find_named(std::span<const std::string_view> names, std::string_view word,
                std::string_view what) {
  return static_cast<Enum>(place_of(names, word, what));
}

/// Refuses a name that no dtype has.
DType find_dtype(std::string_view wanted);

}  // namespace lanewise
