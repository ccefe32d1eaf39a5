#include "ir/control.hpp"
#include "ops/convert.hpp"
#include "ops/math/math.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

/// By multiplying, which is exact for as long as a float64 can be.
V power_of_ten(ir::Loop& loop, V digits, V /*same*/) {
  const V left = loop.carry(at_most(digits, 400));
  const V power = loop.carry(digits.constant(1));
  loop.repeat_while(left >= 1, {left - 1, power * 10});
  return power;
}

/// As both frameworks do it: scaled, rounded and scaled back.
V round_to(X x) {
  const V a = x[0];
  if (!x[1].present()) return is_inexact(a) ? any::by_parts(a, ir::round) : a;
  const V digits = cast(x.given[1], DType::Float64);
  const V number = is_inexact(a) ? a : cast(a, DType::Float64);
  const V scale = cast(iterate(power_of_ten, abs(digits), digits), part_dtype(number.dtype()));
  const V coarse = any::by_parts(number / scale, ir::round) * scale;
  return select(digits < 0, convert(coarse, a.dtype(), x.rules),
                is_inexact(a) ? any::by_parts(a * scale, ir::round) / scale : a);
}

V times_power_of_two(V a, V exponent) {
  const V n = cast(exponent, a.dtype());
  if (!is_inexact(exponent)) return ldexp(a, n);
  const auto [mantissa, own] = frexp(a);
  return select(is_finite(n), ldexp(mantissa * exp2(n - ceil(n)), ceil(n) + own), a * exp2(n));
}

constexpr Symbolic kTimesPowerOfTwo{"ldexp", times_power_of_two};

V next_after(X x, V toward) {
  const V a = convert(x[0], x.dtype, x.rules);
  const V start = select(equal(a, 0), with_sign_of(toward, a.constant(0)), a);
  const V bits = bitcast(to_stored(start, x.dtype, x.rules), format_of(x.dtype).bits);
  const V outward = equal(a, 0) | equal(a < toward, 0 < a);
  const V next = from_stored(bitcast(select(outward, bits + 1, bits - 1), x.dtype));
  return select(is_nan(a) | is_nan(toward), kNan, select(equal(a, toward), toward, next));
}

V spacing(X x) {
  const V a = convert(x[0], x.dtype, x.rules);
  const V away = select(a < 0, a.constant(-kInfinity), kInfinity);
  return next_after(x, away) - a;
}

V quantised(V a, V scale, V zero_point) {
  return round(a * (1 / scale)) + round(zero_point);
}

Values quantising_gradients(G g, V a, V scale, V zero_point, V least, V most) {
  const V level = quantised(a, scale, zero_point);
  const V within = (least <= level) & (level <= most);
  const V steps = clamp(level, least, most) - round(zero_point);
  return {select(within, g, 0), g * select(within, steps - a / scale, steps),
          select(within, 0, -g * scale)};
}

// clang-format off
constexpr auto kRounding = std::to_array<Op>({
    {"floor", {"input"}, Promote, Any, Term,
     [](V a) { return is_inexact(a) ? floor(a) : a; }, kFlat, "Rounded down."},
    {"ceil", {"input"}, Promote, Any, Term,
     [](V a) { return is_inexact(a) ? ceil(a) : a; }, kFlat, "Rounded up."},
    {"trunc", {"input"}, Promote, Any, Term,
     [](V a) { return is_inexact(a) ? trunc(a) : a; }, kFlat, "Rounded toward zero."},
    {"round", {"input", "decimals=None"}, Promote, Any | Complex, Term,
     [](X x) { return round_to(x); }, kFlat, "Rounded to the nearest, with ties to even, at so many decimals."},
    {"rint", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::by_parts(a, ir::round); }, kFlat, "As `round`, but never an integer."},
    {"frac", {"input"}, Float, Any, Term,
     [](V a) { return a - trunc(a); }, [](G g) -> V { return g; }, "`input - trunc(input)`."},
    {"modf.fraction", {"input"}, Float, Any, Term,
     [](V a) { return with_sign_of(a, select(is_infinite(a), 0, abs(a - trunc(a)))); },
     [](G g) -> V { return g; }, "the fraction"},
    {"modf.whole", {"input"}, Float, Any, Term,
     [](V a) { return trunc(a); }, kFlat, "the whole part, each with the sign of `input`"},
    {"frexp.mantissa", {"input"}, Float, Any, Term,
     [](X x) { return frexp(convert(x[0], x.dtype, x.rules)).mantissa; },
     [](G g, V a) { return kTimesPowerOfTwo(g, cast(-frexp(a).exponent, DType::Int32)); }, "a mantissa of size 1/2 to 1"},
    {"frexp.exponent", {"input"}, Float, Any, Term,
     [](X x) { return cast(frexp(convert(x[0], x.dtype, x.rules)).exponent, DType::Int32); }, kFlat,
     "its power of two, as int32"},
    {"ldexp", {"input", "other"}, Scale, Any, Term,
     [](V a, V n) { return times_power_of_two(a, n); }, [](G g, V, V n) { return Values{kTimesPowerOfTwo(g, n), g * g.result * ln2}; },
     "`input * 2 ** other`."},
    {"nextafter", {"input", "other"}, Float, Any, Term,
     [](X x) { return next_after(x, convert(x[1], x.dtype, x.rules)); },
     [](G g, V a, V b) { return Values{select(equal(a, b), 0, g), g.constant(0)}; },
     "The next value of the dtype, toward `other`."},
    {"spacing", {"input"}, Float, Any, Term,
     [](X x) { return spacing(x); }, kFlat, "The step to the next value away from zero."},
    {"fake_quantize_per_tensor_affine", {"input", "scale=", "zero_point=", "quant_min=", "quant_max="}, Float, Any, Term,
     [](V a, V scale, V zero, V least, V most) { return (clamp(quantised(a, scale, zero), least, most) - round(zero)) * scale; },
     [](G g, V a, V scale, V zero, V least, V most) { return quantising_gradients(g, a, scale, zero, least, most); },
     "The nearest of the quantised levels. Its gradients are the learnable form's, straight through the rounding."},
});
// clang-format on

}  // namespace

Family rounding() {
  return {"Rounding and the parts of a float", kRounding};
}

}  // namespace lanewise::ops::table
