#include <functional>
#include <set>

#include "base/lru_cache.hpp"
#include "call/keys.hpp"
#include "support.hpp"

namespace lanewise::call {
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

std::shared_ptr<const ops::Formula> first_of_two() {
  return ops::FormulaBuilder("first", {"a", "b"}).finish({0});
}

TEST(PlanKey, ChangesWithEachThingThatAPlanDependsOn) {
  const std::array<std::int64_t, 2> ones{1, 1};
  const std::array<std::int64_t, 2> twos{2, 2};
  const Operand array = Operand::array(nullptr, DType::Float32, ones, ones.data(), 1, false);
  std::array operands{array, array, Operand::absent()};
  Operand& a = operands[0];
  Operand& b = operands[1];
  const auto formula = first_of_two();
  Call call{*formula, operands, {Framework::PyTorch, DType::Float32}, {}, 1};
  std::set<StoredKey> keys{copy_of(plan_key(call))};
  const auto is_new = [&](const auto& /*changed*/) {
    return keys.insert(copy_of(plan_key(call))).second;
  };
  EXPECT_TRUE(is_new(call.dialect.framework = Framework::NumPy));
  EXPECT_TRUE(is_new(call.dialect.default_float = DType::Float64));
  EXPECT_TRUE(is_new(call.threads = 2));
  EXPECT_TRUE(is_new(call.is_recorded = true));
  EXPECT_TRUE(is_new(call.config.prefer_block = false));
  EXPECT_TRUE(is_new(call.config.prefer_block = true));
  EXPECT_TRUE(is_new(call.config.limits = Target::Cpu));
  EXPECT_TRUE(is_new(call.config.limits = Target::Ascend));
  EXPECT_TRUE(is_new(++last_record));
  EXPECT_TRUE(is_new(a.rank = 1));
  std::swap(a, b);
  EXPECT_TRUE(is_new(operands)) << "the same words, but for where each operand's end";
  EXPECT_TRUE(is_new(a.sizes = twos.data()));
  EXPECT_TRUE(is_new(a.strides = twos.data()));
  EXPECT_TRUE(is_new(a.stride_unit = 4));
  EXPECT_TRUE(is_new(a.dtype = DType::Int32));
  EXPECT_TRUE(is_new(a.place.target = Target::Cuda));
  EXPECT_TRUE(is_new(a.place.index = 1));
  EXPECT_FALSE(is_new(a.data = reinterpret_cast<char*>(&call)));
  EXPECT_FALSE(is_new(a.writable = true));
}

TEST(ProgramKey, TellsKindsOfOperandApartAndIgnoresTheirSizesAndValues) {
  const std::array<std::int64_t, 2> sizes{2, 3};
  const auto formula = first_of_two();
  std::set<StoredKey> keys;
  const auto is_new = [&](const Operand& operand) {
    const Call call{*formula, {&operand, 1}, {Framework::PyTorch, DType::Float32}, {}, 1};
    return keys.insert(copy_of(program_key(call))).second;
  };
  const auto array = [&](std::size_t rank) {
    return Operand::array(nullptr, DType::Float64, {sizes.data(), rank}, sizes.data(), 8, false);
  };
  EXPECT_TRUE(is_new(array(0)));
  EXPECT_TRUE(is_new(array(1)));
  EXPECT_FALSE(is_new(array(2)));
  for (const auto kind : {Scalar::Kind::Weak, Scalar::Kind::Huge, Scalar::Kind::Typed})
    EXPECT_TRUE(is_new(Operand::scalar({DType::Float64, kind})));
  EXPECT_FALSE(is_new(Operand::scalar(Scalar::of(2.5))));
}

TEST(Keys, AreComparedInFull) {
  const auto key = [](auto&& word) {
    word(1);
    word(2);
  };
  EXPECT_TRUE(equals({1, 2}, key));
  for (const StoredKey& other : std::vector<StoredKey>{{}, {1}, {0, 2}, {1, 0}, {1, 2, 3}})
    EXPECT_FALSE(equals(other, key));
}

}  // namespace
}  // namespace lanewise::call
