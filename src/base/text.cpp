#include "base/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>

auto fmt::formatter<lanewise::DType>::format(lanewise::DType dtype, format_context& context) const
    -> format_context::iterator {
  return formatter<string_view>::format(lanewise::name(dtype), context);
}

auto fmt::formatter<lanewise::Place>::format(lanewise::Place place, format_context& context) const
    -> format_context::iterator {
  return formatter<string_view>::format(lanewise::name(place), context);
}

namespace lanewise {

std::string printable(std::string_view given) {
  constexpr std::size_t kLongest = 80;
  std::string shown(given.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return given.size() > kLongest ? shown + "..." : shown;
}

std::string in_quotes(std::string_view given) {
  return fmt::format("'{}'", printable(given));
}

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + 1));
  return taken;
}

std::string tuple_text(std::span<const std::int64_t> values) {
  return fmt::format("({}{})", fmt::join(values, ", "), values.size() == 1 ? "," : "");
}

}  // namespace lanewise
