#pragma once

#include "lanewise/stream.hpp"
#include "stream/stream.hpp"

namespace lanewise {

struct detail::StreamState final : stream::Stream {
  using stream::Stream::Stream;
};

/// That of this thread's innermost StreamScope, or null.
inline constinit thread_local detail::StreamState* current_stream = nullptr;

}  // namespace lanewise
