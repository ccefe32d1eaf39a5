#include "python/torch/region.hpp"

#include <algorithm>
#include <atomic>

#include "graph/fuse.hpp"
#include "graph/liveness.hpp"
#include "lanewise/limits.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python::torch {
namespace {

/// Sets of layouts that all regions together remember.
constexpr std::size_t kMostFusedRegions = 2048;

/// A region gives each call its outputs, and holds no GIL.
class RegionFrontend final : public call::Frontend {
 public:
  char* allocate(const call::NewOutput& /*output*/) override {
    throw InternalError("a call of a region has no output");
  }
  std::shared_ptr<const void> hold() override { return nullptr; }
  runtime::cpu::Team team() const override { return torch_team(); }
  std::optional<StreamHandle> stream_on(Place place) const override {
    return static_cast<StreamHandle>(installed()->current_stream(place));
  }
  /// As with PyTorch's own ops, a GPU raises nothing for a division by zero.
  bool waits_for_faults() const override { return false; }
};

/// Whether the one call of `graph` may write the buffer `output` over the buffer `input`, which is
/// laid out alike. The inputs of a call that can fail must stay, to find the op that failed.
bool may_overwrite(const graph::Graph& graph, graph::BufferId input, graph::BufferId output) {
  const graph::Node& call = graph.nodes.front();
  if (graph.nodes.size() != 1 || call.can_fail || call.has_tables() || call.has_rows())
    return false;
  const auto uses = [](graph::BufferId buffer) {
    return [buffer](const graph::Argument& x) { return x.is_array() && x.view.buffer == buffer; };
  };
  if (std::ranges::count_if(call.arguments, uses(output)) != 1) return false;
  graph::View same = std::ranges::find_if(call.arguments, uses(output))->view;
  same.buffer = input;
  return std::ranges::all_of(
      call.arguments, [&](const graph::Argument& x) { return !uses(input)(x) || x.view == same; });
}

}  // namespace

/// The kernels for one set of layouts.
struct Region::Fused {
  struct Allocation {
    TensorGraph::Tensor tensor;
    /// An input whose memory it can take.
    std::optional<std::size_t> donor{};
  };

  call::StoredKey key;
  graph::Graph graph;
  /// The outputs, and then the temporaries that are stored.
  std::vector<Allocation> allocated;

  /// Before the temporaries are added. A tensor's place among `inputs` is its buffer's number.
  void find_donors(std::span<const TensorGraph::Tensor> inputs) {
    for (std::size_t i = 0; i < inputs.size() && !graph.nodes.empty(); ++i) {
      const TensorGraph::Tensor& input = inputs[i];
      const auto taker = std::ranges::find_if(allocated, [&](const Allocation& output) {
        const auto& [buffer, dtype, strided] = output.tensor;
        return !output.donor && dtype == input.dtype &&
               graph.buffers[buffer].place == graph.buffers[input.buffer].place &&
               plan::extent_of(input.strided.layout).value().high == graph.buffers[buffer].bytes &&
               may_overwrite(graph, input.buffer, buffer);
      });
      if (taker != allocated.end()) taker->donor = i;
    }
  }
};

Region::Region(std::size_t inputs, std::vector<Instruction> instructions,
               std::vector<ValueId> outputs)
    : instructions_(std::move(instructions)), outputs_(std::move(outputs)), shapes_views_(inputs) {
  static constinit std::atomic<std::uint64_t> count{0};
  id_ = count++;
  for (const auto& [action, arguments] : instructions_) {
    if (!std::holds_alternative<TensorGraph::ViewKind>(action)) continue;
    for (const ValueId id : arguments) {
      if (id < inputs) shapes_views_[id] = true;
    }
  }
}

