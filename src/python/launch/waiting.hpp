#pragma once

#include "base/function_ref.hpp"
#include "engine/queue/stream.hpp"

// Waits that are called with the GIL, release it, and are ended by a KeyboardInterrupt.
namespace lanewise::python {

/// Gives `wait` short slices of the timeout until it returns true. False if time runs out.
bool wait_in_slices(engine::Timeout timeout, FunctionRef<bool(engine::Timeout)> wait);

/// Waits until the stream has room, and then runs `work`, which queues on it, without the GIL. A
/// device's driver does its own waiting. With no stream, it only runs `work`.
void queue_on(const engine::Stream* stream, FunctionRef<void()> work);

/// As Stream::synchronize.
bool synchronize(engine::Stream& stream, engine::Timeout timeout);

engine::Timeout to_timeout(double seconds);

}  // namespace lanewise::python
