#pragma once

#include "ir/program.hpp"

namespace lanewise::ir {

/// A node's rough cost, in additions. `branch_share` is the share of vectors that are taken to need
/// a routine whose condition depends on the elements.
double operations_of(const Program& program, const Node& node, double branch_share);
double operations_of(const Program& program, double branch_share);

}  // namespace lanewise::ir
