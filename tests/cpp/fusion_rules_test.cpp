// The fuser's conditions that a drawn graph seldom meets, or that change only what is stored.

#include "graph/reindexing.hpp"
#include "graph_rig.hpp"

namespace lanewise::graph {
namespace {

/// How many of the fused calls do the work of one that was added.
std::ptrdiff_t copies_of(const Rig& rig, NodeId call) {
  return std::ranges::count_if(rig.graph.nodes, [&](const Node& node) {
    return std::ranges::count(node.origins, call) != 0;
  });
}

TEST(Fuser, ARowThatIsOverwrittenIsCopiedInPlaceOfTheWholeResult) {
  Rig rig;
  const Rig::Array a = rig.input({6, 8});
  rig.assign(a, rig.apply("sub", {a, a.rows(0, 1)}));
  EXPECT_THAT(rig.fused(), testing::ElementsAre(1, 1));
  EXPECT_EQ(rig.graph.nodes[0].shape(), plan::Dims{8});
}

TEST(Fuser, ARepeatThatFillsPartOfAnArrayStays) {
  Rig rig;
  const Rig::Array a = rig.input({4});
  const Rig::Array longer = rig.input({9});
  rig.graph.buffers[longer.buffer].is_kept = false;
  rig.keep(rig.apply("neg", {a}));
  rig.apply("neg", {a}, {longer.rows(0, 4)});
  rig.keep(rig.foreign(longer));
  EXPECT_THAT(rig.fused(), testing::ElementsAre(2, 0));
}

TEST(Fuser, ARepeatOfAChainIsDroppedWhole) {
  Rig rig;
  const Rig::Array a = rig.input({9});
  for (int i = 0; i < 2; ++i) rig.keep(rig.foreign(rig.apply("exp", {rig.apply("neg", {a})})));
  EXPECT_THAT(rig.fused(), testing::ElementsAre(1, 0, 0));
}

TEST(Fuser, AValueThatIsStoredAnywayIsNotComputedAgainForAView) {
  using Use = void (*)(Rig&, const Rig::Array&);
  const auto uses = std::to_array<Use>({
      [](Rig& rig, const Rig::Array& x) { rig.keep(x); },
      [](Rig& rig, const Rig::Array& x) { rig.foreign(x); },
      [](Rig& rig, const Rig::Array& x) {
        rig.apply("exp", {x});
        rig.graph.nodes.back().can_fail = true;
      },
      [](Rig& rig, const Rig::Array& x) {
        rig.keep(rig.apply("exp", {x}));
        rig.graph.nodes.back().settings.threads = 2;
      },
      [](Rig& rig, const Rig::Array& x) {
        rig.keep(rig.apply("neg", {Rig::Array{x.buffer, DType::Int32, x.strided}}));
      },
      [](Rig& rig, const Rig::Array& x) {
        rig.assign(x.rows(0, 2), rig.input({2}));
        rig.keep(rig.apply("exp", {x}));
      },
  });
  for (const Use& use : uses) {
    SCOPED_TRACE(&use - uses.data());
    Rig rig;
    const Rig::Array value = rig.apply("neg", {rig.input({12})});
    rig.keep(rig.apply("abs", {value.rows(1, {})}));
    use(rig, value);
    rig.fused();
    EXPECT_EQ(copies_of(rig, 0), 1);
  }
}

TEST(Fuser, AViewThatRunsBackOverTheStartOfARowIsStored) {
  Rig rig;
  const Rig::Array sum = rig.apply("add", {rig.input({6, 8}), rig.input({8})});
  const Strided flat = reshape(sum.strided, plan::Dims{48}).value();
  rig.keep(rig.apply("neg", {sum.as(slice(flat, 0, 10, 5, -1))}));
  EXPECT_THAT(rig.fused(), testing::ElementsAre(1, 1));
}

TEST(Fuser, NarrowItemsDoNotCoverWideOnesAtTheSamePlaces) {
  Graph graph;
  const View bytes{0, DType::Int8, 0, graph.intern({{4}, {4}, 1})};
  const View words{0, DType::Int32, 0, graph.intern({{3}, {4}, 4})};
  EXPECT_FALSE(Reindexing::find(bytes, words, {}));
}

TEST(Fuser, AGroupDoesNotRiseAboveWhatAnyOfItsPartsWaitsFor) {
  Rig rig;
  const Rig::Array early = rig.apply("neg", {rig.input({9})});
  const Rig::Array late = rig.apply("abs", {rig.foreign(early)});
  const Rig::Array free = rig.apply("exp", {rig.input({9})});
  rig.keep(late);
  rig.keep(free);
  rig.keep(rig.call("inputs 3; op mul 0 1; op mul 3 2; return 4", {late, free, early})[0]);
  EXPECT_THAT(rig.fused(), testing::ElementsAre(1, 0, 3));
}

TEST(Fuser, AZeroDimensionalTensorKeepsItsOwnPromotion) {
  for (const bool is_computed : {false, true}) {
    Rig rig(Framework::PyTorch);
    const Rig::Array x = rig.apply("exp", {rig.input({64})});
    const Rig::Array one =
        rig.foreign(rig.apply("erf", {rig.input({3}, DType::Float64)})).rows(2, 3);
    Rig::Array scalar = one.as(select(one.strided, 0, 0));
    if (is_computed) scalar = rig.apply("div", {scalar, Scalar::of(7)});
    const std::string product = "inputs 3; op mul 0 1; op mul 3 2; return 4";
    rig.keep(rig.call(product, {x, scalar, one})[0]);
    EXPECT_THAT(rig.fused(), testing::ElementsAre(1, 0, 1));
  }
}

TEST(Fuser, AnArrayMayBeBothATableAndAnOperand) {
  Rig rig;
  const Rig::Array table = rig.input({9});
  rig.keep(rig.apply("add", {rig.look_up(table, rig.input({9}, DType::Int32)), table}));
  EXPECT_THAT(rig.fused(), testing::ElementsAre(1));
}

TEST(Fuser, APairIsCopiedForEachAxisOnlyIfThatSavesItsStore) {
  enum Case : std::uint8_t { Plain, Kept, CanFail, Dense, ReadAsItIs, ReadByAView, Patched, End };
  for (int kind = Plain; kind < End; ++kind) {
    SCOPED_TRACE(kind);
    Rig rig;
    const Rig::Array pair =
        rig.apply("atan2", {rig.input({6, kind == Dense ? 8 : 1}), rig.input({8})});
    rig.graph.nodes[0].can_fail = kind == CanFail;
    if (kind == Kept) rig.keep(pair);
    if (kind == ReadAsItIs) rig.keep(rig.foreign(pair));
    if (kind == ReadByAView) rig.keep(rig.reduce("sum", pair.rows(1, {}), 1));
    for (const int axes : {1, 2}) rig.keep(rig.reduce("sum", pair, axes));
    if (kind == Patched) {
      rig.assign(pair.rows(0, 1), rig.input({8}));
      rig.keep(rig.reduce("amax", pair, 1));
    }
    rig.fused();
    EXPECT_EQ(copies_of(rig, 0), kind == Plain ? 2 : 1);
  }
}

TEST(Fuser, AKernelHasAtMostFourReductions) {
  Rig rig;
  const Rig::Array a = rig.input({6, 8});
  for (const char* name : {"sum", "amax", "amin", "prod", "mean"}) rig.keep(rig.reduce(name, a, 1));
  EXPECT_THAT(rig.fused(), testing::ElementsAre(4, 1));
}

TEST(Fuser, AShortSumKeepsItsDtypeAndItsZero) {
  Rig rig;
  const Rig::Array a = rig.apply("abs", {rig.input({6, 3})});
  const std::string sum = "inputs 1; reduce sum 0 _; rows 1 dropped reduced; return 1";
  rig.keep(rig.call(sum, {rig.apply("gt", {a, Scalar::of(1)})})[0]);
  rig.keep(rig.call(sum, {rig.apply("mul", {a, Scalar::of(-0.0)})})[0]);
  rig.fused();
  EXPECT_EQ(std::ranges::count_if(rig.graph.nodes, &Node::has_rows), 1);
}

TEST(Fuser, WorkOnAReducedResultTakesItsRowsOnlyIfItCanJoin) {
  for (const int obstacle : {0, 1, 2}) {
    Rig rig;
    const Rig::Array sums = rig.reduce("sum", rig.input({6, 8}), 1);
    rig.graph.nodes[0].can_fail = obstacle == 1;
    if (obstacle == 2) rig.graph.nodes[0].settings.threads = 2;
    rig.keep(rig.apply("neg", {sums}));
    rig.fused();
    EXPECT_EQ(rig.graph.nodes.back().has_rows(), obstacle == 0);
  }
}

TEST(Fuser, AReductionIsCutIntoCoordinatesOnlyIfEachStandsAlone) {
  const auto endings = std::to_array({
      "reduce sum 0 _; rows 2 kept reduced; return 3",
      "reduce sum 0 _; rows 3 kept reduced; return 3",
      "reduce sum 0 _; op sub 0 3 _; rows 2 kept whole; return 4",
      "index _; op mul 0 3; reduce sum 4 _; rows 2 kept reduced; return 5",
      "lookup last 1 2; op mul 0 3; reduce sum 4 _; rows 2 kept reduced; return 5",
  });
  for (const char* ending : endings) {
    SCOPED_TRACE(ending);
    Rig rig;
    const Rig::Array weights = rig.apply("exp", {rig.input({6, 8, 1})});
    const Rig::Array forces = rig.apply("mul", {rig.input({6, 8, 3}), weights});
    const Rig::Array indices = rig.input({6, 8, 3}, DType::Int32);
    rig.keep(rig.call(std::string("inputs 3; ") + ending, {forces, rig.input({3}), indices})[0]);
    rig.fused();
    EXPECT_EQ(rig.graph.nodes.back().shape().size(), ending == endings[0] ? 2 : 3);
  }
}

}  // namespace
}  // namespace lanewise::graph
