#pragma once

#include "binder/callable.hpp"
#include "program/aliases.hpp"

namespace lanewise::backends::cuda {

/// The calls of one kernel that are equally far down the chains of dependencies share a launch.
binder::Blueprint make_blueprint(const program::PreparedCalls& recording,
                                 const program::Aliases& aliases);

}  // namespace lanewise::backends::cuda
