#pragma once

#include "backends/program_work.hpp"
#include "binder/callable.hpp"

namespace lanewise::backends::ascend {

/// The workers' kernel holds all the program's formulas, and is compiled here if it is new.
binder::Blueprint make_blueprint(const ProgramWork& work);

}  // namespace lanewise::backends::ascend
