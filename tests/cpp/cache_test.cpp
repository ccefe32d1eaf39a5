#include "engine/lru_cache.hpp"
#include "support.hpp"

namespace lanewise::engine {
namespace {

/// Every key has one hash, so only a full comparison can tell them apart.
struct Numbers {
  LruCache<int> cache{Lock::Plans, 10};

  static auto is(int key) {
    return [key](int value) { return value == key; };
  }
  auto add(int key, std::size_t weight) {
    return cache.insert(7, is(key), std::make_shared<int>(key), weight);
  }
  bool has(int key) { return cache.find(7, is(key)) != nullptr; }
};

TEST(LruCache, EvictsTheLeastRecentlyUsed) {
  Numbers numbers;
  numbers.add(1, 4);
  const auto held = numbers.add(2, 4);
  EXPECT_TRUE(numbers.has(1));
  numbers.add(3, 4);
  EXPECT_FALSE(numbers.has(2));
  EXPECT_TRUE(numbers.has(1));
  EXPECT_TRUE(numbers.has(3));
  EXPECT_EQ(*held, 2);
}

TEST(LruCache, KeepsTheNewestEvenPastTheBudget) {
  Numbers numbers;
  numbers.add(1, 1);
  numbers.add(2, 99);
  EXPECT_EQ(numbers.cache.size(), 1);
  EXPECT_TRUE(numbers.has(2));
}

TEST(LruCache, TheFirstOfTwoEqualValuesWins) {
  Numbers numbers;
  const auto first = numbers.add(1, 1);
  EXPECT_EQ(numbers.add(1, 1), first);
}

}  // namespace
}  // namespace lanewise::engine
