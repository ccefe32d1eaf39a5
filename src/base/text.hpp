#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "lanewise/dtype.hpp"

namespace lanewise {

/// One argument of `text`, already turned to characters.
class Piece {
 public:
  Piece(std::string_view value) : value_(value) {}
  Piece(std::string value) : value_(std::move(value)) {}
  Piece(const char* value) : value_(value) {}
  Piece(DType value) : value_(name(value)) {}
  template <std::integral T>
  Piece(T value) : value_(std::to_string(value)) {}

  const std::string& str() const { return value_; }

 private:
  std::string value_;
};

/// Appends `pattern` to `out`, with each "{}" replaced by the next piece.
void append_text(std::string& out, std::string_view pattern, std::initializer_list<Piece> pieces);

/// Stands in for std::format, which GCC 12 lacks.
template <class... Args>
std::string text(std::string_view pattern, const Args&... args) {
  std::string out;
  append_text(out, pattern, {Piece(args)...});
  return out;
}

/// What `show` makes of each item, with a comma and a space between.
template <class Items, class Show>
std::string comma_list(const Items& items, Show show) {
  std::string out;
  std::string_view separator;
  for (const auto& item : items) {
    append_text(out, "{}{}", {separator, show(item)});
    separator = ", ";
  }
  return out;
}

template <class Items>
std::string comma_list(const Items& items) {
  return comma_list(items, [](const auto& item) { return item; });
}

/// The start of what a user wrote, with `?` for each byte that is not printable ASCII.
std::string printable(std::string_view given);
/// That, in quotes.
std::string in_quotes(std::string_view given);

/// Removes and returns what `rest` has before the first `separator`, and drops that too.
std::string_view take_until(std::string_view& rest, char separator);

/// A shape or strides, as Python writes a tuple.
std::string tuple_text(std::span<const std::int64_t> values);

}  // namespace lanewise
