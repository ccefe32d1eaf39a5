#pragma once

// What the fake driver gives a kernel that runs on the host. It includes nothing, so that a kernel
// compiles quickly.
namespace fake {

struct Dimension {
  unsigned x;
};

struct Hooks {
  Dimension thread, block, threads, blocks;
  /// Returns whether any thread of the block gave a value other than 0.
  int (*barrier)(int value);
  /// Returns the value that the thread `lane ^ flipped` of this warp gave.
  unsigned long long (*shuffle)(unsigned members, unsigned long long value, int flipped);
  void (*expect_bytes)(const void* barrier, unsigned bytes);
  void (*copy_tile)(void* tile, const void* map, const void* barrier, const int* corner);
  void (*await_tiles)(const void* barrier);
};

/// What a module exports for each kernel, as `entry_<name>`.
struct Entry {
  void (*run)(void* const* parameters);
  int count;
  unsigned long sizes[2];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace fake
