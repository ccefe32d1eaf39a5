#pragma once

#include "call/bound_call.hpp"

namespace lanewise::call {

/// Launches a call that has no sink, on its frontend's stream. It waits if the frontend has none,
/// or if the kernel can fail and no capture is in the way, since nothing later could raise that.
void launch_on_device(const BoundCall& bound, Frontend& frontend);

/// Whether the host can wait for work on this stream.
bool can_wait_for(runtime::Device& device, StreamHandle stream);

}  // namespace lanewise::call
