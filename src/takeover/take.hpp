#pragma once

#include "bridge/takeover.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace lanewise::takeover {

/// Runs one of PyTorch's calls on `team`, or says why not, and counts the outcome. Unless that is
/// Ran, nothing was written. It needs no GIL.
bridge::Outcome take(Overload& overload, const Scope& scope, bridge::AtenCall& call,
                     runtime::cpu::Team team);

}  // namespace lanewise::takeover
