#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lanewise/config.hpp"
#include "lanewise/dtype.hpp"
#include "plan/iteration.hpp"
#include "plan/rows.hpp"

namespace lanewise::takeover {

/// The kinds of layout that have thresholds of their own.
enum class LayoutKind : std::uint8_t {
  Contiguous,
  /// Rows of adjacent or repeated elements, as of a broadcast or of a slice.
  Rows,
  ShortRows,
  Strided,
  Transposed,
};

LayoutKind kind_of(const plan::Iteration& iteration);
/// For a reduction. It is Contiguous if it has just one row, and Transposed if it goes down
/// columns.
LayoutKind kind_of(const plan::RowLoops& loops);

/// Calls of one op for which PyTorch's kernel is the faster.
struct NativeRange {
  DType dtype;
  LayoutKind layout;
  /// Of elements.
  std::int64_t from;
  std::int64_t below;
  /// Of the device that it was measured on. Empty for the host.
  std::string model;
};

/// The options of one `enable` or `use`, with the thresholds that it read. Immutable, and never
/// destroyed.
struct Scope {
  /// Its place among all of them.
  std::uint64_t id = 0;
  /// Indexed by Overload::op. Nothing for an op that is excluded.
  std::vector<std::optional<std::vector<NativeRange>>> ops;
  Config config;
  /// Whether a call may be left to PyTorch for the sake of speed.
  bool weighs_speed = true;
};

}  // namespace lanewise::takeover
