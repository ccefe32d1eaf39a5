#include "codegen/llvm/memos.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace lanewise::codegen::llvm {
namespace {

constexpr InputSet kNoMemo = ~InputSet{0};
constexpr std::size_t kMostKeptValues = 6;
/// For each value that is kept. Less would not pay for its store and its load.
constexpr double kLeastOperations = 8;

std::vector<Memo> group_by_inputs(const ir::Program& program) {
  const std::vector<InputSet> inputs = inputs_of_nodes(program);
  std::vector<bool> leaves_group(inputs.size());
  InputSet all = 0;
  for (const ir::Id result : program.results) leaves_group[result] = true;
  for (ir::Id id = 0; id < inputs.size(); ++id) {
    if (program.nodes[id].primitive == ir::Primitive::Input) all |= inputs[id];
    for_each_use(program, program.nodes[id], [&](ir::Id used) {
      if (inputs[used] != inputs[id]) leaves_group[used] = true;
    });
  }
  std::map<InputSet, Memo> groups;
  for (ir::Id id = 0; id < inputs.size(); ++id) {
    const ir::Node& node = program.nodes[id];
    if (node.arguments().empty() || inputs[id] == 0 || inputs[id] == all || inputs[id] == kNoMemo)
      continue;
    Memo& group = groups[inputs[id]];
    group.inputs = inputs[id];
    group.nodes.push_back(id);
    if (leaves_group[id]) group.results.push_back(id);
    group.operations += operations_of(program, node);
  }
  std::vector<Memo> found;
  found.reserve(groups.size());
  for (auto& each : groups) found.push_back(std::move(each.second));
  return found;
}

}  // namespace

std::vector<Memo> memos_of(const ir::Program& program) {
  if (program.nodes.size() > kLongestFunction) return {};
  std::vector<Memo> groups = group_by_inputs(program);
  std::ranges::stable_sort(groups, std::greater{}, &Memo::operations);
  std::vector<Memo> memos;
  std::size_t kept = 0;
  for (Memo& group : groups) {
    const std::size_t values = group.results.size();
    if (group.operations < kLeastOperations * static_cast<double>(values) ||
        kept + values > kMostKeptValues)
      continue;
    kept += values;
    memos.push_back(std::move(group));
  }
  std::ranges::sort(memos, {}, &Memo::inputs);  // As numbers, a set is less than its supersets.
  return memos;
}

std::vector<InputSet> inputs_of_nodes(const ir::Program& program) {
  std::vector<InputSet> inputs;
  inputs.reserve(program.nodes.size());
  for (const ir::Node& node : program.nodes) {
    InputSet read = node.primitive == ir::Primitive::Complex ? kNoMemo : 0;
    if (node.primitive == ir::Primitive::Input)
      read = node.bits < kMemoInputs ? InputSet{1} << node.bits : kNoMemo;
    for (const ir::Id arg : node.arguments()) read |= inputs[arg];
    inputs.push_back(read);
  }
  return inputs;
}

double operations_of(const ir::Program& program, const ir::Node& node) {
  if (node.arguments().empty()) return 0;
  if (node.primitive == ir::Primitive::Div || node.primitive == ir::Primitive::Sqrt) return 8;
  if (node.primitive != ir::Primitive::Call) return 1;
  // A routine whose condition is no comparison of elements is not a rare one.
  const ir::Primitive test = program.nodes[node.args[0]].primitive;
  if (test != ir::Primitive::Const && test != ir::Primitive::Uniform) return 1;
  const ir::Program& routine = program.routines[node.bits];
  return 1 + static_cast<double>(routine.nodes.size()) * (routine.loops() ? 16 : 1);
}

}  // namespace lanewise::codegen::llvm
