#pragma once

#include <optional>

#include "graph/sweeps.hpp"

namespace lanewise::graph {

/// The memory of a view, as rows along one axis. Offsets are in bytes, within its buffer.
struct Strip {
  /// Each row of the part reads all of a table, as it does an operand that is broadcast.
  Strip(const Argument& argument, const Sweep::Part& part);

  /// Whether the two may share a byte.
  bool meets(const Strip& other) const {
    return buffer == other.buffer && start < other.end && other.start < end;
  }
  std::int64_t bytes() const { return end - start; }

  BufferId buffer;
  bool is_written;
  std::int64_t rows;
  /// From one row to the next.
  std::int64_t step = 0;
  /// All rows lie in [start, end), and the first lies in [low, high).
  std::int64_t start;
  std::int64_t end;
  std::int64_t low;
  std::int64_t high;
};

/// For strips that meet: row `r` of `later` touches no row of `earlier` past `r` plus this number.
/// Nothing if no number will do, as when one of them goes backwards.
std::optional<std::int64_t> rows_between(const Strip& earlier, const Strip& later);

}  // namespace lanewise::graph
