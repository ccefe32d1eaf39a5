#pragma once

#include "backends/program_work.hpp"
#include "binder/callable.hpp"

namespace lanewise::backends::cuda {

/// The calls of one kernel that are equally far down the chains of dependencies share a launch.
binder::Blueprint make_blueprint(const ProgramWork& work);

}  // namespace lanewise::backends::cuda
