#pragma once

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/executable.hpp"

namespace lanewise::backends::cpu {

/// Computes every element. It allocates only when the calling thread needs more scratch than it
/// has before, and then before anything is written.
Faults launch(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
              Team team);

/// For executables of this back end. With one thread, makes the launches in order. With more,
/// shares all their tiles among one team, so none may depend on another.
Faults launch_all(std::span<const Launch> launches, int threads, Team team);

// These take their scratch from the caller, and allocate nothing.

/// Computes every element on this thread.
Faults run_alone(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* scratch);
/// Computes every element on a team, whose members each have `scratch_apart` bytes.
Faults run_shared(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                  char* scratch, int members, Team team);
/// Computes the tiles in [first, end), which is not empty, on this thread.
Faults run_tiles(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* scratch, std::int64_t first, std::int64_t end);
/// The bytes of scratch to give each of several threads.
std::int64_t scratch_apart(const Schedule& schedule, const Kernel& kernel);

}  // namespace lanewise::backends::cpu
