#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/place.hpp"
#include "lanewise/dtype.hpp"

template <>
struct fmt::formatter<lanewise::DType> : formatter<string_view> {
  format_context::iterator format(lanewise::DType dtype, format_context& context) const;
};

template <>
struct fmt::formatter<lanewise::Place> : formatter<string_view> {
  format_context::iterator format(lanewise::Place place, format_context& context) const;
};

namespace lanewise {

/// The start of what a user wrote, with `?` for each byte that is not printable ASCII.
std::string printable(std::string_view given);
/// That, in quotes.
std::string in_quotes(std::string_view given);

/// Removes and returns what `rest` has before the first `separator`, and drops that too.
std::string_view take_until(std::string_view& rest, char separator);

/// A shape or strides, as Python writes a tuple.
std::string tuple_text(std::span<const std::int64_t> values);

}  // namespace lanewise
