#pragma once

#include <span>
#include <string>

#include "codegen/ascend/chip.hpp"

namespace lanewise::codegen::ascend {

/// The kernel whose blocks are a program's workers, in either kind of submit. Its parameter points
/// to the binder's WorkerWords. `tasks` follows the prelude, and defines
///
///     u32 perform(u64 state, u64 task, u64 part, u64 given)
///
/// which returns a Status. `state` and `given`, the launch's arguments, are addresses.
std::string emit_workers(const Chip& chip, std::string_view tasks);

/// Such tasks, over the texts of routines. The state has three words for each task: where its steps
/// begin, where they end, and its parts. A step is two: a routine's number, and where its plan is.
std::string emit_tasks(std::span<const std::string> routines);

}  // namespace lanewise::codegen::ascend
