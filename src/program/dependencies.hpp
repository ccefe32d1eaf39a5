#pragma once

#include "backends/program_work.hpp"
#include "program/aliases.hpp"

namespace lanewise::program {

/// The calls as a back end takes them. Each kernel comes after the earlier ones that write what it
/// touches, or read what it writes.
backends::ProgramWork work_of(const PreparedCalls& calls, const Aliases& aliases);

}  // namespace lanewise::program
