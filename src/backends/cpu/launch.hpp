#pragma once

#include "backends/executable.hpp"

namespace lanewise::backends::cpu {

/// For executables of this back end. With one thread, makes the launches in order. With more,
/// shares all their tiles among one team, so none may depend on another.
Faults launch_all(std::span<const Launch> launches, int threads, Team team);

}  // namespace lanewise::backends::cpu
