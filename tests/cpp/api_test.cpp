#include <lanewise/lanewise.hpp>

#include <cmath>
#include <complex>
#include <numeric>
#include <thread>

#include "api/current_stream.hpp"
#include "support.hpp"

namespace lanewise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
std::vector<T> elements(const View& dense) {
  std::vector<T> copy(dense.data<const T>(), dense.data<const T>() + dense.size());
  return copy;
}

auto make_axpy() {
  return pointwise([](auto a, auto x, auto y) { return a * x + y; }, "axpy");
}

TEST(Api, ReducesAloneAndInAProgram) {
  const std::vector<float> numbers{1, 5, 3, 8, 2, 2};
  const View x(numbers.data(), {2, 3});
  EXPECT_THAT(elements<float>(sum(x, {.axes = {-1}})), ElementsAre(9, 12));
  EXPECT_THAT(elements<std::int64_t>(argmax(x, {.axes = {0}})), ElementsAre(1, 0, 0));
  EXPECT_THAT(elements<float>(var(x, {.axes = {1}})), ElementsAre(4, 12));
  EXPECT_THAT(elements<float>(vector_norm(x, {}, 1)), ElementsAre(21));
  EXPECT_THAT([&] { mean(x, {.axes = {2}}); }, refuses(ErrorKind::Value, "out of range"));
  EXPECT_THAT([&] { mean(x, {.axes = {1, -1}}); }, refuses(ErrorKind::Value, "repeated"));

  const auto axpy = make_axpy();
  std::vector<float> centred(6);
  const auto centre = [&](auto rows) {
    const Array means = mean(rows, {.axes = {1}, .keepdims = true});
    axpy.into({View(centred.data(), {2, 3})}, -1, means, rows);
  };
  prepare(centre, x)(x);
  EXPECT_THAT(centred, ElementsAre(-2, 2, 0, 4, -2, -2));
}

TEST(Api, TakesNumbersRangesAndViews) {
  const std::vector<float> x{1, 2, 3};
  const std::array<std::int32_t, 2> y{10, 20};
  const Array z = make_axpy()(2.0, x, View(y.data(), {2, 1}));
  EXPECT_EQ(z.dtype(), DType::Float32);
  EXPECT_THAT(z.shape(), ElementsAre(2, 3));
  EXPECT_THAT(elements<float>(z), ElementsAre(12, 14, 16, 22, 24, 26));
  EXPECT_THAT(elements<float>(make_axpy()(z, 0, z)), ElementsAre(12, 14, 16, 22, 24, 26));
}

TEST(Api, TakesComplexNumbersAndFloat8) {
  using Z = std::complex<float>;
  const std::vector<Z> z{{1, 2}, {-4, 0}};
  const auto turn = pointwise([](auto a, auto w) { return conj(w) * a + Z(0, 1); });
  EXPECT_THAT(elements<Z>(turn(std::complex(0.0, 2.0), z)), ElementsAre(Z(4, 3), Z(0, -7)));

  const Array small = pointwise([](auto w) { return cast<Float8E4M3FN>(real(w) * 200); })(z);
  EXPECT_EQ(elements<Float8E4M3FN>(small)[1].bits, 0xfe);
  EXPECT_THAT(elements<float>(pointwise([](auto x) { return cast<float>(x); })(small)),
              ElementsAre(192, -448));
}

TEST(Api, HasIndicesPromotionAndGradients) {
  const std::vector<std::int8_t> x{100, -7, 100, 9};
  const auto formula = pointwise([](auto n) {
    const Expr wide = promote({n, 2}, Category::Float)[0];
    return std::tuple(grad(wide * wide, wide), (index() << 4) + index(-2), n % 4);
  });
  const auto [slope, place, rest] = formula(View(x.data(), {2, 2}));
  EXPECT_THAT(elements<float>(slope), ElementsAre(200, -14, 200, 18));
  EXPECT_THAT(elements<std::int64_t>(place), ElementsAre(0, 16, 33, 49));
  EXPECT_THAT(elements<std::int8_t>(rest), ElementsAre(0, -3, 0, 1));
}

