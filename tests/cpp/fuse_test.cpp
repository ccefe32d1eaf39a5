#include <lanewise/lanewise.hpp>

#include <thread>

#include "support.hpp"

namespace lanewise {
namespace {

using testing::ElementsAre;

class Fuse : public testing::Test {
 protected:
  /// Since the test began.
  std::uint64_t launches() const { return stats().launches - launches_; }

  const Pointwise<2, 1> add = pointwise([](auto a, auto b) { return a + b; }, "add");
  const Pointwise<2, 1> mul = pointwise([](auto a, auto b) { return a * b; }, "mul");
  std::vector<float> x{1, 2, 3, 4};

 private:
  std::uint64_t launches_ = stats().launches;
};

TEST_F(Fuse, AChainThroughViewsIsOneKernelWhoseResultIsAnOrdinaryArray) {
  const auto steps = fuse([&](const View& given, double scale) {
    const Array scaled = mul(given, scale);
    return add(scaled.slice(0, 1), mul(scaled.slice(0, 0, -1), -2));
  });
  const Array result = steps(std::as_const(x), 10);
  EXPECT_EQ(launches(), 1);
  EXPECT_THAT(std::span(result.data<float>(), 3), ElementsAre(0, -10, -20));
  EXPECT_EQ(add(result, 1).at<float>(2), -19);
}

TEST_F(Fuse, ArgumentsThatOverlapKeepTheOrderOfTheirCalls) {
  const auto twice = fuse([&](auto low, auto high) {
    mul.into({low}, low, 10);
    add.into({high}, high, 1);
  });
  twice(view_of(x).slice(0, 0, 3), view_of(x).slice(0, 1));
  EXPECT_THAT(x, ElementsAre(10, 21, 31, 5));
}

TEST_F(Fuse, ALoopMayBranchOnValuesAndKeepAPointer) {
  const auto grow = fuse([&](const View& given) {
    int steps = 0;
    for (; add(given, 0).at<float>(0) < 100; ++steps) mul.into({given}, given, 2);
    auto* first = given.data<float>();
    const Array before = add(given, 0);
    *first = 0;
    add.into({given}, given, 1);
    return std::tuple(steps, before.at<float>(0), *first);
  });
  EXPECT_EQ(grow(x), std::tuple(7, 128, 1));
}

TEST_F(Fuse, MemoryThatIsNoArgumentIsUsedAtOnce) {
  std::vector<float> outside{1, 1, 1, 1};
  const auto function = fuse([&](auto given) {
    add.into({given}, given, 1);
    const Array sum = add(x, outside);
    outside[0] = 100;
    mul.into({outside}, outside, sum);
    return outside[0];
  });
  EXPECT_EQ(function(x), 300);
}

TEST_F(Fuse, AnotherThreadFindsTheValues) {
  float seen = 0;
  fuse([&](auto given) {
    const Array doubled = mul(given, 2);
    std::thread([&] { seen = doubled.at<float>(3); }).join();
  })(x);
  EXPECT_EQ(seen, 8);
}

TEST_F(Fuse, AnErrorComesFromItsCallAndEarlierWritesHold) {
  const auto function = fuse([&](auto given) {
    add.into({given}, given, 1);
    add(given, given.slice(0, 1));
    add.into({given}, given, 1);
  });
  EXPECT_THAT([&] { function(x); }, refuses(ErrorKind::Value, "add: argument"));
  EXPECT_THAT(x, ElementsAre(2, 3, 4, 5));
  const auto writes = fuse([&](auto given) { add.into({given}, given, 1); });
  EXPECT_THAT([&] { writes(std::as_const(x)); }, refuses(ErrorKind::Value, "read-only"));
}

TEST_F(Fuse, ItTakesListsAndWorksInsideItselfAStreamAndAProgram) {
  const auto inner = fuse([&](const std::vector<View>& all) {
    for (const View& each : all) add.into({each}, mul(each, 2), 1);
  });
  const std::vector halves{view_of(x).slice(0, 0, 2), view_of(x).slice(0, 2)};
  fuse([&](const auto& all) { inner(all); })(halves);
  EXPECT_EQ(launches(), 2);
  prepare(inner, halves)(halves);
  const Stream stream;
  {
    const StreamScope scope(stream);
    inner(halves);
  }
  stream.synchronize();
  EXPECT_THAT(x, ElementsAre(15, 23, 31, 39));
}

TEST_F(Fuse, ALongLoopCompilesAFewKernels) {
  const std::uint64_t before = stats().compiles;
  const Array sum = fuse([&](const View& given) {
    Array total = mul(given, 0);
    for (int i = 0; i < 3000; ++i) total = add(total, given);
    return total;
  })(x);
  EXPECT_EQ(sum.at<float>(3), 12000);
  EXPECT_LE(stats().compiles - before, 4);
}

}  // namespace
}  // namespace lanewise
