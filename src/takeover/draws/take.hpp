#pragma once

#include "bridge/draw.hpp"
#include "runtime/cpu/thread_pool.hpp"
#include "takeover/overload.hpp"

namespace lanewise::takeover::draws {

/// Draws what PyTorch's CPU generator would, or says why not, and counts the outcome in `overload`.
/// `scope` is null for a compiled graph's call. It needs no GIL.
bridge::Outcome take(Overload& overload, const Scope* scope, bridge::DrawCall& call,
                     runtime::cpu::Team team);

}  // namespace lanewise::takeover::draws
