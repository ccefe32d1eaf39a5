#include "graph/overlaps.hpp"

#include <algorithm>

#include "base/fork.hpp"
#include "graph/costs.hpp"
#include "graph/passes.hpp"
#include "plan/overlap.hpp"

namespace lanewise::graph {
namespace {

bool is_overwritten_early(const Node& call, const Argument& input) {
  const View& read = input.view;
  const auto clobbers = [&](const Argument& output) {
    const View& written = output.view;
    // Another dtype of the same size is still the same element.
    const bool is_same_element =
        !input.is_table && read.offset == written.offset && read.layout == written.layout;
    return output.writes() && !is_same_element && may_overlap(read, written);
  };
  return input.reads() && std::ranges::any_of(call.arguments, clobbers);
}

/// Returns the call that copies the input, and leaves the input reading the copy.
Node copy_of(Graph& graph, const Node& call, Argument& input) {
  static constinit PerProcess<std::shared_ptr<const ops::Formula>> identity;
  // What a broadcast repeats is copied once.
  plan::Layout source{{}, {}, input.view.layout->itemsize};
  plan::Layout reread = *input.view.layout;
  for (std::size_t dim = 0; dim < reread.rank(); ++dim) {
    if (reread.strides[dim] == 0) continue;
    source.shape.push_back(reread.shape[dim]);
    source.strides.push_back(reread.strides[dim]);
  }
  if (source.shape.empty()) source = {{1}, {0}, source.itemsize};
  View from = input.view;
  from.layout = graph.intern(source);
  const View copy = graph.add_temporary(call.settings.place, from.dtype, source.shape);
  auto stride = copy.layout->strides.begin();
  for (std::int64_t& each : reread.strides) each = each != 0 ? *stride++ : 0;
  input.view = {copy.buffer, copy.dtype, 0, graph.intern(reread)};
  return {
      .formula = identity.get([] { return ops::FormulaBuilder("copy", {"input"}).finish({0}); }),
      .settings = call.settings,
      .arguments = {Argument::read(from), Argument::write(copy)},
      .origins = call.origins};
}

}  // namespace

bool may_overlap(const View& a, const View& b) {
  return a.buffer == b.buffer &&
         plan::overlap(*a.layout, *b.layout, b.offset - a.offset) != plan::Overlap::No;
}

void copy_overlapped_inputs(Graph& graph) {
  std::vector<Node> nodes;
  nodes.reserve(graph.nodes.size());
  for (Node& node : graph.nodes) {
    for (Argument& argument : node.arguments) {
      if (!node.is_foreign() && is_overwritten_early(node, argument))
        nodes.push_back(copy_of(graph, node, argument));
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

bool copy_overwritten_broadcasts(Graph& graph, const Dependencies& dependencies) {
  std::vector<Node> nodes;
  nodes.reserve(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    for (std::size_t i = 0; i < node.arguments.size() && !node.is_foreign(); ++i) {
      Argument& argument = node.arguments[i];
      if (!argument.reads()) continue;
      const plan::Layout& layout = *argument.view.layout;
      const NodeId writer = dependencies[dependencies.id_of(id, i)].overwritten_by;
      if (writer != kNone && writer > id && !graph.nodes[writer].is_foreign() &&
          graph.nodes[writer].shape() == layout.shape && layout.shape != plan::Dims{1} &&
          is_broadcast(argument.view)) {
        nodes.push_back(copy_of(graph, node, argument));
      }
    }
    nodes.push_back(std::move(node));
  }
  const bool changed = nodes.size() != graph.nodes.size();
  graph.nodes = std::move(nodes);
  return changed;
}

bool is_in_place(const Node& call) {
  return std::ranges::any_of(call.arguments, [&](const Argument& output) {
    return output.writes() && std::ranges::any_of(call.arguments, [&](const Argument& input) {
             return input.reads() && input.view.buffer == output.view.buffer &&
                    input.view.offset == output.view.offset;
           });
  });
}

}  // namespace lanewise::graph
