// Random layouts through the whole engine. Each array has its own exact allocation, so that the
// sanitizers see any byte that the code which packs and transposes tiles strays to.
#include <lanewise/lanewise.hpp>

#include "plan/layout.hpp"
#include "support.hpp"

namespace lanewise {
namespace {

using plan::Dims;

template <class T>
class Strided {
 public:
  Strided(Random& random, const Dims& shape, bool may_broadcast)
      : shape_(shape), strides_(shape.size()) {
    std::vector<std::size_t> order = plan::row_major_order(shape.size());
    if (random.one_in(3)) std::shuffle(order.begin(), order.end(), random.engine());
    std::int64_t step = 1;
    std::int64_t last = 0;
    for (const std::size_t dim : order) {
      if (may_broadcast && random.one_in(4)) continue;
      step *= random.pick({1, 1, 1, 1, 2});
      strides_[dim] = random.one_in(6) ? -step : step;
      if (strides_[dim] < 0) first_ += (shape[dim] - 1) * step;
      last += (shape[dim] - 1) * step;
      step *= shape[dim];
    }
    memory_.resize(static_cast<std::size_t>(last + 1));
    for (T& element : memory_) element = static_cast<T>(random.bits() % 100);
  }

  View view() { return {memory_.data() + first_, shape_, strides_}; }

  T operator[](std::int64_t element) const {
    std::int64_t place = first_;
    for (std::size_t dim = 0; dim < shape_.size(); element /= shape_[dim++]) {
      place += element % shape_[dim] * strides_[dim];
    }
    return memory_[static_cast<std::size_t>(place)];
  }

 private:
  Dims shape_;
  Dims strides_;
  std::int64_t first_ = 0;
  std::vector<T> memory_;
};

Dims random_shape(Random& random) {
  Dims shape;
  std::int64_t room = 100'000;
  for (auto rank = random.between(0, 4); rank > 0; --rank) {
    shape.push_back(std::min(room, random.pick<std::int64_t>({1, 2, 3, 7, 16, 33, 64, 130, 1031})));
    room /= shape.back();
  }
  std::shuffle(shape.begin(), shape.end(), random.engine());
  return shape;
}

template <class T>
class RandomLayouts : public testing::Test {};
using Widths = testing::Types<std::int8_t, std::int16_t, float, double>;
TYPED_TEST_SUITE(RandomLayouts, Widths, );

TYPED_TEST(RandomLayouts, MatchPlainLoops) {
  const auto formula = pointwise([](auto a, auto b) { return std::pair(a - b, maximum(a, b)); });
  for (int seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Dims shape = random_shape(random);
    Strided<TypeParam> a(random, shape, false);
    Strided<TypeParam> b(random, shape, true);
    Strided<TypeParam> difference(random, shape, false);
    const Strided<TypeParam> before = a;
    formula.with({.prefer_block = random.one_in(4)})
        .into({difference.view(), a.view()}, a.view(), b.view());
    for (std::int64_t i = 0, size = a.view().size(); i < size; ++i) {
      ASSERT_EQ(difference[i], before[i] - b[i]) << "seed " << seed;
      ASSERT_EQ(a[i], std::max(before[i], b[i])) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace lanewise
