#pragma once

#include "program/prepared_calls.hpp"

namespace lanewise::program {

/// Has each lookup that can fail write to temporaries in place of the caller's arrays, and copies
/// those after it. A run stops at its first error, so a bad index then spoils nothing.
void draft_fallible_writes(PreparedCalls& calls);

}  // namespace lanewise::program
