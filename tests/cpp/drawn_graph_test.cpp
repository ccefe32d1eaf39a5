// The fuser and its dependencies, on graphs that nobody chose.

#include <bitset>
#include <numeric>

#include "graph/costs.hpp"
#include "graph/dependencies.hpp"
#include "graph/liveness.hpp"
#include "graph/overlaps.hpp"
#include "graph_rig.hpp"

namespace lanewise::graph {
namespace {

/// Draws calls on views of a few arrays and of earlier results, with writes to any of them.
class RandomGraph {
 public:
  using Array = Rig::Array;

  explicit RandomGraph(int seed)
      : rig(seed % 2 == 0 ? Framework::NumPy : Framework::PyTorch, seed),
        random_(seed),
        odds_(seed % 3 == 0 ? 1000 : 6) {
    for (int i = 0; i < 3; ++i) {
      arrays_.push_back(rig.input(
          {4, 6}, random_.pick({DType::Float32, DType::Float32, DType::Float32, DType::Float64,
                                DType::Float16, DType::Int32, DType::Complex64})));
    }
    rig.graph.buffers[arrays_[2].buffer].is_kept = random_.one_in(2);
    for (std::int64_t i = random_.one_in(8) && odds_ > 6 ? 300 : random_.between(2, 30); i > 0;
         --i) {
      try {
        add_node();
      } catch (const Error&) {  // Such dtypes or shapes are refused, and nothing was added.
      }
    }
    rig.keep(arrays_.back());
  }

  Rig rig;  // NOLINT(*-non-private-member-variables-in-classes)

 private:
  Array any_array() {
    const auto last = std::ssize(arrays_) - 1;
    const std::int64_t first = random_.one_in(3) ? 0 : std::max<std::int64_t>(0, last - 2);
    return arrays_[static_cast<std::size_t>(random_.one_in(4) ? random_.between(0, 2)
                                                              : random_.between(first, last))];
  }

  Array any_view() {
    Array array = any_array();
    while (!array.shape().empty() && random_.one_in(3)) array.strided = viewed(array.strided);
    return array;
  }

  Strided viewed(const Strided& array) {
    const plan::Dims& shape = array.layout.shape;
    const std::int64_t dim = random_.between(0, std::ssize(shape) - 1);
    const std::int64_t size = shape[static_cast<std::size_t>(dim)];
    plan::Dims order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    switch (random_.between(0, 7)) {
      case 0: return permute(array, order);
      case 1: return select(array, dim, random_.between(0, size - 1));
      case 2: return reshape(array, plan::Dims{-1}).value_or(array);
      case 3: return reshape(array, plan::Dims{2, -1}).value_or(array);
      case 4: return slice(array, dim, {}, {}, random_.pick({-1, 2, -2}));
      case 5: return slice(array, dim, size / 2, {}, 1);
      case 6: return slice(array, dim, size > 1 ? 1 : 0, {}, 1);
      default: return slice(array, dim, {}, size > 1 ? -1 : 1, 1);
    }
  }

  /// A part of some array that has this shape, or that broadcasts to it.
  Array fitting(const plan::Dims& shape, bool may_broadcast) {
    Array array = any_view();
    while (array.shape().size() > shape.size()) array.strided = select(array.strided, 0, -1);
    for (std::size_t back = 1; back <= array.shape().size(); ++back) {
      const std::int64_t own = array.shape()[array.shape().size() - back];
      std::int64_t size = shape[shape.size() - back];
      if (own < size || (may_broadcast && random_.one_in(10))) size = 1;
      const std::int64_t start = random_.between(0, own - size);
      array.strided =
          slice(array.strided, -static_cast<std::int64_t>(back), start, start + size, 1);
    }
    return array;
  }

  void add_node() {
    const Array first = any_view();
    if (random_.one_in(12)) return arrays_.push_back(rig.foreign(first));
    if (random_.one_in(odds_) && !first.shape().empty()) return add_reduction(first);
    if (random_.one_in(odds_) && !first.shape().empty()) return add_lookup(first);
    if (random_.one_in(odds_) && !made_.empty()) {
      const auto [spelling, inputs] = made_[random_.bits() % made_.size()];
      return add_call(spelling, inputs, {});
    }
    Rig::Input second = fitting(first.shape(), true);
    if (random_.one_in(4)) second = Scalar::of(random_.pick({0.5, 2.0}));
    std::vector<Array> outputs;
    if (random_.one_in(3)) outputs = {random_.one_in(2) ? first : fitting(first.shape(), false)};
    if (!outputs.empty() && outputs[0].shape() != first.shape()) outputs.clear();
    const std::string steps = random_.pick({
        "op add 0 1 _; return 2",
        "op add 0 1 _; return 2",
        "op mul 0 1; return 2",
        "op sub 1 0 _; return 2",
        "op tanh 0; return 2",
        "return 0",
        "op fill 0 1; return 2",
        "op lt 0 1; op where 2 0 1; return 3",
        "op neg 0; op mul 2 1; return 2 3",
        "cast float16 0; return 2",
        "index _; op add 0 2 _; return 3",
        "op pow 0 1; return 2",
        "op maximum 0 1; return 2",
    });
    if (steps.starts_with("op pow") && !is_inexact(first.dtype)) return;
    add_call("inputs 2; " + steps, {first, second}, outputs);
  }

  void add_reduction(const Array& array) {
    if (array.dtype == DType::Complex64) return;
    const std::int64_t axes = random_.between(1, (1 << array.shape().size()) - 1);
    add_call(
        fmt::format("inputs 1; reduce {} 0 _; rows {} {} reduced; return 1",
                    random_.pick({"sum", "amax", "amin"}), axes, random_.pick({"kept", "dropped"})),
        {array}, {});
  }

