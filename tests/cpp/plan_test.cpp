#include <set>

#include "plan/addressing.hpp"
#include "plan/overlap.hpp"
#include "support.hpp"

namespace lanewise::plan {
namespace {

using testing::ElementsAre;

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

}  // namespace
}  // namespace lanewise::plan
