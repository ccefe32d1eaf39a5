#pragma once

#include "binder/callable.hpp"
#include "engine/program/aliases.hpp"

namespace lanewise::engine::ascend {

/// The workers' kernel holds all the program's formulas, and is compiled here if it is new.
binder::Blueprint make_blueprint(const Recording& recording, const Aliases& aliases);

}  // namespace lanewise::engine::ascend