  /// Its table may also be where the indices come from, or where the result goes.
  void add_lookup(const Array& array) {
    Array table = array;
    while (table.shape().size() > 1) table.strided = select(table.strided, 0, 0);
    const Array indices = random_.one_in(2) ? table : any_view();
    std::vector<Array> outputs;
    if (indices.shape() == table.shape() && random_.one_in(2)) outputs = {table};
    if (indices.dtype == DType::Complex64) return;
    add_call("inputs 2; cast int32 1; lookup last 0 2; return 3", {table, indices}, outputs);
  }

  /// Two of the formulas are said to be able to fail, and some calls have other settings.
  void add_call(const std::string& spelling, const std::vector<Rig::Input>& inputs,
                const std::vector<Array>& outputs) {
    for (const Array& result : rig.call(spelling, inputs, outputs)) {
      arrays_.push_back(result);
      if (random_.one_in(8)) rig.keep(result);
    }
    made_.emplace_back(spelling, inputs);
    Node& node = rig.graph.nodes.back();
    node.can_fail =
        spelling.find("amin") != std::string::npos || spelling.find("maximum") != std::string::npos;
    if (random_.one_in(2 * odds_)) node.settings.threads = 2;
  }

  Random random_;
  /// Against each of a reduction, a lookup and a repeat.
  int odds_;
  std::vector<std::pair<std::string, std::vector<Rig::Input>>> made_;
  std::vector<Array> arrays_;
};

/// What no bit shows: each call keeps its settings, and one that can fail runs just as it was.
void expect_same_calls(std::span<const Node> before, std::span<const Node> after) {
  for (const Node& kernel : after) {
    EXPECT_LE(kernel.reductions, kMostReductions);
    for (const NodeId origin : kernel.origins)
      EXPECT_TRUE(before[origin].settings == kernel.settings);
  }
  for (NodeId id = 0; id < before.size(); ++id) {
    const Node& call = before[id];
    const auto is_it = [&](const Node& kernel) {
      return kernel.formula == call.formula && kernel.can_fail == call.can_fail &&
             std::ranges::count(kernel.origins, id) != 0 && kernel.shape() == call.shape();
    };
    if (call.can_fail || call.is_foreign()) {
      EXPECT_EQ(std::ranges::count_if(after, is_it), 1) << "call " << id;
    }
  }
}

TEST(Fuser, RandomGraphsGiveTheBitsOfTheirCallsOneByOne) {
  std::size_t calls = 0;
  std::size_t kernels = 0;
  for (int seed = 0; seed < sweep_size(450) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph drawn(seed);
    Graph& graph = drawn.rig.graph;
    const std::vector<Node> before = graph.nodes;
    calls += before.size();
    kernels += drawn.rig.fused().size();
    expect_same_calls(before, graph.nodes);
    share_temporaries(graph, 1);
    drawn.rig.check(/*compiles=*/seed < 12 && graph.nodes.size() < 20);
  }
  EXPECT_LT(kernels, 3 * calls / 4);
}

/// Many short reads and writes of one buffer, so that its history overflows.
Graph random_accesses(Random& random, int nodes) {
  Graph graph;
  const BufferId buffer = graph.add_buffer({.is_kept = false});
  const std::int64_t reads = random.pick({1, 20});
  for (int i = 0; i < nodes; ++i) {
    const View view{buffer, DType::Int8, random.between(0, 60),
                    graph.intern({{random.between(1, 3)}, {random.between(1, 2)}, 1})};
    graph.nodes.push_back({.arguments = {random.between(0, reads) == 0 ? Argument::write(view)
                                                                       : Argument::read(view)}});
  }
  return graph;
}

constexpr NodeId kNodes = 400;

void expect_order(const Graph& graph, const Dependencies& found, NodeId id,
                  const std::bitset<kNodes>& awaited) {
  const Argument& own = graph.nodes[id].arguments[0];
  for (NodeId earlier = 0; earlier < id; ++earlier) {
    const Argument& other = graph.nodes[earlier].arguments[0];
    if (!may_overlap(own.view, other.view) || (own.reads() && other.reads())) continue;
    ASSERT_TRUE(awaited[earlier]);
    ASSERT_TRUE(own.writes() || (found[id].source != kNone && found[id].source >= earlier));
  }
}

TEST(Dependencies, NoOrderIsMissingAndNoWriteIsLost) {
  for (int seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const Graph graph = random_accesses(random, kNodes);
    const Dependencies found(graph);
    std::vector<std::bitset<kNodes>> awaited(kNodes);
    std::map<std::int64_t, NodeId> writers;
    for (NodeId id = 0; id < kNodes; ++id) {
      const Argument& own = graph.nodes[id].arguments[0];
      std::bitset<kNodes> carried;
      for (const Dependencies::Edge& edge : found.edges_into(id)) {
        (awaited[id] |= awaited[edge.earlier]).set(edge.earlier);
        if (edge.carries_value) carried.set(edge.earlier);
      }
      expect_order(graph, found, id, awaited[id]);
      for (std::int64_t i = 0; i < own.view.layout->shape[0]; ++i) {
        const std::int64_t byte = own.view.offset + i * own.view.layout->strides[0];
        if (own.writes()) writers[byte] = id;
        if (own.writes() || !writers.contains(byte)) continue;
        ASSERT_TRUE(carried[writers[byte]] || found[writers[byte]].survives);
      }
      const AccessId sibling = found[id].sibling;
      ASSERT_TRUE(sibling == kNone || found[sibling].source == found[id].source);
    }
  }
}

}  // namespace
}  // namespace lanewise::graph
