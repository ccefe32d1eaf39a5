#pragma once

#include "program/prepared_calls.hpp"

namespace lanewise::program {

/// Allocates a recording's temporaries, which it then owns. A large one takes the place of an
/// earlier one of its size that is no longer needed, and the kernels are changed to name that one.
/// Small ones never do, since it would make independent kernels wait for each other.
void place_temporaries(PreparedCalls& recording);

}  // namespace lanewise::program
