#pragma once

#include <unordered_map>
#include <variant>

#include "call/plan_cache.hpp"
#include "graph/graph.hpp"
#include "graph/views.hpp"

namespace lanewise::python::torch {

/// Builds a graph from functional ops on tensors. Each result gets the strides that eager gives it.
class TensorGraph {
 public:
  /// Of a tensor or a number. They count from 0, in the order that they are added.
  using ValueId = std::uint32_t;

  struct Tensor {
    graph::BufferId buffer;
    DType dtype;
    graph::Strided strided;
  };

  /// Each takes the arguments of ATen's op of that name, but a slice's ends are always given.
  enum class ViewKind : std::uint8_t { Reshape, Permute, Expand, Slice, Select };

  explicit TensorGraph(const graph::Settings& settings) : settings_(settings) {}

  /// A number, or a tensor in a buffer of its own. `variable` is as in graph::Argument.
  ValueId add_input(const Operand& input, std::uint32_t variable = 0);
  /// Nothing for a reshape that the strides do not allow.
  std::optional<ValueId> add_view(ViewKind kind, ValueId base, std::span<const ValueId> arguments);
  /// A row-major copy.
  ValueId add_copy(ValueId tensor);
  /// Returns the first result, which the others follow.
  ValueId add_call(const ops::Formula& formula, std::span<const ValueId> inputs);
  /// ATen's `cat`, of tensors of one dtype and rank. `order` has the result's dimensions, from the
  /// fastest.
  ValueId add_cat(std::span<const ValueId> parts, std::size_t dim,
                  std::span<const std::size_t> order);
  void add_foreign(std::span<const ValueId> reads, std::span<const ValueId> writes);

  const Tensor& tensor(ValueId id) const { return std::get<Tensor>(values_.at(id)); }
  graph::Graph& graph() { return graph_; }

 private:
  using Value = std::variant<Tensor, graph::Argument>;

  /// Where the parts of a `cat` meet. A call that reads it is cut there too, so that each of its
  /// pieces joins the call that computes that part, and the `cat` need not be stored.
  struct Cuts {
    /// The dimension, which any view of the buffer may have at any place.
    std::int64_t stride = 0;
    /// Of each part. The last is the dimension's size.
    plan::Dims ends;
  };

  /// The same for one call, whose dimension is counted from the last.
  struct Pieces {
    std::size_t from_last = 0;
    plan::Dims ends;
  };

  ValueId add(Value value);
  graph::View view_of(const Tensor& whole);
  graph::Argument argument_of(ValueId id);
  std::shared_ptr<const call::CachedPlan> bind(const ops::Formula& formula,
                                               std::span<const graph::Argument> inputs) const;
  void add_node(const ops::Formula& formula, const call::CachedPlan& bound,
                std::vector<graph::Argument> arguments);
  Pieces find_pieces(std::span<const graph::Argument> inputs, const plan::Layout& result) const;
  graph::View piece_of(graph::View view, const Pieces& pieces, std::size_t index);

  graph::Settings settings_;
  graph::Graph graph_;
  std::vector<Value> values_;
  std::unordered_map<graph::BufferId, Cuts> cuts_;
};

}  // namespace lanewise::python::torch
