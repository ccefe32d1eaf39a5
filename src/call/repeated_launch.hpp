#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "call/plan_cache.hpp"
#include "graph/graph.hpp"

namespace lanewise::call {

/// What binding a node's call on the host found. Buffers share no memory, so it holds wherever they
/// lie, and a later run with the same numbers needs no plan lookup and no check.
class RepeatedLaunch {
 public:
  using AddressOf = FunctionRef<char*(graph::BufferId)>;

  /// Nothing for a node that needs more than a launch: one that can fail, needs a copy of an input,
  /// or runs on a device.
  static std::optional<RepeatedLaunch> of(const graph::Graph& graph, const graph::Node& node,
                                          Frontend& frontend);

  /// `numbers` has the value of each variable, from 1. Returns false, having done nothing, if one
  /// differs from the node's sample, or if the plan has left its cache. It gives no warning.
  bool run(std::span<const Scalar> numbers, AddressOf address_of, Frontend& frontend) const;

 private:
  struct Array {
    /// Among the operands of the plan's iteration.
    std::uint32_t place;
    graph::BufferId buffer;
    std::int64_t offset;
  };
  struct Variable {
    std::uint32_t index = 0;
    Scalar sample;
  };

  /// Weak, so that the plan cache alone bounds the code that is kept.
  std::weak_ptr<const CachedPlan> plan_;
  std::vector<Array> arrays_;
  std::vector<Variable> variables_;
  std::vector<std::uint64_t> uniforms_;
  bool is_in_place_ = false;
};

}  // namespace lanewise::call
