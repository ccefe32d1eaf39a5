#pragma once

#include "backends/backend.hpp"

namespace lanewise::backends::cpu {

/// Runs the kernels level by level. A large kernel is shared among the team as a direct call is,
/// and the smaller kernels of a level share one launch. Null for a program that would take so long
/// that its caller must be able to stop waiting.
std::unique_ptr<DirectProgram> make_direct(const ProgramWork& work);

}  // namespace lanewise::backends::cpu
