#pragma once

#include "binder/callable.hpp"
#include "engine/program/aliases.hpp"

namespace lanewise::engine::cuda {

/// The calls of one kernel that are equally far down the chains of dependencies share a launch.
binder::Blueprint make_blueprint(const Recording& recording, const Aliases& aliases);

}  // namespace lanewise::engine::cuda
