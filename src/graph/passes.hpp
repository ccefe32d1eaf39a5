#pragma once

#include "graph/dependencies.hpp"

// The passes of the fuser, which fuse.cpp puts in order. Each takes the dependencies of the graph
// as it now is, and returns whether it changed the graph.
namespace lanewise::graph {

/// Drops the calls whose results are overwritten or forgotten before anything reads them.
bool drop_dead_calls(Graph& graph, const Dependencies& dependencies);

/// Drops each call that repeats an earlier one into a temporary, whose readers then read the
/// earlier result.
bool share_common_calls(Graph& graph, const Dependencies& dependencies);

/// Where a call reads a view of another's result, makes the two loop alike, so that they can be
/// joined. After a transpose or a reshape, the reader takes the producer's loop. After a slice or a
/// broadcast, it gets its own copy of the producer, if that is cheaper than a store and a load.
bool look_through_views(Graph& graph, const Dependencies& dependencies);

/// Where a reduction repeats a temporary along a short axis that it keeps, as `(d * w[..., None])
/// .sum(1)` does for three coordinates, makes a reduction of each coordinate. Those then loop as
/// the temporary does, and share its kernel.
bool split_short_axes(Graph& graph, const Dependencies& dependencies);

/// Where reductions over different axes read one temporary that is made from broadcasts alone, as
/// `x[:, None] - y` is, gives each its own copy of those calls, so that none is stored.
bool copy_pairs_for_each_axis(Graph& graph, const Dependencies& dependencies);

/// Has a broadcast input copied first, if a later call of the same shape overwrites it, as in
/// `a[:] = a[0] + a`. The copy is small, and lets the two calls join.
bool copy_overwritten_broadcasts(Graph& graph, const Dependencies& dependencies);

/// Makes each call on a reduction's results loop as the reduction does, so that they can be joined.
/// Such a call still computes once for each row.
bool loop_over_rows(Graph& graph, const Dependencies& dependencies);

enum class Joining : std::uint8_t {
  /// A call joins the producers of values that no other call reads.
  SingleUses,
  /// It joins the producers of values that then need no store at all.
  Temporaries,
  /// It joins any call that reads or writes the same data, which saves a load.
  SharedData,
};

/// Makes one call of each group of calls that have one loop, and meet only at the same element.
bool join_calls(Graph& graph, const Dependencies& dependencies, Joining joining);

}  // namespace lanewise::graph