Region::Fused Region::fuse(std::span<const Operand> inputs, const graph::Settings& settings) const {
  TensorGraph built(settings);
  // A reshape that has to copy adds a value of its own, so the numbers may differ.
  std::vector<ValueId> values;
  std::vector<TensorGraph::Tensor> loaded;
  for (const Operand& input : inputs) {
    values.push_back(built.add_input(input, static_cast<std::uint32_t>(values.size() + 1)));
    if (input.is_array()) loaded.push_back(built.tensor(values.back()));
  }
  std::vector<ValueId> given;
  for (const auto& [action, arguments] : instructions_) {
    given.clear();
    for (const ValueId id : arguments) given.push_back(values.at(id));
    if (const auto* number = std::get_if<Scalar>(&action)) {
      values.push_back(built.add_input(Operand::scalar(*number)));
    } else if (const auto* kind = std::get_if<TensorGraph::ViewKind>(&action)) {
      const auto sizes = std::span(given).subspan(1);
      std::optional<ValueId> view = built.add_view(*kind, given[0], sizes);
      if (!view) view = built.add_view(*kind, built.add_copy(given[0]), sizes);
      values.push_back(view.value());
    } else if (const auto* cat = std::get_if<Cat>(&action)) {
      values.push_back(built.add_cat(given, cat->dim, cat->order));
    } else {
      const ops::Formula& formula = *std::get<std::shared_ptr<const ops::Formula>>(action);
      const ValueId first = built.add_call(formula, given);
      for (ValueId i = 0; i < formula.results.size(); ++i) values.push_back(first + i);
    }
  }

  Fused fused;
  graph::Graph& graph = fused.graph;
  for (const ValueId id : outputs_) fused.allocated.push_back({built.tensor(values.at(id))});
  graph = std::move(built.graph());
  for (const Fused::Allocation& output : fused.allocated)
    graph.buffers[output.tensor.buffer].is_kept = true;
  graph::fuse(graph);
  graph::share_temporaries(graph, 1);
  fused.find_donors(loaded);
  const auto lifetimes = graph::find_lifetimes(graph);
  for (graph::BufferId id = 0; id < lifetimes.size(); ++id) {
    const graph::Buffer& buffer = graph.buffers[id];
    if (lifetimes[id] && buffer.bytes != 0 && !buffer.is_kept)
      fused.allocated.push_back({{id, DType::UInt8, {0, {{buffer.bytes}, {1}, 1}}}});
  }
  return fused;
}

std::shared_ptr<const Region::Fused> Region::find_fused(const bridge::KernelCall& call) const {
  // Never destroyed, since other threads may still be calling while the process exits.
  static constinit PerProcess<LruCache<Fused>*> cache;
  LruCache<Fused>& known =
      *cache.get([] { return new LruCache<Fused>(Lock::Plans, kMostFusedRegions * kLeastWeight); });
  const graph::Settings settings{.dialect = {Framework::PyTorch, call.default_float},
                                 .threads = call::threads_for({}, call.threads)};
  const auto key = [&](auto&& word) {
    word(id_);
    word(static_cast<std::uint64_t>(settings.threads) << 8U |
         static_cast<std::uint64_t>(settings.dialect.default_float));
    call::dtypes_key(call.inputs, word);
    call::layouts_key(call.inputs, word);
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (shapes_views_[i]) word(call.inputs[i].bits);
    }
  };
  const auto matches = [&](const Fused& fused) { return call::equals(fused.key, key); };
  const std::uint64_t hash = call::hash_of(key);
  if (auto found = known.find(hash, matches)) return found;
  Fused fused = fuse(call.inputs, settings);
  fused.key = call::copy_of(key);
  return known.insert(hash, matches, std::make_shared<const Fused>(std::move(fused)), kLeastWeight);
}

void Region::run(bridge::KernelCall& call) const {
  const std::shared_ptr<const Fused> fused = find_fused(call);
  const graph::Graph& graph = fused->graph;

  // The tensors come first among the inputs, and have the first buffers.
  std::vector<char*> addresses(graph.buffers.size());
  for (std::size_t i = 0; i < call.inputs.size() && call.inputs[i].is_array(); ++i)
    addresses[i] = call.inputs[i].data;
  for (const auto& [tensor, donor] : fused->allocated) {
    const plan::Layout& layout = tensor.strided.layout;
    addresses[tensor.buffer] = call.allocate(tensor.dtype, layout.shape, layout.strides,
                                             graph.buffers[tensor.buffer].place, donor);
  }

  RegionFrontend frontend;
  std::array<Operand, kMaxOperands> room;  // NOLINT(*-member-init)
  const auto address_of = [&](graph::BufferId id) { return addresses[id]; };
  for (const graph::Node& node : graph.nodes) {
    const std::span<Operand> operands = graph::operands_of(graph, node, address_of, room);
    for (Operand& operand : operands) {
      if (operand.stand_in != 0) operand = call.inputs[operand.stand_in - 1];
    }
    call::run({*node.formula, operands, node.settings.dialect, node.settings.config,
               node.settings.threads},
              frontend);
  }
}

}  // namespace lanewise::python::torch