TEST(Api, LooksUpATableOfAnotherShape) {
  const auto pick = pointwise([](auto table, auto i) { return lookup(table, {i, 1}); });
  const std::vector<float> values{0, 1, 2, 3, 4, 5};
  const View table(values.data(), {3, 2});
  const std::vector<int> rows{2, -3, 1, 1};
  EXPECT_THAT(elements<float>(pick(table, rows)), ElementsAre(5, 1, 3, 3));
  EXPECT_THROW(pick(table, 3), Error);
  EXPECT_THROW(pick(values, rows), Error);
}

TEST(Api, DrawsPhiloxsWordsAndANestedFormulaDrawsTheNextOnes) {
  const auto two = pointwise([](auto, auto seed) {
    const Expr first = rand<float>(seed);
    return std::tuple(first, rand<float>(seed));
  });
  const auto one = pointwise([](auto seed) { return rand<float>(seed); });
  const auto nested = pointwise([&](auto, auto seed) {
    const Expr first = one(seed);
    return std::tuple(first, one(seed));
  });
  const std::vector<float> x(1);
  for (const auto& [first, second] : {two(x, 0), nested(x, 0)}) {
    // The leading bits of the published answer for a counter and a key of zeros.
    EXPECT_THAT(elements<float>(first), ElementsAre(0x0.6627e8p0F));
    EXPECT_THAT(elements<float>(second), ElementsAre(0x0.e169c5p0F));
  }
}

/// It has the size and the members of a complex number, as Eigen's vector of two doubles does.
struct Vector2 {
  using value_type = double;
  double real() const;
  double imag() const;
  std::array<double, 2> items;
};
static_assert(!Element<Vector2> && !std::convertible_to<std::vector<Vector2>&, Argument>);
static_assert(!std::convertible_to<Vector2, Argument> && !std::convertible_to<Vector2, Expr>);
static_assert(Element<const std::complex<double>> && !Element<long double>);

TEST(Api, CodeInDoubleHasNoFloat32) {
  const std::vector<double> zeros(2);
  const std::vector<float> narrow(2);
  const std::vector<int> counts{0, 1};
  const auto ramp = pointwise([](auto x) { return x + index() * 0.1; });
  EXPECT_THAT(elements<double>(ramp(zeros)), ElementsAre(0, 0.1));
  EXPECT_THAT(elements<float>(ramp(narrow)), ElementsAre(0, 0.1F));
  std::vector<double> out(2);
  ramp.into({out}, counts);
  EXPECT_THAT(out, ElementsAre(0, 1.1));
  const auto thirds = pointwise([](auto n) { return cast<double>(n) + n / 3; });
  EXPECT_THAT(elements<double>(thirds(counts)), ElementsAre(0, 1 + 1.0 / 3));
  const auto step = pointwise([](auto x) { return (x >= 0) * 0.1; });
  EXPECT_THAT(elements<double>(step(zeros)), ElementsAre(0.1, 0.1));
  EXPECT_THAT(elements<double>(make_axpy()(1.0, 0.1, 0)), ElementsAre(0.1));
}

TEST(Api, ATemporaryContainerIsRefusedByWorkThatRunsLater) {
  const auto axpy = make_axpy();
  std::vector<float> y(1);
  const auto add = [&](auto to) { axpy.into({to}, 1, std::vector{2.0F}, to); };
  const auto refused = testing::ThrowsMessage<Error>(HasSubstr("a temporary container"));
  add(std::span(y));
  EXPECT_THAT([&] { prepare(add, y); }, refused);
  const Program step = prepare([&](auto x) { axpy.into({y}, 1, x, y); }, std::vector{0.0F});
  step(std::vector{3.0F});
  const Stream stream;
  const StreamScope scope(stream);
  EXPECT_THAT([&] { add(std::span(y)); }, refused);
  EXPECT_THAT([&] { step(std::vector{3.0F}); }, refused);
  axpy.into({std::span(y)}, 1, std::span(y), 1);
  stream.synchronize();
  EXPECT_THAT(y, ElementsAre(6));
}

TEST(Api, AChildOfForkHasNoCurrentStream) {
  const StreamScope scope{Stream()};
  const auto in_child = [] { std::_Exit(current_stream == nullptr ? 0 : 1); };
  EXPECT_NE(current_stream, nullptr);
  EXPECT_EXIT(in_child(), testing::ExitedWithCode(0), "");
}

