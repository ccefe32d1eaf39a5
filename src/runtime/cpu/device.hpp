#pragma once

#include "base/function_ref.hpp"
#include "runtime/device.hpp"

namespace lanewise::runtime::cpu {

/// The host as a device. Under capture it refuses all that CUDA or Ascend does, so that code which
/// is tested here holds there. It is never destroyed.
Device& device();

// These two move the wait for a full queue to where it can be given up: before a call has begun.

/// Runs `work`, which queues on `stream` and on streams that this one waits for. A command that
/// finds its queue full overflows to the heap.
void queue_without_waiting(StreamHandle stream, FunctionRef<void()> work);
/// After such an overflow, waits until half of the stream's work is done. False if time runs out.
bool await_room(StreamHandle stream, Timeout timeout);

/// On the CPU, what a launch runs is a host function, which is given the copy of its packet.
inline FunctionHandle handle_of(HostFunction* function) {
  return reinterpret_cast<FunctionHandle>(function);
}

}  // namespace lanewise::runtime::cpu
