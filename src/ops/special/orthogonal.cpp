#include <utility>

#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using enum Orthogonal;

constexpr std::size_t kFamilies = static_cast<std::size_t>(Legendre) + 1;
/// Past this, only the first degree is finite.
constexpr double kHuge = 0x1p900;

/// p[k + 1] = ((a x + b) p[k] - c p[k - 1]) / d.
struct Recurrence {
  Value a, b, c, d;
};

/// `is_first` says where `k` is 0.
Recurrence recurrence(Orthogonal family, Value k, Value is_first) {
  const Value zero = k.constant(0);
  const Value one = k.constant(1);
  switch (family) {
    case HermiteH: return {one * 2, zero, k * 2, one};
    case HermiteHe: return {one, zero, k, one};
    case Laguerre: return {-one, k * 2 + 1, k, k + 1};
    case Legendre: return {k * 2 + 1, zero, k, k + 1};
    default: break;
  }
  // Chebyshev's four kinds differ only in the first step.
  const bool shifted = family >= ShiftedT;
  const auto kind = static_cast<std::size_t>(family) % 4;
  const Value a = select(is_first, kind == 0 ? 1 : 2, one * 2);
  const Value b = select(is_first, std::array{0, 0, -1, 1}[kind], zero);
  return {shifted ? a * 2 : a, shifted ? b - a : b, one, one};
}

/// The terms share an exponent, so that a result that overflows keeps its sign.
Value recur(ir::Loop& loop, Orthogonal family, bool slope, Value point, Value degree) {
  const Value given = widen(point).high;
  const Wide x = widen(point).like(at_least(at_most(given, kHuge), -kHuge));
  const Value n = trunc(cast(degree, DType::Float64));
  const Value k = loop.carry(n.constant(0));
  const Value exponent = loop.carry(n.constant(0));
  const Wide p = carry(loop, x.like(1));
  const Wide before = carry(loop, x.like(0.0));
  const Wide rise = slope ? carry(loop, x.like(0.0)) : Wide{};
  const Wide rise_before = slope ? carry(loop, x.like(0.0)) : Wide{};

  const Recurrence step = recurrence(family, k, equal(k, 0));
  const auto advance = [&](Wide last, Wide earlier) {
    return (x.like(step.a) * x + x.like(step.b)) * last - x.like(step.c) * earlier;
  };
  const auto divided = [&](Wide sum) { return step.d.is(1) ? sum : sum / x.like(step.d); };
  const Wide next = divided(advance(p, before));
  const Value shift = at_least(frexp(next.high).exponent, 0);
  const auto lowered = [&](Wide term) {
    return term.high.present() ? scale(term, two_to(-shift)) : term;
  };
  const Wide next_rise = slope ? divided(advance(rise, rise_before) + x.like(step.a) * p) : Wide{};
  const auto [p1, p0, r1, r0] =
      std::array{lowered(next), lowered(p), lowered(next_rise), lowered(rise)};
  loop.repeat_while((k < n) & (n <= kHighestDegree),
                    {k + 1, exponent + shift, p1.high, p1.low, p0.high, p0.low, r1.high, r1.low,
                     r0.high, r0.low});

  const Value grows = (abs(given) > kHuge) & (n > (slope ? 1 : 0));
  const Value value = narrow(Scaled{slope ? rise : p, exponent}) *
                      cast(select(grows, abs(given) / kHuge, 1), point.dtype());
  return select(n <= kHighestDegree, select(n < 0, 0, value), kNan);
}

/// a x + b.
Wide factor_of(const Recurrence& step, Wide x) {
  // A constant `a` is a power of two.
  const Wide linear = step.a.is_constant() ? scale(x, step.a) : x.like(step.a) * x;
  return step.b.is(0) ? linear : linear + x.like(step.b);
}

/// The low part of a result is its error, which no later high part waits for.
Wide step_from(const Recurrence& step, Wide x, Wide last, Wide earlier) {
  const Wide factor = factor_of(step, x);
  if (!x.fine()) {
    const Value sum = fma(factor.high, last.high, -scale(earlier, step.c).high);
    return {step.d.is(1) ? sum : sum * (1 / step.d), {}};
  }
  const Wide sum = sum_of_products(last, factor, earlier, x.like(-step.c));
  if (step.d.is(1)) return sum;
  const Value reciprocal = 1 / step.d;
  const Value quotient = sum.high * reciprocal;
  return {quotient, (fma(-quotient, step.d, sum.high) + sum.low) * reciprocal};
}

/// Several times as fast as `recur`, and not finite if a term overflows.
template <Orthogonal kFamily>
Value recur_unscaled(ir::Loop& loop, Value point, Value degree) {
  const Wide x = widen(point);
  const Value n = cast(degree, DType::Float64);
  const Wide first = factor_of(recurrence(kFamily, n.constant(0), n.truth(true)), x);
  const Value k = loop.carry(n.constant(1));
  Wide p = carry(loop, first);
  Wide before = carry(loop, x.like(1));
  // The test for another pass takes longer than a step, so a pass has several.
  const int steps = x.fine() ? 3 : 4;
  Wide wanted;
  for (int i = 0; i < steps; ++i) {
    const Recurrence step = recurrence(kFamily, i == 0 ? k : k + i, n.truth(false));
    before = std::exchange(p, step_from(step, x, p, before));
    wanted = i == 0 ? p : select(k + (i + 1) <= n, p, wanted);
  }
  const Value last = select(n < kHighestDegree + 1, n - (steps + 1), 0);
  loop.repeat_while(k <= last, {k + steps, p.high, p.low, before.high, before.low});
  const Value low_degree = select(n >= 1, narrow(first), cast(n > -1, point.dtype()));
  return select(n < 2, low_degree, select(n < kHighestDegree + 1, narrow(wanted), kNan));
}

template <std::size_t... kFamily>
constexpr std::array<ir::LoopFunction*, sizeof...(kFamily)> unscaled_forms(
    std::index_sequence<kFamily...> /*all*/) {
  return {recur_unscaled<static_cast<Orthogonal>(kFamily)>...};
}

template <std::size_t... kForm>
constexpr std::array<ir::LoopFunction*, sizeof...(kForm)> forms(
    std::index_sequence<kForm...> /*all*/) {
  return {[](ir::Loop& loop, Value x, Value n) {
    return recur(loop, static_cast<Orthogonal>(kForm / 2), kForm % 2 == 1, x, n);
  }...};
}

}  // namespace

Value orthogonal(Orthogonal family, Value x, Value n, bool slope) {
  constexpr auto kForms = forms(std::make_index_sequence<2 * kFamilies>());
  constexpr auto kUnscaled = unscaled_forms(std::make_index_sequence<kFamilies>());
  const auto row = static_cast<std::size_t>(family);
  if (slope) return iterate(kForms[2 * row + 1], x, n);
  const Value quick = iterate(kUnscaled[row], x, n);
  return iterate_if(~is_finite(quick), quick, kForms[2 * row], x, n);
}

}  // namespace lanewise::ops
