#include <set>

#include "plan/addressing.hpp"
#include "plan/overlap.hpp"
#include "support.hpp"

namespace lanewise::plan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Iteration, OrdersFlipsAndMergesDimensions) {
  const Dims shape{2, 1, 3, 4};
  const Layout out{shape, {-4, 0, 8, 24}, 4};
  const Layout last_only{{4}, {4}, 4};
  const Iteration iteration = make_iteration(shape, std::array{last_only, out}, 1);
  EXPECT_THAT(iteration.shape, ElementsAre(6, 4));
  EXPECT_THAT(iteration.operands[0].strides, ElementsAre(0, 4));
  EXPECT_THAT(iteration.operands[1].strides, ElementsAre(4, 24));
  EXPECT_EQ(iteration.operands[1].offset, -4);
}

TEST(Addressing, ATargetsLimitsAreOnlyData) {
  const Dims shape{8, 8};
  const Iteration broadcast =
      make_iteration(shape, std::array{Layout{{8}, {1}, 1}, Layout{shape, {8, 1}, 1}}, 1);
  const auto choose = [&](const BlockLimits& limits) {
    const auto name = [](std::size_t operand) { return std::to_string(operand); };
    return choose_addressing(broadcast, {"toy", true, limits}, true, name);
  };
  EXPECT_EQ(choose({true, false, false, 63}).addressing, Addressing::Block);
  EXPECT_EQ(choose({true, false, false, 62}).reason,
            "1 has a span of 63 elements (the limit is 62), which block addressing on toy cannot "
            "express");
  EXPECT_EQ(choose({false, true, true, 63}).addressing, Addressing::Linear);
}

/// Operands of 4 bytes with these strides, and an output whose gaps let no dimensions merge. It
/// comes before the last `more_outputs` of them.
Iteration walk(const Dims& shape, const std::vector<Dims>& strides, std::size_t more_outputs = 0) {
  Dims padded = shape;
  for (std::int64_t& size : padded) size += 4;
  std::vector<Layout> layouts;
  layouts.reserve(strides.size() + 1);
  for (const Dims& each : strides) layouts.push_back({shape, each, 4});
  const std::size_t inputs = strides.size() - more_outputs;
  layouts.insert(layouts.begin() + static_cast<std::ptrdiff_t>(inputs),
                 {shape, dense_layout(padded, row_major_order(shape.size()), 4).strides, 4});
  return make_iteration(shape, layouts, inputs);
}

Choice choose_on(Target target, const Iteration& iteration) {
  return choose_addressing(iteration, info(target), /*prefer_block=*/true,
                           [](std::size_t operand) { return std::to_string(operand); });
}

TEST(Addressing, EachLimitOfEachTargetIsKeptAndNoMore) {
  using enum Target;
  constexpr std::int64_t kOne = 1;
  const auto expect = [](Target target, const Iteration& iteration, const char* words) {
    EXPECT_THAT(choose_on(target, iteration).reason, HasSubstr(words)) << info(target).name;
  };
  const char* const tiled = "can tile every operand";
  for (const Target target : {Ascend, AscendA5, Cuda}) {
    expect(target, walk({8, 16}, {{64, 4}}), tiled);
    expect(target, walk({8, 16}, {{48, 4}}), "0 has dimensions that are not nested");
    expect(target, walk({8, 16}, {{128, 8}}), "0 has gaps");
    expect(target, walk({8, 16}, {{128, 8}}, 1), "1 has gaps");
    expect(target, walk({8, 16}, {{-64, 4}}), "0 has a negative stride");
    expect(target, walk({8, 16}, {{0, 4}}), target == AscendA5 ? tiled : "0 has a stride of 0");
    expect(target, walk({4, 16}, {{kOne << 32, 4}}), target == AscendA5 ? tiled : "0 has a span");
    expect(target, walk({4, 8, 16}, {{64, 128, 4}}), target == Cuda ? "not nested" : tiled);
  }
  expect(Ascend, walk({2, 16}, {{kOne << 31, 4}}), "a stride of 2147483648 bytes (the limit");
  expect(AscendA5, walk({2, 16}, {{(kOne << 40) - 1, 4}}), tiled);
  expect(AscendA5, walk({2, 16}, {{kOne << 40, 4}}), "a stride of 1099511627776 bytes (the limit");
  expect(Cuda, walk(Dims(5, 4), {}), tiled);
  expect(Cuda, walk(Dims(6, 4), {}), "6 dimensions (the limit is 5)");
}

TEST(Addressing, NestingIsJudgedAlongTheTile) {
  const Dims shape{16, 8, 16};
  const Dims transposed{4, 1024, 64};
  const Choice nested = choose_on(Target::Ascend, walk(shape, {transposed, {64, 8, 4}}));
  EXPECT_EQ(nested.addressing, Addressing::Block);
  EXPECT_EQ(nested.tile_dimension, 2);
  EXPECT_THAT(choose_on(Target::Ascend, walk(shape, {transposed, {32, 4096, 4}})).reason,
              HasSubstr("1 has dimensions that are not nested"));
}

TEST(Addressing, ATransposeIsStagedIfBothSidesAreLongAndItsDimensionsAreFew) {
  const auto of = [](const Dims& shape) {
    std::vector<std::size_t> order = row_major_order(shape.size());
    std::ranges::reverse(order);
    return choose_on(Target::Cuda, walk(shape, {dense_layout(shape, order, 4).strides})).addressing;
  };
  EXPECT_EQ(of({16, 16}), Addressing::Block);
  EXPECT_EQ(of({15, 16}), Addressing::Linear);
  EXPECT_EQ(of({16, 15}), Addressing::Linear);
  EXPECT_EQ(of({16, 2, 2, 2, 16}), Addressing::Block);
  EXPECT_EQ(of({16, 2, 2, 2, 2, 16}), Addressing::Linear);
}

