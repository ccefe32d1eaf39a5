#include "codegen/cuda/cost.hpp"

namespace lanewise::codegen::cuda {
namespace {

/// For finding, loading and storing a thread's vectors.
constexpr double kAroundTheFormula = 3;
constexpr double kPassesOfALoop = 4;

Instructions cost_of(const ir::Node& node, DType argument) {
  using enum ir::Primitive;
  const bool is_double = node.dtype == DType::Float64 || argument == DType::Float64;
  const double words = itemsize(node.dtype) == 8 || itemsize(argument) == 8 ? 2 : 1;
  switch (node.primitive) {
    case Const:
    case Input:
    case Uniform:
    case Bitcast:
    case Real:
    case Imag:
    case Complex:
    case Carry: return {};
    // On floats these two are flags of the instruction that uses them.
    case Neg:
    case Abs: return {is_float(argument) ? 0 : words};
    // An estimate, steps of Newton's method, and a test for the hard cases.
    case Div:
    case Sqrt:
      if (is_double) return {8, 8};
      return {is_float(argument) ? 9 : 20 * words * words};
    case Select: return {words};
    case Call:
    case Load: return {3};
    case Mul:
    case MulHigh: return is_double ? Instructions{0, 1} : Instructions{words * words};
    default: return is_double ? Instructions{0, 1} : Instructions{words};
  }
}

Instructions count_in(const ir::Program& program) {
  Instructions total;
  const auto add = [&](const Instructions& more, double times) {
    total.ordinary += times * more.ordinary;
    total.float64 += times * more.float64;
  };
  for (const ir::Node& node : program.nodes)
    add(cost_of(node, program.nodes[node.args[0]].dtype), 1);
  // A function in float32 branches only for rare inputs, such as the sine of a huge number. The
  // special functions, which are in float64, branch between ranges that one warp often has both of.
  const double branches = total.float64 != 0 ? 1 : 0;
  for (const ir::Node& node : program.nodes) {
    if (node.primitive != ir::Primitive::Call) continue;
    const ir::Program& routine = program.routines[node.bits];
    add(count_in(routine), routine.loops() ? kPassesOfALoop : branches);
  }
  return total;
}

}  // namespace

Instructions count_instructions(const ir::Program& kernel) {
  Instructions total = count_in(kernel);
  total.ordinary += kAroundTheFormula;
  return total;
}

}  // namespace lanewise::codegen::cuda
