#pragma once

#include <nanobind/nanobind.h>

#include "call/keys.hpp"
#include "python/torch/tensor_graph.hpp"

namespace lanewise::python::torch {

/// Pointwise ops and views of a compiled graph that the fuser has grouped. They are fused again for
/// the shapes and strides that each call really has, so a guess at compile time can cost only
/// speed. All of it needs the GIL.
class Region {
 public:
  using ValueId = TensorGraph::ValueId;

  /// It adds one value, or for a call, one for each result.
  struct Instruction {
    /// A constant, a view of the first argument by the others, or a call.
    std::variant<Scalar, TensorGraph::ViewKind, std::shared_ptr<const ops::Formula>> action;
    std::vector<ValueId> arguments{};
  };

  /// The inputs are the first values. Each output is the result of a call.
  Region(std::vector<Instruction> instructions, std::vector<ValueId> outputs)
      : instructions_(std::move(instructions)), outputs_(std::move(outputs)) {}

  /// Takes tensors and integers, and returns a tuple of new tensors.
  nanobind::object run(std::span<PyObject* const> inputs);

 private:
  /// The kernels for one set of layouts.
  struct Fused {
    call::StoredKey key;
    graph::Graph graph;
    /// The outputs, and then the temporaries that are stored.
    std::vector<TensorGraph::Tensor> allocated;
  };

  std::shared_ptr<const Fused> find_fused(std::span<const Operand> inputs);
  Fused fuse(std::span<const Operand> inputs, const graph::Settings& settings) const;

  std::vector<Instruction> instructions_;
  std::vector<ValueId> outputs_;
  /// The newest last.
  std::vector<std::shared_ptr<const Fused>> known_;
};

}  // namespace lanewise::python::torch
