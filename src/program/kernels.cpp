#include "program/kernels.hpp"

#include <set>

#include "backends/registry.hpp"
#include "base/arithmetic.hpp"
#include "call/records.hpp"
#include "graph/dependencies.hpp"
#include "graph/fuse.hpp"
#include "graph/liveness.hpp"
#include "graph/overlaps.hpp"
#include "lanewise/limits.hpp"
#include "plan/overlap.hpp"
#include "program/drafts.hpp"

namespace lanewise::program {
namespace {

/// A kernel on this much is split among the workers, so little is lost if it must wait for another
/// to be done with the same memory.
constexpr std::int64_t kLeastSharedBytes = std::int64_t{1} << 20;
constexpr std::int64_t kTemporaryAlignment = 64;

/// Makes the arrays that share memory views of one buffer. Each launch keeps them as far apart.
void unite_aliases(PreparedCalls& calls, const Aliases& aliases) {
  std::vector<graph::BufferId> roots(calls.arrays.size(), graph::kNone);
  for (graph::BufferId root = 0; root < roots.size(); ++root) {
    if (roots[root] != graph::kNone) continue;
    roots[root] = root;
    for (std::vector<std::uint32_t> found{root}; !found.empty();) {
      const std::span<const std::uint32_t> others = aliases.of(found.back());
      found.pop_back();
      for (const std::uint32_t other : others) {
        if (std::exchange(roots[other], root) == graph::kNone) found.push_back(other);
      }
    }
  }
  for (graph::Node& node : calls.graph.nodes) {
    for (graph::Argument& argument : node.arguments) {
      if (!argument.is_array()) continue;
      const graph::BufferId own = std::exchange(argument.view.buffer, roots[argument.view.buffer]);
      argument.view.offset +=
          plan::distance(calls.arrays[roots[own]].address, calls.arrays[own].address);
    }
  }
}

class KernelMaker {
 public:
  explicit KernelMaker(PreparedCalls& calls) : calls_(calls), graph_(calls.graph) {}

  ProgramKernels run() && {
    fuse_and_plan();
    for (graph::NodeId id = 0; id < graph_.nodes.size(); ++id) note_needs(id);
    graph::share_temporaries(graph_, kLeastSharedBytes);
    allocate_temporaries();
    const graph::Dependencies dependencies(graph_);
    for (graph::NodeId id = 0; id < graph_.nodes.size(); ++id)
      add_stages(id, dependencies.predecessors(id));
    made_.work.place = calls_.place.value_or(Place{});
    made_.work.threads = calls_.threads;
    made_.work.layout = {made_.slots.size(), calls_.uniforms.values().size(), by_value_};
    graph_ = {};
    return std::move(made_);
  }

 private:
  struct Planned {
    std::shared_ptr<const call::CachedPlan> plan;
    std::size_t first_uniform = 0;
    bool in_place = false;
    /// That of its last stage, among the program's kernels.
    std::uint32_t last_kernel = 0;
  };

  /// It borrows from `room_`.
  call::Call call_of(const graph::Node& node) {
    const auto nowhere = [](graph::BufferId /*buffer*/) -> char* { return nullptr; };
    return {.formula = *node.formula,
            .operands = graph::operands_of(graph_, node, nowhere, room_),
            .dialect = node.settings.dialect,
            .config = node.settings.config,
            .threads = node.settings.threads,
            .is_recorded = true};
  }

  void plan_nodes() {
    backends::Caller caller;
    planned_.clear();
    for (const graph::Node& node : graph_.nodes) {
      planned_.push_back({call::naming_errors(
          node.formula->name, [&] { return call::find_plan(call_of(node), caller); })});
    }
  }

  /// Calls fuse differently where a size is 1, or where arrays overlap in another way. A bundle
  /// that has the calls' own kernels serves those programs too.
  void record_unfused() {
    std::set<std::vector<std::uint64_t>> recorded;
    for (const graph::Node& node : graph_.nodes) {
      const call::Call call = call_of(node);
      if (!recorded.insert(call::copy_of(call::plan_key(call))).second) continue;
      call::naming_errors(node.formula->name,
                          [&] { call::record_kernels(call, call::make_plan(call)); });
    }
  }

  /// A fused kernel may be more than a device can hold, or be missing from a bundle that has the
  /// calls' own kernels. Those then run one by one, or give the error in the user's terms.
  void fuse_and_plan() {
    graph::copy_overlapped_inputs(graph_);
    if (call::is_recording()) record_unfused();
    std::vector<graph::Node> unfused = graph_.nodes;
    graph::fuse(graph_);
    try {
      plan_nodes();
    } catch (const Error&) {
      graph_.nodes = std::move(unfused);
      plan_nodes();
    }
  }

