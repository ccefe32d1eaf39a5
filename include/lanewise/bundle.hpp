#pragma once

#include <string>

#include "lanewise/export.hpp"

namespace lanewise {

/// Takes kernels from a file that `lanewise precompile` wrote, as LANEWISE_BUNDLE does. It throws
/// an Error if this process cannot use the file. A bundle is executable code: load only one that
/// you trust.
LANEWISE_API void load_bundle(const std::string& path);

}  // namespace lanewise
