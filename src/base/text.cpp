#include "base/text.hpp"

#include <algorithm>

#include "lanewise/error.hpp"

namespace lanewise {

void append_text(std::string& out, std::string_view pattern, std::initializer_list<Piece> pieces) {
  for (const Piece& piece : pieces) {
    const std::size_t slot = pattern.find("{}");
    if (slot == std::string_view::npos) throw InternalError("a pattern has too few slots: " + out);
    out.append(pattern.substr(0, slot)).append(piece.str());
    pattern.remove_prefix(slot + 2);
  }
  out.append(pattern);
}

std::string printable(std::string_view given) {
  constexpr std::size_t kLongest = 80;
  std::string shown(given.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return given.size() > kLongest ? shown + "..." : shown;
}

std::string in_quotes(std::string_view given) {
  return text("'{}'", printable(given));
}

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + 1));
  return taken;
}

std::string tuple_text(std::span<const std::int64_t> values) {
  return text(values.size() == 1 ? "({},)" : "({})", comma_list(values));
}

}  // namespace lanewise
