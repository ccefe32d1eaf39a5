#pragma once

#include "lanewise/binder.hpp"

namespace lanewise::binder {

/// All that can be known wrong with a submit without a call to the driver.
Status preflight(const Request& request, const Lease& lease) noexcept;

/// Refuses events that are null or equal.
Status check_events(std::span<const EventHandle> events) noexcept;

}  // namespace lanewise::binder
