#include "graph/overlaps.hpp"
#include "graph_rig.hpp"

// The calls here are not fused, so that a few kernels serve them all.
namespace lanewise::graph {
namespace {

constexpr std::int64_t kHeight = 96;
constexpr std::int64_t kWidth = 6;
/// Half of it holds less than two arrays, and a row is too small to be cut.
constexpr std::int64_t kTinyCache = 8 << 10;

/// Finds the sweeps of the rig's calls, and checks their results.
std::vector<Sweep> swept(Rig& rig, int threads = 1) {
  copy_overlapped_inputs(rig.graph);
  for (Node& node : rig.graph.nodes) node.settings.threads = threads;
  std::vector<Sweep> sweeps = find_sweeps(rig.graph, kTinyCache);
  rig.check(/*compiles=*/false, sweeps);
  return sweeps;
}

void smooth(Rig& rig, const Rig::Array& a) {
  rig.apply("add", {a.rows({}, -2), a.rows(2, {})}, {a.rows(1, -1)});
}

TEST(Sweep, EachTimeStepTrailsTheLastByItsReach) {
  Rig rig;
  std::array arrays{rig.input({kHeight, kWidth}), rig.input({kHeight, kWidth})};
  for (int step = 0; step < 5; ++step, std::swap(arrays[0], arrays[1]))
    rig.apply("sub", {arrays[0].rows({}, -2), arrays[0].rows(2, {})}, {arrays[1].rows(1, -1)});
  const std::vector<Sweep> sweeps = swept(rig, 3);
  ASSERT_EQ(sweeps.size(), 1);
  ASSERT_EQ(sweeps[0].parts.size(), 5);
  for (std::size_t step = 0; step < 5; ++step) EXPECT_EQ(sweeps[0].parts[step].lag, step);
}

TEST(Sweep, TheTemporariesOfStepsInPlaceShareTwoWindows) {
  Rig rig;
  const Rig::Array a = rig.input({kHeight, kWidth});
  for (int step = 0; step < 6; ++step) smooth(rig, a);
  const std::vector<Sweep> sweeps = swept(rig, 2);
  ASSERT_EQ(sweeps.size(), 1);
  EXPECT_EQ(sweeps[0].windows.size(), 12);
  EXPECT_LT(sweeps[0].window_bytes, 4 * kHeight * kWidth / 2);
}

TEST(Sweep, ItGoesOnThroughReductionsOfRowsAndLookups) {
  Rig rig;
  const Rig::Array a = rig.input({kHeight, kWidth});
  const Rig::Array found =
      rig.look_up(rig.input({kHeight}), rig.input({kHeight, kWidth}, DType::Int32));
  const Rig::Array sums = rig.reduce("sum", rig.apply("add", {a, found}), 1);
  rig.apply("sub", {a.rows(1, {}), sums.rows({}, -1)}, {a.rows(1, {})});
  const std::vector<Sweep> sweeps = swept(rig, 2);
  ASSERT_EQ(sweeps.size(), 1);
  EXPECT_EQ(sweeps[0].parts.size(), 4);
  EXPECT_EQ(sweeps[0].windows.size(), 3);
}

TEST(Sweep, ItEndsBeforeAWriteToATableThatLaterBandsRead) {
  Rig rig;
  const Rig::Array table = rig.input({16 * kHeight});
  const Rig::Array indices = rig.input({16 * kHeight}, DType::Int32);
  const Rig::Array found = rig.look_up(table, indices);
  rig.apply("add", {found, found}, {table});
  for (const Sweep& sweep : swept(rig)) EXPECT_GT(sweep.first, 0);
}

TEST(Sweep, ItEndsBeforeAWriteToARowThatEveryBandReads) {
  Rig rig;
  const Rig::Array a = rig.input({2 * kHeight, kWidth});
  const Rig::Array row = rig.input({kWidth});
  for (int step = 0; step < 3; ++step) rig.apply("add", {a, row}, {a});
  rig.apply("neg", {row}, {row});
  EXPECT_EQ(swept(rig).at(0).parts.size(), 3);
}

TEST(Sweep, ItEndsAtACallThatCanFailOrThatHasOtherThreads) {
  for (const bool can_fail : {false, true}) {
    Rig rig;
    const Rig::Array a = rig.input({2 * kHeight, kWidth});
    for (int step = 0; step < 5; ++step) rig.apply("add", {a, a}, {a});
    rig.graph.nodes[3].can_fail = can_fail;
    rig.graph.nodes[3].settings.threads = can_fail ? 1 : 2;
    EXPECT_EQ(find_sweeps(rig.graph, kTinyCache).at(0).parts.size(), 3);
  }
}

TEST(Sweep, ABandOfOneElementIsNotFilledFromZeroDimensionalTensors) {
  Rig rig(Framework::PyTorch);
  const Rig::Array a = rig.input({16 * kHeight});
  for (int step = 0; step < 3; ++step) rig.apply("add", {a, a}, {a});
  rig.call("inputs 1; op neg 0; return 1", {rig.input({})}, {rig.input({})});
  rig.graph.nodes.back().arguments.back() = rig.graph.nodes[0].arguments.back();
  EXPECT_EQ(find_sweeps(rig.graph, kTinyCache).at(0).parts.size(), 3);
}

TEST(Sweep, TwoStepsBetweenWholeArraysAreFasterApart) {
  Rig rig;
  const Rig::Array a = rig.input({kHeight, kWidth});
  const Rig::Array b = rig.input({kHeight, kWidth});
  rig.assign(b.rows(1, {}), a.rows({}, -1));
  rig.assign(a.rows(1, {}), b.rows({}, -1));
  EXPECT_TRUE(swept(rig).empty());
}

/// Draws stencils that reach either way, in place or not, among calls that may end a sweep.
class RandomSteps {
 public:
  RandomSteps(Rig& rig, int seed) : rig_(rig), random_(seed) {
    for (int i = 0; i < 3; ++i) arrays_.push_back(rig.input({kHeight, kWidth}));
    rig.graph.buffers[arrays_[2].buffer].is_kept = random_.one_in(2);
    for (std::int64_t i = random_.between(3, 12); i > 0; --i) add_step();
    rig.keep(arrays_.back());
  }

