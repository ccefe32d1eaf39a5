#pragma once

#include <functional>

#include "hooks.hpp"

namespace fake {

/// What kernels read. The driver's lock guards it, as it does all that follows.
Hooks& hooks();

/// Runs blocks, and their threads, in a random order.
void run_grid(unsigned blocks, unsigned threads, bool has_barriers,
              const std::function<void()>& kernel);

// The tensor copy engine. A copy lands only when it is waited for.

void expect_bytes(const void* barrier, unsigned bytes);
void copy_tile(void* tile, const void* map, const void* barrier, const int* corner);
void await_tiles(const void* barrier);
/// Stops if a copy was never waited for.
void end_block();

}  // namespace fake
