#pragma once

#include "call/bound_call.hpp"

namespace lanewise::call {

/// Copies the inputs that the call's outputs could overwrite, and gives `carry_out` the call on the
/// copies. They live for as long as queued work reads them.
void run_on_copies(const BoundCall& bound, Frontend& frontend,
                   void (*carry_out)(const Call& call, Frontend& frontend));

/// Whether a call that runs now could raise for a bad index, after writing the caller's arrays.
bool could_spoil_outputs(const BoundCall& bound, const Frontend& frontend);

/// Gives `carry_out` the call with private arrays for the caller's outputs, and then, unless that
/// throws, a copy from each to its place.
void run_aside(const BoundCall& bound, Frontend& frontend,
               void (*carry_out)(const Call& call, Frontend& frontend));

}  // namespace lanewise::call