TEST(Api, WritesInPlaceAndBackward) {
  std::vector<double> x{1, 2, 3};
  make_axpy().into({x}, 2, x, x);
  EXPECT_THAT(x, ElementsAre(3, 6, 9));
  std::vector<double> reversed(3);
  make_axpy().into({View(&reversed[2], {3}, {-1})}, 1, x, 0);
  EXPECT_THAT(reversed, ElementsAre(9, 6, 3));
}

TEST(Api, ReturnsSeveralOutputs) {
  const auto split =
      pointwise([](const Expr& x) { return std::pair(x > 1, cast<std::int8_t>(x)); });
  const std::vector<float> x{0.5F, 2.5F};
  const auto [large, whole] = split(x);
  EXPECT_THAT(elements<bool>(large), ElementsAre(false, true));
  EXPECT_THAT(elements<std::int8_t>(whole), ElementsAre(0, 2));

  std::vector<std::int64_t> given(2);
  const auto made = split.into({std::nullopt, given}, x);
  EXPECT_TRUE(made[0].has_value());
  EXPECT_FALSE(made[1].has_value());
  EXPECT_THAT(given, ElementsAre(0, 2));
}

TEST(Api, FormulasCallFormulas) {
  const auto axpy = make_axpy();
  const auto twice =
      pointwise([&](auto x) { return clamp(axpy(2, axpy(x, x, 1), x), std::nullopt, 20); });
  EXPECT_THAT(elements<int>(twice(std::vector{1, 2, 3})), ElementsAre(5, 12, 20));
}

TEST(Api, OperatorsMeanWhatTheyDoInCpp) {
  const auto formula = [](auto a, auto b) {
    auto sum = +a;
    sum += b;
    sum *= a;
    sum -= 3;
    return std::tuple(sum, -a, ~a, a & b, a | b, a ^ b, (a == b) * 1, (a != b) * 1, (a < b) * 1,
                      (a <= b) * 1, (a > b) * 1, (a >= b) * 1, (a && b) * 1, (a || b) * 1, !a * 1);
  };
  for (const auto& [a, b] : {std::pair<std::int64_t, std::int64_t>{6, 3}, {0, 5}, {4, 4}}) {
    const auto results = pointwise(formula)(std::vector{a}, std::vector{b});
    std::vector<std::int64_t> ours(results.size());
    std::ranges::transform(results, ours.begin(),
                           [](const Array& x) { return *x.data<std::int64_t>(); });
    EXPECT_EQ(ours,
              std::apply([](auto... x) { return std::vector<std::int64_t>{x...}; }, formula(a, b)));
  }
}

TEST(Api, CompoundAssignmentKeepsAnArraysDtype) {
  const auto add = pointwise([](Expr a, const Expr& b) { return a += b; });
  EXPECT_THAT(elements<float>(add(std::vector{1.0F}, std::vector{2.0})), ElementsAre(3));
  EXPECT_THAT([&] { add(std::vector{1}, 0.5); }, refuses(ErrorKind::Type, "add in place"));
}

/// Its destructor runs after the main thread's thread-local objects are gone.
struct CallsAtExit {
  ~CallsAtExit() { call(); }
  static void call() { make_axpy()(2, std::vector{1.0F}, 3); }
};

TEST(Api, WorksFromAStaticDestructor) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto call_and_exit = [] {
    CallsAtExit::call();
    static const CallsAtExit late;
    std::exit(0);
  };
  EXPECT_EXIT(call_and_exit(), testing::ExitedWithCode(0), "");
}

TEST(Api, MathAndHalfPrecision) {
  const auto formula = pointwise([](auto x) { return cast_like(tanh(exp(x) / 4), x); });
  EXPECT_NEAR(*formula(std::vector{0.5}).data<double>(), std::tanh(std::exp(0.5) / 4), 1e-15);
  const std::vector one{BFloat16{0x3f80}};
  EXPECT_EQ(formula(one).data<BFloat16>()->bits, 0x3f17);
}

