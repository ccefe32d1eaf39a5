#pragma once

#include "base/function_ref.hpp"
#include "program/prepared_calls.hpp"

namespace lanewise::program {

/// The bytes from `low` up to `high` that a buffer lies within.
struct BufferSpan {
  std::uint32_t buffer = 0;
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
};

/// Calls `visit` once with each two buffers that may share memory at these addresses, and with few
/// others. `spans` names the buffers, none of them empty, and is overwritten. Allocates nothing.
void for_each_neighbour(const std::deque<PreparedCalls::Array>& buffers,
                        std::span<char* const> addresses, std::span<BufferSpan> spans,
                        FunctionRef<void(std::uint32_t, std::uint32_t)> visit);

}  // namespace lanewise::program
