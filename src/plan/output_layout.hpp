#pragma once

#include <span>
#include <vector>

#include "base/framework.hpp"
#include "ops/lowered.hpp"
#include "plan/layout.hpp"

namespace lanewise::plan {

/// The layout of each result, for an item size of 1, had the framework run the formula op by op.
/// `inputs` has one layout for each parameter, 0-d for a scalar. A result that would be smaller
/// than `shape` is widened to it.
std::vector<Layout> output_layouts(const ops::Dataflow& dataflow, std::span<const Layout> inputs,
                                   const Dims& shape, StrideOrder order);

}  // namespace lanewise::plan