 private:
  /// Half the time, one of the newest.
  Rig::Array any_array() {
    const auto last = std::ssize(arrays_) - 1;
    return arrays_[static_cast<std::size_t>(
        random_.between(random_.one_in(2) ? 0 : last - 1, last))];
  }

  /// So many consecutive rows, of some array.
  Rig::Array any_rows(std::int64_t count) {
    Rig::Array array = any_array();
    if (array.shape()[0] < count) array = arrays_[0];
    const std::int64_t start = random_.between(0, array.shape()[0] - count);
    return array.rows(start, start + count);
  }

  static Rig::Array cut(const Rig::Array& x, int dim, std::optional<std::int64_t> start,
                        std::optional<std::int64_t> stop, std::int64_t step = 1) {
    return x.as(slice(x.strided, dim, start, stop, step));
  }

  static Rig::Array column_of(const Rig::Array& x) { return x.as(select(x.strided, 1, 0)); }

  void add_step() {
    const std::int64_t count = std::min(any_array().shape()[0], kHeight - random_.between(0, 3));
    const Rig::Array x = any_rows(count);
    const Rig::Array y = any_rows(count);
    const Rig::Array z = any_rows(count);
    const auto edge = random_.pick<std::int64_t>({0, 1, count - 1});
    switch (random_.between(0, 23)) {
      case 0: return rig_.assign(x.rows(edge, edge + 1), any_rows(1));
      case 1: return rig_.assign(x.rows(0, 1), y.rows(edge, edge + 1));
      case 2: return rig_.assign(cut(x, 1, 0, 1), cut(y, 1, -1, {}));
      case 3: return rig_.assign(cut(x, 1, 1, {}), cut(y, 1, {}, -1));
      case 4: return rig_.assign(x, cut(y, 0, {}, {}, -1));
      case 5: return rig_.assign(cut(x, 0, {}, -1, 2), cut(y, 0, 1, {}, 2));
      case 6: return rig_.assign(x.rows(0, count / 2), cut(y, 0, 1, {}, 2));
      case 7: return arrays_.push_back(rig_.apply("sub", {x, y.rows(edge, edge + 1)}));
      case 8: return arrays_.push_back(rig_.apply("sub", {x, rig_.reduce("amax", y, 1)}));
      case 9: return arrays_.push_back(rig_.apply("sub", {x, rig_.reduce("amax", y, 2)}));
      case 10:
        return arrays_.push_back(
            rig_.call("inputs 1; reduce amax 0 _; op sub 0 1 _; "
                      "rows 2 kept whole; return 2",
                      {x})[0]);
      case 11:
        return arrays_.push_back(
            rig_.call("inputs 1; index _; cast float32 1; op sub 0 2 _; return 3", {x})[0]);
      case 12: return arrays_.push_back(rig_.look_up(column_of(y), indices_.rows(0, count)));
      case 13:
      case 14:
      case 15:
      case 16: rig_.apply("sub", {x, y}, {z}); return;
      default: return arrays_.push_back(rig_.apply("sub", {x, y}));
    }
  }

  Rig& rig_;
  Random random_;
  std::vector<Rig::Array> arrays_;
  Rig::Array indices_ = rig_.input({kHeight, kWidth}, DType::Int32);
};

TEST(Sweep, RandomStepsGiveTheBitsOfTheirCallsOneByOne) {
  std::size_t windows = 0;
  const int seeds = sweep_size(300);
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Rig rig(Framework::NumPy, seed);
    const RandomSteps drawn(rig, seed);
    for (const Sweep& sweep : swept(rig, seed % 4 == 0 ? 3 : 1)) windows += sweep.windows.size();
  }
  EXPECT_GT(windows, seeds / 2);
}

}  // namespace
}  // namespace lanewise::graph
