#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lanewise {

/// The value of an environment variable. An empty one counts as unset.
std::optional<std::string_view> environment_text(const char* variable);

/// Refuses a value that is not a whole number in [least, most].
std::optional<std::int64_t> environment_integer(const char* variable, std::int64_t least,
                                                std::int64_t most);

}  // namespace lanewise
