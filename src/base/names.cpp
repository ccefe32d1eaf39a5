#include "base/names.hpp"

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace lanewise {

std::size_t place_of(std::span<const std::string_view> names, std::string_view word,
                     std::string_view what) {
  std::string known;
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (names[place] == word) return place;
    known += text(place == 0 ? "{}" : ", {}", names[place]);
  }
  refuse(ErrorKind::Value, "{} is not {}; expected one of {}", in_quotes(word), what, known);
}

DType find_dtype(std::string_view wanted) {
  for (std::size_t i = 0; i < kDTypeCount; ++i) {
    if (name(static_cast<DType>(i)) == wanted) return static_cast<DType>(i);
  }
  std::string known;
  for (std::size_t i = 0; i < kDTypeCount; ++i)
    known += text(i == 0 ? "{}" : ", {}", static_cast<DType>(i));
  refuse(ErrorKind::Type, "dtype {} is not supported; expected one of {}", printable(wanted),
         known);
}

}  // namespace lanewise
