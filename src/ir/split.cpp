#include "ir/split.hpp"

#include <algorithm>

#include "ir/canonical.hpp"

namespace lanewise::ir {
namespace {

/// Marks the nodes that `roots` need, without looking behind those in `opaque`.
std::vector<bool> needed(const Program& program, std::span<const Id> roots,
                         const std::vector<bool>& opaque) {
  std::vector<bool> live(program.nodes.size());
  for (const Id root : roots) live[root] = true;
  for (std::size_t id = live.size(); id-- > 0;) {
    if (!live[id] || opaque[id]) continue;
    for (const Id arg : program.nodes[id].arguments()) live[arg] = true;
  }
  return live;
}

/// Copies what `roots` need. Each node in `cut` becomes a uniform, and is listed in `cuts`.
Program extract(const Program& program, std::span<const Id> roots, const std::vector<bool>& cut,
                std::vector<Id>& cuts) {
  const std::vector<bool> live = needed(program, roots, cut);
  std::vector<Id> moved(program.nodes.size());
  Program part;
  for (Id id = 0; id < program.nodes.size(); ++id) {
    if (!live[id]) continue;
    Node node = program.nodes[id];
    if (cut[id]) {
      node = {Primitive::Uniform, node.dtype, {}, cuts.size()};
      cuts.push_back(id);
    }
    for (std::size_t i = 0; i < arity(node.primitive); ++i) node.args[i] = moved[node.args[i]];
    if (node.primitive == Primitive::Call) node.bits = intern(part, program.routines[node.bits]);
    moved[id] = static_cast<Id>(part.nodes.size());
    part.nodes.push_back(node);
  }
  for (const Id root : roots) part.results.push_back(moved[root]);
  return part;
}

Program extract(const Program& program, std::span<const Id> roots) {
  std::vector<Id> no_cuts;
  return extract(program, roots, std::vector<bool>(program.nodes.size()), no_cuts);
}

/// Numbers them in an order that is the same on every machine, and returns `sources` in that order.
std::vector<Id> renumber_uniforms(Program& program, const std::vector<Id>& sources) {
  std::vector<Id> ordered;
  for (const Id id : walk_order(program)) {
    Node& node = program.nodes[id];
    if (node.primitive != Primitive::Uniform) continue;
    ordered.push_back(sources[node.bits]);
    node.bits = ordered.size() - 1;
  }
  return ordered;
}

}  // namespace

Program prune(const Program& program) {
  return extract(program, program.results);
}

std::vector<std::uint32_t> renumber_inputs(Program& program) {
  std::vector<std::uint32_t> inputs;
  for (const Node& node : program.nodes) {
    if (node.primitive == Primitive::Input) inputs.push_back(static_cast<std::uint32_t>(node.bits));
  }
  std::ranges::sort(inputs);
  for (Node& node : program.nodes) {
    if (node.primitive != Primitive::Input) continue;
    const auto place = std::lower_bound(inputs.begin(), inputs.end(), node.bits);
    node.bits = static_cast<std::uint64_t>(place - inputs.begin());
  }
  return inputs;
}

Split split(const Program& program, std::size_t host_results) {
  const std::size_t count = program.nodes.size();
  std::vector<bool> varies(count);
  std::vector<bool> on_host(count);
  for (std::size_t id = 0; id < count; ++id) {
    const Node& node = program.nodes[id];
    const auto args = node.arguments();
    // The host's estimates have other bits than the target's.
    const bool is_estimate = node.primitive == Primitive::EstimateExp2 ||
                             node.primitive == Primitive::EstimateReciprocal;
    varies[id] = node.primitive == Primitive::Input || node.primitive == Primitive::Flag ||
                 node.primitive == Primitive::Reduce || is_estimate ||
                 std::ranges::any_of(args, [&](Id arg) { return varies[arg]; });
    on_host[id] = !varies[id] && node.primitive != Primitive::Const && !is_complex(node.dtype);
  }

  const std::span<const Id> results = program.results;
  Split parts;
  std::vector<Id> host_roots;
  parts.kernel =
      extract(program, results.first(results.size() - host_results), on_host, host_roots);
  parts.inputs = renumber_inputs(parts.kernel);
  host_roots = renumber_uniforms(parts.kernel, host_roots);
  for (const Id root : results.last(host_results)) host_roots.push_back(root);
  parts.host = extract(program, host_roots);
  return parts;
}

}  // namespace lanewise::ir
