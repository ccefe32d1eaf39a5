#pragma once

#include "bridge/graphs.hpp"
#include "python/torch/tensor_graph.hpp"

namespace lanewise::python::torch {

/// Ops and views of a compiled graph that the fuser has grouped. They are fused again for the
/// shapes and strides that each call really has, so a guess at compile time can cost only speed.
class Region final : public bridge::GraphKernel {
 public:
  using ValueId = TensorGraph::ValueId;

  /// As the arguments of `TensorGraph::add_cat`.
  struct Cat {
    std::size_t dim;
    std::vector<std::size_t> order;
  };

  /// It adds one value, or for a call, one for each result.
  struct Instruction {
    /// A constant, a view of the first argument by the others, a `cat` or a call.
    std::variant<Scalar, TensorGraph::ViewKind, Cat, std::shared_ptr<const ops::Formula>> action;
    std::vector<ValueId> arguments{};
  };

  /// The inputs, which are tensors and integers, are the first values. Each output is the result
  /// of a call or a `cat`.
  Region(std::size_t inputs, std::vector<Instruction> instructions, std::vector<ValueId> outputs);

  void run(bridge::KernelCall& call) const override;

 private:
  struct Fused;

  std::shared_ptr<const Fused> find_fused(const bridge::KernelCall& call) const;
  Fused fuse(std::span<const Operand> inputs, const graph::Settings& settings) const;

  /// Never reused, so it can key a cache that outlives the region.
  std::uint64_t id_;
  std::vector<Instruction> instructions_;
  std::vector<ValueId> outputs_;
  /// For each input: a view takes it. Any other number may change with no new fusing.
  std::vector<bool> shapes_views_;
};

}  // namespace lanewise::python::torch
