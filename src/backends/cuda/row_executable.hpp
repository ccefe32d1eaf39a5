#pragma once

#include "backends/backend.hpp"

namespace lanewise::backends::cuda {

/// For a program, an executable for each launch. A direct call gets one executable, which makes all
/// the launches and finds its scratch on their stream.
RowStages make_row_stages(Job job, const plan::RowLoops& loops);

}  // namespace lanewise::backends::cuda
