#pragma once

#include <optional>

#include "call/call.hpp"
#include "lanewise/driver.hpp"

namespace lanewise::call {

/// Where a call runs. Refuses arrays in different places, but for 0-d inputs on the host.
Place place_of(const Call& call);

void check_outside_host_function();

/// Refuses, by name, an array on a device whose elements are not at multiples of their size, which
/// a load there cannot take.
void check_aligned(const Operand& array, FunctionRef<std::string()> named);

/// A framework's current stream, for this thread. Null is the device's default one.
using CurrentStream = StreamHandle (*)(Place place);
/// Makes streams and programs on this device keep order with a framework, and respect its captures.
void follow_framework(Place place, CurrentStream current);
/// Never null. Nothing if no framework is followed there.
std::optional<StreamHandle> framework_stream(Place place);

}  // namespace lanewise::call
