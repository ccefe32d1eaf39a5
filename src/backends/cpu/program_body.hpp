#pragma once

#include "backends/program_work.hpp"
#include "binder/callable.hpp"

namespace lanewise::backends::cpu {

/// Its body carries out the program's tasks, and has all the scratch that they need.
binder::Blueprint make_blueprint(const ProgramWork& work);

}  // namespace lanewise::backends::cpu
