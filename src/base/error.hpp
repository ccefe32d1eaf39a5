#pragma once

#include <utility>

#include "base/text.hpp"
#include "lanewise/error.hpp"

namespace lanewise {

/// Refuses a user's input. The message says what was given and what was expected.
template <class... Args>
[[noreturn, gnu::cold]] void refuse(ErrorKind kind, fmt::format_string<Args...> pattern,
                                    Args&&... args) {
  throw Error(kind, fmt::format(pattern, std::forward<Args>(args)...));
}

/// Checks an invariant of Lanewise's own, in every build.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

/// Tells the user, on the standard error, of trouble that does not stop the call.
void complain(const std::string& message);

}  // namespace lanewise
