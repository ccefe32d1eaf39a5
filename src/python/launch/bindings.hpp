#pragma once

#include <nanobind/nanobind.h>

#include "engine/queue/stream.hpp"

namespace lanewise::python {

void bind_streams(nanobind::module_& module);
void bind_programs(nanobind::module_& module);

/// A wait that is longer lets Python handle signals this often.
inline constexpr engine::Timeout kSignalInterval = std::chrono::milliseconds(50);

/// As Stream::synchronize, but called with the GIL, and ended by a KeyboardInterrupt.
bool synchronize(engine::Stream& stream, engine::Timeout timeout);

engine::Timeout to_timeout(double seconds);

}  // namespace lanewise::python
