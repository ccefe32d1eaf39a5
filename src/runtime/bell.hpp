#pragma once

#include <cstdint>

namespace lanewise::runtime {

/// Words that one side of a device rings and another waits on. A waiter reads `rings`, looks for
/// its condition, and then waits for `rings` to differ. It works from any count of rings, so it
/// never needs clearing.
struct Bell {
  std::uint32_t rings;
  std::uint32_t sleepers;
};

}  // namespace lanewise::runtime