TEST(Api, AVariadicFormulaIsGivenItsArity) {
  const auto sum = pointwise<3>([](auto... x) { return (x + ...); });
  EXPECT_THAT(elements<float>(sum(std::vector{1.0F}, 2, true)), ElementsAre(4));
}

TEST(Api, TheGuardActsOnOneCallOnly) {
  const auto sum = pointwise([](auto a, auto b) {
                     return a + b;
                   }).with({.prefer_block = true, .limits = Target::Ascend});
  std::vector<float> numbers(std::size_t{128} * 128);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const View dense(numbers.data(), {128, 128});
  const View column(numbers.data(), {128, 1});
  const View row(numbers.data(), {1, 128});
  const auto check = [&] {
    EXPECT_EQ(sum.explain(column, row).addressing, Addressing::Linear);
    EXPECT_THAT(sum.explain(column, row).reason, HasSubstr("stride of 0"));
    EXPECT_EQ(elements<float>(sum(column, row)).back(), 254);
    EXPECT_EQ(sum.explain(dense, dense).addressing, Addressing::Block);
    EXPECT_EQ(elements<float>(sum(dense, dense)).back(), 2 * numbers.back());
  };
  const std::jthread other(check);
  check();
  EXPECT_EQ(sum.explain_for(Target::Ascend, dense, 1).target, Target::Ascend);
}

TEST(Api, RefusesBadCallsAndWritesNothing) {
  const auto axpy = make_axpy();
  const std::vector<float> x(4, 1);
  std::vector<float> out(5);
  const View four(out.data(), {4});
  EXPECT_THAT([&] { axpy.into({four}, 1, x, out); },
              refuses(ErrorKind::Value, "axpy: argument '2'"));
  EXPECT_THAT([&] { axpy.into({x}, 1, x, x); }, refuses(ErrorKind::Value, "read-only"));
  EXPECT_THAT([&] { axpy.into({1}, 1, x, x); }, refuses(ErrorKind::Type, "'out' is a number"));
  EXPECT_THAT([&] { axpy.into({four}, 1, x, std::nullopt); }, refuses(ErrorKind::Type, "missing"));
  EXPECT_THAT([&] { axpy.into({four}, 1, x, View(&out[1], {4})); },
              refuses(ErrorKind::Value, "overlaps argument '2'"));
  EXPECT_THAT([&] { axpy.into({View(out.data(), {4}, {0})}, 1, x, x); },
              refuses(ErrorKind::Value, "overlaps itself"));
  EXPECT_THAT([&] { axpy.into({std::vector<float>{}}, 1, x, x); },
              refuses(ErrorKind::Value, "'out'"));
  EXPECT_THAT([&] { axpy(1, View(x.data(), {std::int64_t{1} << 50}, {0}), 1); },
              refuses(ErrorKind::Memory, "too many to allocate"));
  EXPECT_THAT([&] { axpy.with({.threads = -1})(1, x, x); }, refuses(ErrorKind::Value, "threads"));
  EXPECT_THAT(out, testing::Each(0));
}

TEST(Api, RefusesBadViews) {
  const float number = 0;
  EXPECT_THAT([&] { View(&number, {-1}); }, refuses(ErrorKind::Value, "shape (-1,)"));
  EXPECT_THAT([&] { View(&number, {1, 1}, {1}); }, refuses(ErrorKind::Value, "differ in length"));
  EXPECT_THAT([] { View(static_cast<float*>(nullptr), {1}); }, refuses(ErrorKind::Value, "null"));
  EXPECT_THAT([&] { View(&number, {}).data<const double>(); }, refuses(ErrorKind::Type, "float32"));
  EXPECT_THAT([&] { View(&number, {}).data<float>(); }, refuses(ErrorKind::Value, "read-only"));
}

TEST(Api, RefusesAValueThatLeftItsFormula) {
  Expr kept = 0;
  pointwise([&](const Expr& x) { return kept = x; });
  EXPECT_THAT([&] { return kept + 1; }, refuses(ErrorKind::Type, "outside"));
  EXPECT_THAT([&] { pointwise([&](const Expr& x) { return x + kept; }); },
              refuses(ErrorKind::Type, "outside the formula"));
}

}  // namespace
}  // namespace lanewise
