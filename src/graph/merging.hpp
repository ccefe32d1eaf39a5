#pragma once

#include "graph/graph.hpp"

namespace lanewise::graph {

/// Makes one call of several that have one loop, and whose views of written memory are equal or
/// apart. Calls of the same formulas that are wired alike get the same formula, whatever their
/// arrays and numbers, so the caches of plans and kernels serve them.
class Merger {
 public:
  /// In the order that they ran. The node must live until `finish`, which may move from it.
  void add(Node& node, FunctionRef<bool(std::size_t argument)> needs_store);
  /// Appends the call, unless it stores nothing, and returns whether that differs from the one node
  /// that was added. It is then ready for other nodes.
  bool finish(std::vector<Node>& nodes);

 private:
  /// A result of one of the calls.
  struct Value {
    const Argument* result;
    bool is_stored;
  };

  std::uint64_t wire(const Argument& input);
  void make_inputs_span_loop();
  Node merge();
  std::shared_ptr<const ops::Formula> make_formula() const;

  std::vector<Node*> calls_;
  std::vector<Argument> parameters_;
  std::vector<Value> values_;
  /// All that the formula depends on. For each call: its formula, then for each input the parameter
  /// or the value that it is, then each result's dtype. Last, the values that are stored.
  std::vector<std::uint64_t> wiring_;
};

}  // namespace lanewise::graph
