#pragma once

#include "call/bound_call.hpp"

namespace lanewise::call {

/// Copies the inputs that the call's outputs could overwrite, and gives `carry_out` the call on the
/// copies. They live for as long as queued work reads them.
void run_on_copies(const BoundCall& bound, Frontend& frontend,
                   void (*carry_out)(const Call& call, Frontend& frontend));

}  // namespace lanewise::call
