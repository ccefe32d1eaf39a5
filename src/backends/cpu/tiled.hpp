#pragma once

#include "backends/executable.hpp"

namespace lanewise::backends::cpu {

/// Between the scratch of two threads, since a core's prefetcher would otherwise pull in its
/// neighbour's lines.
inline constexpr std::int64_t kScratchGap = 4096;

/// What the CPU runs: independent tiles, which threads share.
class TiledExecutable : public Executable {
 public:
  struct Shares {
    std::int64_t tiles = 1;
    /// A thread takes this many tiles at a time.
    std::int64_t grain = 1;
    int threads = 1;
    /// A rough time on one thread.
    double nanoseconds = 0;
  };

  using Executable::Executable;

  const Shares& shares() const { return shares_; }
  Effort effort() const final { return {shares_.nanoseconds, shares_.tiles}; }
  /// It allocates only when the calling thread needs more scratch than it has before, and then
  /// before anything is written.
  Faults launch(const Arguments& arguments, const Venue& venue) const override;

  /// The bytes of scratch to give each thread, with kScratchGap. The functions that take it
  /// allocate nothing.
  virtual std::int64_t scratch_apart() const = 0;
  /// Computes the tiles in [first, end), which is not empty, on this thread.
  virtual Faults run_tiles(const Arguments& arguments, char* scratch, std::int64_t first,
                           std::int64_t end) const = 0;
  /// Computes every tile on this thread.
  virtual Faults run_alone(const Arguments& arguments, char* scratch) const {
    return run_tiles(arguments, scratch, 0, shares_.tiles);
  }
  /// Computes every tile on a team.
  virtual Faults run_shared(const Arguments& arguments, char* scratch, int members,
                            Team team) const = 0;

 protected:
  Shares shares_;
};

/// For an executable that this back end made.
inline const TiledExecutable& own(const Executable& executable) {
  return static_cast<const TiledExecutable&>(executable);
}

}  // namespace lanewise::backends::cpu
