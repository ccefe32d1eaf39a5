#pragma once

#include <optional>

#include "plan/iteration.hpp"

namespace lanewise::backends::cpu {

/// A stretch of an operand's memory that a block of the iteration covers, with no gap of a line.
struct Run {
  std::int64_t bytes = 0;
  std::int64_t elements = 0;
  /// The dimension along which more of the block would make it longer.
  std::optional<std::size_t> next;
};

Run run_of(const plan::Iteration& iteration, std::size_t operand, const plan::Dims& extents);

/// The bytes that an operand holds. A broadcast counts once.
double footprint(const plan::Iteration& iteration, std::size_t operand);
/// Whether it has too many to be found in the second-level cache.
bool is_far(const plan::Iteration& iteration, std::size_t operand);

/// Whether the loops, in their own order, leave a stretch of the operand before the processor has
/// learnt to fetch ahead in it.
bool jumps(const plan::Iteration& iteration, std::size_t operand);

/// Brings a block of an operand into the second-level cache.
class Prefetcher {
 public:
  /// One that does nothing. So does one for a block of too many lines.
  Prefetcher() = default;
  Prefetcher(const plan::Iteration& iteration, std::size_t operand, const plan::Dims& extents);

  /// The block may reach past the operand, since a prefetch cannot fault.
  void fetch(const char* array, std::int64_t corner) const;

  std::int64_t lines() const;
  std::size_t bytes_held() const { return starts_.capacity() * sizeof(std::int64_t); }

 private:
  /// Of each run, from the block's first element.
  plan::Dims starts_;
  std::int64_t run_bytes_ = 0;
};

}  // namespace lanewise::backends::cpu
