#include <numeric>

#include "graph/liveness.hpp"
#include "graph/overlaps.hpp"
#include "graph_rig.hpp"

namespace lanewise::graph {
namespace {

using testing::ElementsAre;
using Array = Rig::Array;
const Scalar kTwo = Scalar::of(2);
constexpr std::array<std::int64_t, 2> kSwapped{1, 0};

TEST(Fuser, AChainIsOneKernelThatStoresOnlyItsEnd) {
  Rig rig;
  const Array a = rig.input({6, 8});
  const Array left = rig.apply("add", {a, kTwo});
  rig.keep(rig.apply("mul", {rig.apply("tanh", {left}), rig.apply("sub", {a, rig.input({8})})}));
  EXPECT_THAT(rig.fused(), ElementsAre(1));
}

TEST(Fuser, UpdatesInPlaceShareOnePass) {
  Rig rig;
  const Array mean = rig.input({9});
  const Array weight = rig.input({9});
  rig.apply("mul", {mean, kTwo}, {mean});
  rig.apply("add", {mean, rig.input({9})}, {mean});
  rig.apply("sub", {weight, mean}, {weight});
  EXPECT_THAT(rig.fused(), ElementsAre(2));
  EXPECT_TRUE(is_in_place(rig.graph.nodes[0]));
}

TEST(Fuser, SiblingsJoinOnlyIfTheyShareALargeInput) {
  Rig rig;
  const Array a = rig.input({6, 8});
  const Array row = rig.input({8});
  rig.keep(rig.apply("add", {a, row}));
  rig.keep(rig.apply("mul", {rig.input({6, 8}), row}));
  rig.keep(rig.apply("neg", {a}));
  EXPECT_THAT(rig.fused(), ElementsAre(1, 2));
}

TEST(Fuser, AProducerSinksPastForeignWorkThatDoesNotNeedIt) {
  Rig rig;
  const Array a = rig.input({9});
  const Array gate = rig.apply("tanh", {rig.foreign(a)});
  rig.keep(rig.apply("mul", {gate, rig.foreign(a)}));
  EXPECT_THAT(rig.fused(), ElementsAre(0, 0, 1));
}

TEST(Fuser, NoKernelLiesOnBothSidesOfForeignWork) {
  Rig rig;
  const Array first = rig.apply("neg", {rig.input({9})});
  rig.keep(rig.apply("mul", {first, rig.foreign(first)}));
  EXPECT_THAT(rig.fused(), ElementsAre(1, 0, 1));
}

TEST(Fuser, EachSweepOfAStencilIsOneKernel) {
  Rig rig;
  std::array arrays{rig.input({12}), rig.input({12})};
  for (int sweep = 0; sweep < 40; ++sweep, std::swap(arrays[0], arrays[1])) {
    const Array& from = arrays[0];
    const Array middle = rig.apply("div", {from.rows(1, -1), kTwo});
    const Array sides = rig.apply("sub", {from.rows({}, -2), from.rows(2, {})});
    rig.assign(arrays[1].rows(1, -1), rig.apply("add", {middle, sides}));
  }
  EXPECT_EQ(rig.fused(), std::vector(40, 1));
  for (const Node& node : rig.graph.nodes) EXPECT_EQ(node.formula, rig.graph.nodes[0].formula);
}

TEST(Fuser, AnInputThatIsOverwrittenOutOfStepIsReadFirst) {
  Rig rig;
  const Array a = rig.input({12});
  rig.apply("add", {a.rows(1, {}), a.rows({}, -1)}, {a.rows(1, {})});
  EXPECT_THAT(rig.fused(), ElementsAre(1, 1));
}

TEST(Fuser, ItLooksThroughTransposesReshapesAndSlices) {
  Rig rig;
  const Array sum = rig.apply("add", {rig.input({6, 8}), rig.input({8})});
  const Array flat = rig.apply("tanh", {sum.as(*reshape(sum.strided, plan::Dims{48}))});
  const Array square = flat.as(*reshape(flat.strided, plan::Dims{6, 8}));
  const Array turned = rig.apply("neg", {square.as(permute(square.strided, kSwapped))});
  rig.keep(rig.apply("abs", {turned.rows(1, 3)}));
  EXPECT_THAT(rig.fused(), ElementsAre(1));
}

TEST(Fuser, ACheapValueIsComputedForEachViewAndACostlyOneIsStored) {
  for (const bool is_costly : {false, true}) {
    Rig rig;
    const Array value = rig.apply(is_costly ? "lgamma" : "abs", {rig.input({12})});
    rig.keep(rig.apply("sub", {value.rows(1, {}), value.rows({}, -1)}));
    EXPECT_EQ(rig.fused().size(), is_costly ? 2 : 1);

    Rig wide;
    wide.keep(wide.apply(
        "mul", {wide.input({6, 8}), wide.apply(is_costly ? "sin" : "abs", {wide.input({8})})}));
    EXPECT_EQ(wide.fused().size(), is_costly ? 2 : 1);
  }
}

TEST(Fuser, AValueIsNotComputedAgainFromInputsThatHaveChanged) {
  Rig rig;
  const Array a = rig.input({12});
  const Array before = rig.apply("neg", {a});
  rig.assign(a.rows({}, 3), rig.input({3}));
  rig.keep(rig.apply("abs", {before.rows(1, {})}));
  EXPECT_EQ(rig.fused().size(), 3);
}

TEST(Fuser, DeadStoresGo) {
  Rig rig;
  const Array a = rig.input({6, 8});
  rig.apply("exp", {a});
  rig.apply("sin", {rig.input({2, 8})}, {a.rows(1, 3)});
  rig.apply("neg", {rig.input({6, 8})}, {a});
  EXPECT_THAT(rig.fused(), ElementsAre(1));
  EXPECT_THAT(rig.graph.nodes[0].origins, ElementsAre(2));
}

TEST(Fuser, ACommonCallRunsOnceUnlessItsInputChanged) {
  for (const bool changes : {false, true}) {
    Rig rig;
    const Array a = rig.input({9});
    rig.keep(rig.foreign(rig.apply("exp", {rig.apply("add", {a, kTwo})})));
    if (changes) rig.assign(a.rows(4, 5), rig.input({1}));
    rig.keep(rig.foreign(rig.apply("exp", {rig.apply("add", {a, kTwo})})));
    EXPECT_EQ(rig.fused().size(), changes ? 5 : 3);
  }
}

// Work that is linear in a kernel's calls, or in a call's origins, is done once for each call.
TEST(Fuser, NeitherCopiesNorRepeatsGrowANodeWithoutBound) {
  Rig copies;
  Array last = copies.input({3});
  for (int i = 0; i < 1500; ++i) last = copies.call("inputs 1; return 0", {last})[0];
  copies.keep(last);
  EXPECT_EQ(copies.fused().size(), 3);

  Rig repeats;
  const Array a = repeats.input({3});
  for (int i = 0; i < 200; ++i) repeats.keep(repeats.foreign(repeats.apply("neg", {a})));
  EXPECT_EQ(repeats.fused().size(), 201);
  EXPECT_LT(repeats.graph.nodes[0].origins.size(), 64);
}

TEST(Fuser, ASeamRoundsAndHidesConstants) {
  Rig rig(Framework::PyTorch);
  const Array half = rig.input({64}, DType::BFloat16);
  rig.keep(rig.apply("mul", {rig.apply("exp", {half}), rig.apply("sin", {half})}));
  // For a constant exponent the op would take a root, which gives -0 where `pow` gives 0.
  const Array x = rig.apply("mul", {rig.input({64}), Scalar::of(0.0)});
  const Array exponent = rig.call(
      "inputs 1; const float64 weak 3fe0000000000000; op fill 0 1; "
      "return 2",
      {x})[0];
  rig.keep(rig.apply("pow", {x, exponent}));
  EXPECT_THAT(rig.fused(), ElementsAre(1, 1));
  rig.check(/*compiles=*/true);
}

TEST(Fuser, KernelsStayWithinTheLimitsOnOperandsAndLength) {
  Rig rig;
  Array sum = rig.input({3});
  for (int i = 0; i < 300; ++i) sum = rig.apply("add", {sum, rig.input({3})});
  for (int i = 0; i < 300; ++i) sum = rig.apply("add", {sum, Scalar::of(i)});
  for (int i = 0; i < 100; ++i) sum = rig.apply("tanh", {sum});
  rig.keep(sum);
  EXPECT_LT(rig.fused().size(), 30);
  for (const Node& node : rig.graph.nodes) EXPECT_LE(node.length, 512);
}

TEST(Liveness, TemporariesTakeTurnsInTwoBuffers) {
  Rig rig;
  Array value = rig.input({9});
  for (int i = 0; i < 10; ++i) value = rig.foreign(value);
  rig.keep(value);
  share_temporaries(rig.graph, 1);
  rig.check();
  const auto lifetimes = find_lifetimes(rig.graph);
  EXPECT_EQ(std::ranges::count_if(lifetimes, [](const auto& x) { return x.has_value(); }), 4);
}

/// Draws calls on views of a few arrays and of earlier results, with writes to any of them.
class RandomGraph {
 public:
  explicit RandomGraph(int seed)
      : rig(seed % 2 == 0 ? Framework::NumPy : Framework::PyTorch, seed), random_(seed) {
    for (int i = 0; i < 3; ++i) {
      arrays_.push_back(rig.input(
          {4, 6}, random_.pick({DType::Float32, DType::Float32, DType::Float32, DType::Float64,
                                DType::Float16, DType::Int32, DType::Complex64})));
    }
    for (std::int64_t i = random_.one_in(8) ? 300 : random_.between(2, 30); i > 0; --i) {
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
    });
    if (steps.starts_with("op pow") && !is_inexact(first.dtype)) return;
    for (const Array& result : rig.call("inputs 2; " + steps, {first, second}, outputs)) {
      arrays_.push_back(result);
      if (random_.one_in(8)) rig.keep(result);
    }
  }

  Random random_;
  std::vector<Array> arrays_;
};

TEST(Fuser, RandomGraphsGiveTheBitsOfTheirCallsOneByOne) {
  std::size_t calls = 0;
  std::size_t kernels = 0;
  for (int seed = 0; seed < sweep_size(150) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph drawn(seed);
    Graph& graph = drawn.rig.graph;
    calls += graph.nodes.size();
    kernels += drawn.rig.fused().size();
    share_temporaries(graph, 1);
    drawn.rig.check(/*compiles=*/seed < 12 && graph.nodes.size() < 20);
  }
  EXPECT_LT(kernels, 2 * calls / 3);
}

}  // namespace
}  // namespace lanewise::graph
