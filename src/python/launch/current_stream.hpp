#pragma once

#include <memory>

#include "stream/stream.hpp"

// The current stream is a context variable, so that one asyncio task's `with` does not queue the
// calls of another. A copy of a context has the stream only on the same thread, until the `with`
// ends. The child of a fork starts with no current stream.
namespace lanewise::python {

void enter_stream(std::shared_ptr<stream::Stream> stream);
void leave_stream(const stream::Stream& stream);
/// Null if there is none.
std::shared_ptr<stream::Stream> current_stream();

}  // namespace lanewise::python
