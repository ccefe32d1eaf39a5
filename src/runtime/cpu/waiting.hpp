#pragma once

#include <chrono>

#include "base/function_ref.hpp"
#include "runtime/bell.hpp"

namespace lanewise::runtime::cpu {

/// Looks for `done` for a few microseconds, about as long as waking from a sleep takes, and gives
/// the core to any thread that wants it meanwhile. If it returns false, the caller should sleep.
bool linger_until(FunctionRef<bool()> done);

void ring(Bell& bell);
/// Returns when `bell.rings` differs from `seen`, when the time is up, or for no reason.
void sleep_on(Bell& bell, std::uint32_t seen, std::chrono::nanoseconds most);

}  // namespace lanewise::runtime::cpu
