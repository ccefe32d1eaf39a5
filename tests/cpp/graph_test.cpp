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

TEST(Liveness, DevicesShareNoBuffer) {
  Rig rig;
  const Array first = rig.foreign(rig.input({9}));
  const Array last = rig.foreign(rig.foreign(first));
  rig.graph.buffers[last.buffer].place = {Target::Cuda, 0};
  share_temporaries(rig.graph, 1);
  EXPECT_EQ(rig.graph.nodes.back().arguments.back().view.buffer, last.buffer);
}

}  // namespace
}  // namespace lanewise::graph
