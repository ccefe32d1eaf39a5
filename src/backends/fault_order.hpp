#pragma once

#include <vector>

#include "backends/faults.hpp"

// A framework runs op by op, so of several errors it raises that of the earliest op.
namespace lanewise::backends {

/// The faults of the kernel that are errors, each once, in the order of their ops.
std::vector<Faults> errors_in_order(const ir::Program& kernel, const Rules& rules);

/// As `error_of`, for faults that this kernel found.
Status first_error(Faults faults, const ir::Program& kernel, const Rules& rules);

}  // namespace lanewise::backends
