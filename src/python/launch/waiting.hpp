#pragma once

#include "base/function_ref.hpp"
#include "stream/stream.hpp"

// Waits that are called with the GIL, release it, and are ended by a KeyboardInterrupt.
namespace lanewise::python {

/// Gives `wait` short slices of the timeout until it returns true. False if time runs out.
bool wait_in_slices(stream::Timeout timeout, FunctionRef<bool(stream::Timeout)> wait);

/// Waits until the stream has room, and then runs `work`, which queues on it, without the GIL. A
/// device's driver does its own waiting. With no stream, it only runs `work`.
void queue_on(const stream::Stream* stream, FunctionRef<void()> work);

/// As Stream::synchronize.
bool synchronize(stream::Stream& stream, stream::Timeout timeout);

stream::Timeout to_timeout(double seconds);

}  // namespace lanewise::python
