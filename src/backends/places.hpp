#pragma once

#include <optional>
#include <span>

#include "base/operand.hpp"
#include "ops/formula.hpp"
#include "runtime/device.hpp"

namespace lanewise::backends {

/// Where a call runs. Refuses arrays in different places, but for 0-d inputs on the host.
Place place_of(const ops::Formula& formula, std::span<const Operand> operands);

/// Refuses, by name, an array whose elements are not at multiples of their size, if its device
/// needs that.
void check_aligned(const Operand& array, FunctionRef<std::string()> named);

/// A framework's current stream, for this thread. Null is the device's default one.
using CurrentStream = StreamHandle (*)(Place place);
/// Makes streams and programs on this device keep order with a framework, and respect its captures.
void follow_framework(Place place, CurrentStream current);
/// Never null. Nothing if no framework is followed there.
std::optional<StreamHandle> framework_stream(Place place);

/// Whether the host can wait for work on this stream.
bool can_wait_for(runtime::Device& device, StreamHandle stream);

}  // namespace lanewise::backends
