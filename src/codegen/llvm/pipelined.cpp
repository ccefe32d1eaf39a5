#include "codegen/llvm/pipelined.hpp"

#include <algorithm>

#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/sums.hpp"

namespace lanewise::codegen::llvm {
namespace {

constexpr std::size_t kMostPipelinedOperands = 20;

/// Adds `part` to `whole`, with inputs and results of its own.
void append_kernel(const ir::Passes::Kernel& part, ir::Passes::Kernel& whole) {
  ir::Program& program = whole.program;
  const auto first = static_cast<ir::Id>(program.nodes.size());
  for (ir::Node node : part.program.nodes) {
    for (ir::Id& arg : std::span(node.args).first(arity(node.primitive))) arg += first;
    if (node.primitive == ir::Primitive::Input) node.bits += whole.inputs.size();
    if (node.primitive == ir::Primitive::Call)
      node.bits = intern(program, part.program.routines[node.bits]);
    program.nodes.push_back(node);
  }
  for (const ir::Id result : part.program.results) program.results.push_back(first + result);
  whole.inputs.insert(whole.inputs.end(), part.inputs.begin(), part.inputs.end());
}

}  // namespace

std::optional<ir::Passes::Kernel> pipelined_kernel(const ir::Passes& cut) {
  ir::Passes::Kernel whole;
  std::size_t depth = 0;
  for (std::size_t pass = 0; pass < cut.passes.size(); ++pass) {
    const ir::Passes::Kernel& plain = cut.passes[pass].per_element;
    if (plain.is_idle()) continue;
    const std::optional<SummingKernel> summing = summing_kernel(cut, pass);
    append_kernel(summing ? summing->kernel : plain, whole);
    ++depth;
  }
  ir::Program& program = whole.program;
  if (depth < 2 || depth > kDeepestPipeline || program.nodes.size() > kLongestFunction / 2 ||
      whole.inputs.size() + program.results.size() > kMostPipelinedOperands)
    return std::nullopt;
  std::stable_partition(program.results.begin(), program.results.end(), [&](ir::Id result) {
    return program.nodes[result].primitive != ir::Primitive::Reduce;
  });
  return whole;
}

}  // namespace lanewise::codegen::llvm
