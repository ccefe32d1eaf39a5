#pragma once

#include "base/function_ref.hpp"
#include "engine/queue/stream.hpp"

// Waits that are called with the GIL, release it, and are ended by a KeyboardInterrupt.
namespace lanewise::python {

/// Gives `wait` short slices of the timeout until it returns true. False if time runs out.
bool wait_in_slices(engine::Timeout timeout, FunctionRef<bool(engine::Timeout)> wait);

/// As Stream::synchronize.
bool synchronize(engine::Stream& stream, engine::Timeout timeout);

engine::Timeout to_timeout(double seconds);

}  // namespace lanewise::python
