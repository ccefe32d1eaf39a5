#pragma once

#include <variant>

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

  /// A number, or a tensor in a buffer of its own.
  ValueId add_input(const Operand& input);
  /// Nothing for a reshape that the strides do not allow.
  std::optional<ValueId> add_view(ViewKind kind, ValueId base, std::span<const ValueId> arguments);
  /// A row-major copy.
  ValueId add_copy(ValueId tensor);
  /// Returns the first result, which the others follow.
  ValueId add_call(const ops::Formula& formula, std::span<const ValueId> inputs);
  void add_foreign(std::span<const ValueId> reads, std::span<const ValueId> writes);

  const Tensor& tensor(ValueId id) const { return std::get<Tensor>(values_.at(id)); }
  graph::Graph& graph() { return graph_; }

 private:
  ValueId add(std::variant<Tensor, Scalar> value);
  graph::View view_of(ValueId id);

  graph::Settings settings_;
  graph::Graph graph_;
  std::vector<std::variant<Tensor, Scalar>> values_;
};

}  // namespace lanewise::python::torch
