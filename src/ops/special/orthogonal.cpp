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

Recurrence recurrence(Orthogonal family, Value k) {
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
  const Value a = select(equal(k, 0), kind == 0 ? 1 : 2, one * 2);
  const Value b = select(equal(k, 0), std::array{0, 0, -1, 1}[kind], zero);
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

  const Recurrence step = recurrence(family, k);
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
  return iterate(kForms[2 * static_cast<std::size_t>(family) + (slope ? 1 : 0)], x, n);
}

}  // namespace lanewise::ops
