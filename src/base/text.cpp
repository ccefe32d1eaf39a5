#include "base/text.hpp"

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

std::string tuple_text(std::span<const std::int64_t> values) {
  std::string out = "(";
  for (const std::int64_t value : values) {
    if (out.size() > 1) out += ", ";
    out += std::to_string(value);
  }
  return out + (values.size() == 1 ? ",)" : ")");
}

}  // namespace lanewise
