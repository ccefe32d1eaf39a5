#include "ir/hoist.hpp"

#include <algorithm>
#include <numeric>

#include "ir/canonical.hpp"
#include "ir/cost.hpp"
#include "ir/split.hpp"

namespace lanewise::ir {
namespace {

/// For each node of the last stage, whether a stage that has only `inputs` could compute it.
std::vector<bool> movable_nodes(const Stages& whole, const InputSet& inputs) {
  const Stages::Stage& last = whole.stages.back();
  const auto is_available = [&](std::uint32_t array) {
    if (array < whole.given) return inputs[array];
    return (whole.hoisted[whole.temporaries[array - whole.given].stage] & ~inputs).none();
  };
  std::vector<bool> movable;
  for (const Node& node : last.kernel.nodes) {
    // A complex number may only be put together to be stored, so its parts move in its place.
    movable.push_back(
        node.primitive == Primitive::Input
            ? is_available(last.arrays[node.bits])
            : node.primitive != Primitive::Complex &&
                  std::ranges::all_of(node.arguments(), [&](Id arg) { return movable[arg]; }));
  }
  return movable;
}

/// The movable values that the rest of the kernel needs, and that are worth a store and a load.
std::vector<Id> values_to_store(const Program& kernel, const std::vector<bool>& movable) {
  const std::size_t count = kernel.nodes.size();
  std::vector<bool> is_needed(count);
  for (const Id result : kernel.results) is_needed[result] = true;
  for (Id id = 0; id < count; ++id) {
    for (const Id arg : kernel.nodes[id].arguments())
      is_needed[arg] = is_needed[arg] || !movable[id];
  }
  // What it costs to compute each value again, from the inputs and from the values that are stored.
  std::vector<double> costs(count);
  std::vector<bool> varies(count);
  std::vector<bool> is_stored(count);
  for (Id id = 0; id < count; ++id) {
    if (!movable[id]) continue;
    const Node& node = kernel.nodes[id];
    double cost = operations_of(kernel, node, kHoistedBranchShare);
    varies[id] = node.primitive == Primitive::Input;
    for (const Id arg : node.arguments()) {
      cost += costs[arg];
      varies[id] = varies[id] || varies[arg];
    }
    is_stored[id] = is_needed[id] && varies[id] && cost >= kLeastHoisted;
    costs[id] = is_stored[id] ? 0 : std::min(cost, kLeastHoisted);
  }
  std::vector<Id> stored = walk_order(kernel);
  std::erase_if(stored, [&](Id id) { return !is_stored[id]; });
  return stored;
}

/// `inputs` has the array of each input that `kernel` may read.
Stages::Stage pruned_stage(const Program& kernel, std::span<const std::uint32_t> inputs,
                           std::span<const std::uint32_t> results) {
  Stages::Stage stage{prune(kernel), {}};
  for (const std::uint32_t input : renumber_inputs(stage.kernel))
    stage.arrays.push_back(inputs[input]);
  stage.arrays.insert(stage.arrays.end(), results.begin(), results.end());
  return stage;
}

}  // namespace

Stages::Stages(const Program& kernel)
    : given(static_cast<std::uint32_t>(kernel.operand_dtypes().size())) {
  std::vector<std::uint32_t> arrays(given);
  std::iota(arrays.begin(), arrays.end(), 0U);
  stages.push_back({kernel, std::move(arrays)});
}

std::optional<Stages> hoist(const Stages& whole, const InputSet& inputs) {
  const Stages::Stage& last = whole.stages.back();
  const std::vector<Id> stored = values_to_store(last.kernel, movable_nodes(whole, inputs));
  if (stored.empty()) return std::nullopt;

  Stages cut = whole;
  const auto results = std::span(last.arrays).last(last.kernel.results.size());
  std::vector<std::uint32_t> read(last.arrays.data(), results.data());
  Program early = last.kernel;
  early.results = stored;
  Program rest = last.kernel;
  for (const Id id : stored) {
    rest.nodes[id] = {Primitive::Input, rest.nodes[id].dtype, {}, read.size()};
    read.push_back(cut.given + static_cast<std::uint32_t>(cut.temporaries.size()));
    cut.temporaries.push_back({rest.nodes[id].dtype, cut.hoisted.size()});
  }
  cut.hoisted.push_back(inputs);
  cut.stages.back() = pruned_stage(early, read, std::span(read).last(stored.size()));
  cut.stages.push_back(pruned_stage(rest, read, results));
  const auto fits = [](const Stages::Stage& stage) { return stage.arrays.size() <= kMaxOperands; };
  return std::ranges::all_of(cut.stages, fits) ? std::optional(std::move(cut)) : std::nullopt;
}

}  // namespace lanewise::ir
