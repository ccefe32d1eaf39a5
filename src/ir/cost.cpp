#include "ir/cost.hpp"

namespace lanewise::ir {

double operations_of(const Program& program, const Node& node, double branch_share) {
  if (node.arguments().empty()) return 0;
  if (node.primitive == Primitive::Load) return 16;
  if (node.primitive == Primitive::Div || node.primitive == Primitive::Sqrt) return 8;
  if (node.primitive != Primitive::Call) return 1;
  const Primitive test = program.nodes[node.args[0]].primitive;
  const double share = test == Primitive::Const || test == Primitive::Uniform ? 1 : branch_share;
  const Program& routine = program.routines[node.bits];
  return 1 + share * static_cast<double>(routine.nodes.size()) * (routine.loops() ? 16 : 1);
}

double operations_of(const Program& program, double branch_share) {
  double operations = 0;
  for (const Node& node : program.nodes) operations += operations_of(program, node, branch_share);
  return operations;
}

}  // namespace lanewise::ir