TEST(Addressing, OnlyTheInputsThatAreStagedDecideOnDescriptors) {
  const auto has_them = [](const Iteration& iteration) {
    const Choice choice = choose_on(Target::Cuda, iteration);
    EXPECT_EQ(choice.addressing, Addressing::Block);
    return choice.descriptors;
  };
  const Dims shape{16, 16};
  const Dims transposed{4, 64};
  EXPECT_TRUE(has_them(walk(shape, {transposed, {68, 4}, {4, 0}})));
  EXPECT_FALSE(has_them(walk(shape, {transposed, {4, 68}})));
  EXPECT_FALSE(has_them(walk(shape, {transposed}, 1)));
  Iteration indexed = walk(shape, {transposed});
  indexed.operands[0].is_index = true;
  EXPECT_FALSE(has_them(indexed));
}

TEST(Addressing, AStrideThatIsNotWholeElementsIsIndexedInBytes) {
  constexpr std::int64_t kStride = std::int64_t{1} << 31;
  EXPECT_EQ(choose_on(Target::Cpu, walk({2}, {{kStride}})).index_bits, 32);
  EXPECT_EQ(choose_on(Target::Cpu, walk({2}, {{kStride + 1}})).index_bits, 64);
}

Layout random_layout(Random& random) {
  Layout layout{{}, {}, random.pick<std::int64_t>({1, 2, 4})};
  for (auto rank = random.between(0, 3); rank > 0; --rank) {
    layout.shape.push_back(random.between(1, 4));
    layout.strides.push_back(random.between(-24, 24));
  }
  return layout;
}

std::multiset<std::int64_t> bytes_of(const Layout& layout, std::int64_t start) {
  std::multiset<std::int64_t> bytes;
  for (std::int64_t i = 0; i < layout.itemsize; ++i) bytes.insert(start + i);
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    for (const std::int64_t byte : std::multiset(bytes)) {
      for (std::int64_t i = 1; i < layout.shape[dim]; ++i)
        bytes.insert(byte + i * layout.strides[dim]);
    }
  }
  return bytes;
}

Overlap verdict(bool shared) {
  return shared ? Overlap::Yes : Overlap::No;
}

TEST(Overlap, AgreesWithListingEveryByte) {
  for (int seed = 0; seed < 5000; ++seed) {
    Random random(seed);
    const Layout a = random_layout(random);
    const Layout b = random_layout(random);
    const std::int64_t distance = random.between(-30, 30);
    const auto ours = bytes_of(a, 0);
    const auto theirs = bytes_of(b, distance);
    const bool shared = std::ranges::any_of(ours, [&](auto byte) { return theirs.contains(byte); });
    ASSERT_EQ(overlap(a, b, distance), verdict(shared)) << "seed " << seed;
    ASSERT_EQ(self_overlap(a), verdict(std::ranges::adjacent_find(ours) != ours.end())) << seed;
  }
}

TEST(Overlap, DecidesLargeSlicesAndGivesUpOnSubsetSums) {
  const Layout half{{1 << 20, 500}, {8000, 8}, 8};
  EXPECT_EQ(overlap(half, half, 4000), Overlap::No);
  EXPECT_EQ(overlap(half, half, 3992), Overlap::Yes);
  EXPECT_EQ(self_overlap(half), Overlap::No);

  Random random(0);
  Layout hard{Dims(30, 2), {}, 1};
  for (std::size_t dim = 0; dim < hard.rank(); ++dim)
    hard.strides.push_back(random.between(1, kMaxSpan / 64));
  EXPECT_EQ(self_overlap(hard), Overlap::Unknown);
}

TEST(Overlap, DecidesInterleavedArraysByTheirCommonDivisor) {
  Random random(0);
  Layout even{Dims(30, 2), {}, 1};
  for (std::size_t dim = 0; dim < even.rank(); ++dim)
    even.strides.push_back(2 * random.between(1, kMaxSpan / 128));
  EXPECT_EQ(overlap(even, even, 1), Overlap::No);
}

TEST(Overlap, AnArrayWithNoElementsSharesNothing) {
  const Layout empty{{2, 0}, {0, 0}, 4};
  const Layout full{{4}, {4}, 4};
  EXPECT_EQ(self_overlap(empty), Overlap::No);
  EXPECT_EQ(overlap(empty, full, 0), Overlap::No);
  EXPECT_EQ(overlap(full, empty, 0), Overlap::No);
}

TEST(Overlap, AnInputIsInPlaceOnlyIfEachElementIsReadWhereItIsWritten) {
  const Layout out{{1, 2, 3}, {0, 12, 4}, 4};
  EXPECT_TRUE(same_elements({{2, 3}, {12, 4}, 4}, out));
  EXPECT_TRUE(same_elements({{1, 2, 3}, {99, 12, 4}, 4}, out));
  EXPECT_FALSE(same_elements({{2, 3}, {12, 4}, 8}, out));
  EXPECT_FALSE(same_elements({{2, 3}, {4, 8}, 4}, out));
  EXPECT_FALSE(same_elements({{1, 3}, {12, 4}, 4}, out));
  EXPECT_FALSE(same_elements({{3}, {4}, 4}, out));
}

}  // namespace
}  // namespace lanewise::plan
