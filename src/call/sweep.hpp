#pragma once

#include "call/call.hpp"
#include "graph/sweeps.hpp"

namespace lanewise::call {

/// Runs the nodes of a sweep on the CPU, with the results that they would give one after another.
/// `address_of` is not asked for a buffer that has a window. `numbers` has the value of each
/// variable, from 1 on. Every kernel is compiled before anything is written.
void run_sweep(const graph::Graph& graph, const graph::Sweep& sweep,
               FunctionRef<char*(graph::BufferId)> address_of, std::span<const Scalar> numbers,
               Frontend& frontend);

}  // namespace lanewise::call