  /// From here on a node serves only to tell what memory its kernels touch, so a plan's scratch
  /// becomes its last argument.
  void note_needs(graph::NodeId id) {
    graph::Node& node = graph_.nodes[id];
    Planned& planned = planned_[id];
    planned.first_uniform = calls_.uniforms.add_kernel(call_of(node), *planned.plan);
    planned.in_place = graph::is_in_place(node);
    made_.can_fail = made_.can_fail || planned.plan->can_fail;
    if (const auto bytes = static_cast<std::int64_t>(planned.plan->scratch_bytes)) {
      node.arguments.push_back(
          graph::Argument::write(graph_.add_temporary(node.settings.place, DType::UInt8, {bytes})));
    }
  }

  void allocate_temporaries() {
    const auto lifetimes = graph::find_lifetimes(graph_);
    std::vector<std::pair<graph::BufferId, std::int64_t>> offsets;
    std::int64_t total = 0;
    made_.addresses.resize(graph_.buffers.size());
    for (graph::BufferId id = 0; id < lifetimes.size(); ++id) {
      const graph::Buffer& buffer = graph_.buffers[id];
      if (id < calls_.arrays.size() && calls_.arrays[id].is_given()) {
        made_.addresses[id] = calls_.arrays[id].address;
      } else if (lifetimes[id] && !buffer.is_kept) {
        offsets.emplace_back(id, total);
        total += round_up(buffer.bytes, kTemporaryAlignment);
      }
    }
    if (total == 0) return;
    const Place place = calls_.place.value();
    const std::shared_ptr<char> memory =
        backends::backend_of(place.target).allocate(place, static_cast<std::size_t>(total));
    calls_.owners.push_back(memory);
    for (const auto& [buffer, offset] : offsets) made_.addresses[buffer] = memory.get() + offset;
  }

  std::uint32_t number_of(const Slot& slot) {
    const auto [entry, added] =
        slot_numbers_.try_emplace(slot, static_cast<std::uint32_t>(made_.slots.size()));
    if (added) made_.slots.push_back(slot);
    return entry->second;
  }

  /// For an operand of one of the plan's stages.
  static Slot slot_of(const graph::Node& node, const call::CachedPlan& plan, std::size_t operand) {
    const std::vector<std::size_t>& arguments = plan.plan.operand_slots;
    if (operand >= arguments.size()) {
      const call::Temporary& temporary = plan.temporaries[operand - arguments.size()];
      return {node.arguments.back().view.buffer, static_cast<std::int64_t>(temporary.offset),
              itemsize(temporary.dtype)};
    }
    if (plan.plan.iteration.operands[operand].is_index) return {graph::kNone, 0, 0};
    const graph::View& view = node.arguments[arguments[operand]].view;
    return {view.buffer, view.offset, itemsize(view.dtype)};
  }

  void add_stages(graph::NodeId id, std::vector<std::uint32_t> after) {
    Planned& planned = planned_[id];
    std::vector<backends::ProgramKernel>& kernels = made_.work.kernels;
    for (std::uint32_t& earlier : after) earlier = planned_[earlier].last_kernel;
    for (const call::Stage& stage : planned.plan->stages) {
      planned.last_kernel = static_cast<std::uint32_t>(kernels.size());
      kernels.push_back({stage.executable,
                         {},
                         planned.first_uniform,
                         planned.in_place && planned.plan->writes_outputs(stage),
                         std::exchange(after, {planned.last_kernel})});
      for (std::size_t k = 0; k < stage.operands.size(); ++k) {
        const std::uint32_t slot =
            number_of(slot_of(graph_.nodes[id], *planned.plan, stage.operands[k]));
        kernels.back().slots.push_back(slot);
        if (stage.executable->job().roles[k] == backends::Role::Value) by_value_.push_back(slot);
      }
    }
  }

  PreparedCalls& calls_;
  graph::Graph& graph_;
  std::array<Operand, kMaxOperands> room_{};
  /// For each node.
  std::vector<Planned> planned_;
  std::map<Slot, std::uint32_t> slot_numbers_;
  std::vector<std::uint32_t> by_value_;
  ProgramKernels made_;
};

}  // namespace

ProgramKernels make_kernels(PreparedCalls& calls, const Aliases& aliases) {
  unite_aliases(calls, aliases);
  draft_fallible_writes(calls);
  return KernelMaker(calls).run();
}

}  // namespace lanewise::program
