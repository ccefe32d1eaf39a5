#pragma once

#include "binder/callable.hpp"
#include "program/aliases.hpp"

namespace lanewise::backends::ascend {

/// The workers' kernel holds all the program's formulas, and is compiled here if it is new.
binder::Blueprint make_blueprint(const program::PreparedCalls& recording,
                                 const program::Aliases& aliases);

}  // namespace lanewise::backends::ascend
