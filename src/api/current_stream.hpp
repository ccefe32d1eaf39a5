#pragma once

#include "engine/sink.hpp"

namespace lanewise {

/// That of this thread's innermost StreamScope, or null.
inline constinit thread_local engine::Stream* current_stream = nullptr;

}  // namespace lanewise
