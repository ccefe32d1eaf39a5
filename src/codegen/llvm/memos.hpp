#pragma once

#include <vector>

#include "codegen/llvm/abi.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// A costly part of a program that reads only some of its inputs, as the cosine in `x *
/// cos(angle)`. Where those are broadcast, a kernel computes it for one row and keeps it for the
/// others.
struct Memo {
  InputSet inputs = 0;
  /// All that depend on exactly those inputs, in order.
  std::vector<ir::Id> nodes;
  /// Those of them that the rest of the program needs.
  std::vector<ir::Id> results;
  double operations = 0;
};

/// The few that save most. None needs one that comes after it.
std::vector<Memo> memos_of(const ir::Program& program);

/// For each node, the inputs that it depends on. One that no memo may hold has all bits set.
std::vector<InputSet> inputs_of_nodes(const ir::Program& program);

/// A node's rough cost, in additions.
double operations_of(const ir::Program& program, const ir::Node& node);

/// Calls `visit` with each node that the code of this one reads.
void for_each_use(const ir::Program& program, const ir::Node& node, const auto& visit) {
  for (const ir::Id arg : node.arguments()) visit(arg);
  if (node.primitive != ir::Primitive::Call) return;
  // A call computes its condition again.
  for (const ir::Id arg : program.nodes[node.args[0]].arguments()) visit(arg);
}

}  // namespace lanewise::codegen::llvm
