#include "base/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace lanewise {

std::size_t place_of(std::span<const std::string_view> names, std::string_view word,
                     std::string_view what) {
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  refuse(ErrorKind::Value, "{} is not {}; expected one of {}", in_quotes(word), what,
         fmt::join(names, ", "));
}

DType find_dtype(std::string_view wanted) {
  for (const DType dtype : kAllDTypes) {
    if (name(dtype) == wanted) return dtype;
  }
  refuse(ErrorKind::Type, "dtype {} is not supported; expected one of {}", printable(wanted),
         fmt::join(kAllDTypes, ", "));
}

}  // namespace lanewise
