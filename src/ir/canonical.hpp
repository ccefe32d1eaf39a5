#pragma once

#include "base/digest.hpp"
#include "ir/program.hpp"

namespace lanewise::ir {

// The order of a program's nodes follows the order in which a C++ compiler evaluates arguments,
// which differs between architectures. These two do not depend on it.

/// The nodes that the results need, as a walk from the results first meets them.
std::vector<Id> walk_order(const Program& program);

/// Equal for two programs only if they compute the same from the same inputs and uniforms.
Digest digest(const Program& program);

}  // namespace lanewise::ir
