#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace lanewise::graph {

/// An affine map from the indices of one loop to those of another. It moves a view from a call's
/// result onto the call's operands: `(a + b)[1:].T` is `a[1:].T + b[1:].T`.
class Reindexing {
 public:
  /// The map from each element of `part` to the index at which `whole` has it. Nothing if `whole`
  /// lacks an element, or if one of `others`, which have its shape, cannot follow with strides.
  static std::optional<Reindexing> find(const View& whole, const View& part,
                                        std::span<const plan::Layout* const> others);

  /// For `whole` or one of the others: the view that has the shape of `part`.
  View apply(Graph& graph, const View& view) const;

 private:
  /// Dimensions of `whole` that every layout steps through as one.
  struct Axis {
    /// The fastest of them.
    std::size_t dim;
    std::int64_t size;
    /// In `whole`.
    std::int64_t stride;
    /// The index of the part's first element, and its change along each dimension of the part.
    std::int64_t start = 0;
    plan::Dims steps{};
  };

  void find_axes(const plan::Layout& whole, std::span<const plan::Layout* const> others);
  /// The index along each axis of the element this many bytes from the first of `whole`.
  bool locate(std::int64_t bytes, plan::Dims& indices) const;
  bool stays_inside(const Axis& axis) const;

  /// The fastest first.
  std::vector<Axis> axes_;
  plan::Dims shape_;
};

}  // namespace lanewise::graph
