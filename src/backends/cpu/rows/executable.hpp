#pragma once

#include "backends/backend.hpp"

namespace lanewise::backends::cpu {

/// One stage that does all the work, or if rows are cut into chunks, a stage for each pass and
/// one for the reduced outputs.
RowStages make_row_stages(Job job, plan::RowLoops loops);

}  // namespace lanewise::backends::cpu
