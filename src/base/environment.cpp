#include "base/environment.hpp"

#include <charconv>
#include <cstdlib>

#include "base/error.hpp"

namespace lanewise {

std::optional<std::string_view> environment_text(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::int64_t> environment_integer(const char* variable, std::int64_t least,
                                                std::int64_t most) {
  const auto given = environment_text(variable);
  if (!given) return std::nullopt;
  std::int64_t value = 0;
  const char* end = given->data() + given->size();
  const auto parsed = std::from_chars(given->data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end || value < least || value > most) {
    refuse(ErrorKind::Value, "{} is '{}'; expected a whole number from {} to {}", variable, *given,
           least, most);
  }
  return value;
}

}  // namespace lanewise
