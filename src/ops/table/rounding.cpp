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
  if (!x[1].present()) return is_real(a) ? round(a) : a;
  const V digits = cast(x.given[1], DType::Float64);
  const V real = is_real(a) ? a : cast(a, DType::Float64);
  const V scale = cast(iterate(power_of_ten, abs(digits), digits), real.dtype());
  const V coarse = round(real / scale) * scale;
  return select(digits < 0, convert(coarse, a.dtype(), x.rules),
                is_real(a) ? round(a * scale) / scale : a);
}

V scale(V a, V exponent) {
  const V n = cast(exponent, a.dtype());
  if (!is_real(exponent)) return ldexp(a, n);
  return select(is_finite(n), ldexp(a * exp2(n - ceil(n)), ceil(n)), a * exp2(n));
}

V spacing(X x) {
  const V a = convert(x[0], x.dtype, x.rules);
  const V away = select(a < 0, a.constant(-kInfinity), kInfinity);
  return nextafter(a, away, x.dtype) - a;
}

// clang-format off
constexpr auto kOps = std::to_array<Op>({
    {"floor", {"input"}, Promote, Any, Term,
     [](V a) { return is_real(a) ? floor(a) : a; }, "Rounded down."},
    {"ceil", {"input"}, Promote, Any, Term,
     [](V a) { return is_real(a) ? ceil(a) : a; }, "Rounded up."},
    {"trunc", {"input"}, Promote, Any, Term,
     [](V a) { return is_real(a) ? trunc(a) : a; }, "Rounded toward zero."},
    {"round", {"input", "decimals=None"}, Promote, Any, Term,
     [](X x) { return round_to(x); }, "Rounded to the nearest, with ties to even, at so many decimals."},
    {"rint", {"input"}, Float, Any, Term,
     [](V a) { return round(a); }, "As `round`, but always a float."},
    {"frac", {"input"}, Float, Any, Term,
     [](V a) { return a - trunc(a); }, "`input - trunc(input)`."},
    {"modf.fraction", {"input"}, Float, Any, Term,
     [](V a) { return with_sign_of(a, select(equal(abs(a), kInfinity), 0, abs(a - trunc(a)))); },
     "the fraction"},
    {"modf.whole", {"input"}, Float, Any, Term,
     [](V a) { return trunc(a); }, "the whole part, each with the sign of `input`"},
    {"frexp.mantissa", {"input"}, Float, Any, Term,
     [](X x) { return frexp(convert(x[0], x.dtype, x.rules)).mantissa; }, "a mantissa of size 1/2 to 1"},
    {"frexp.exponent", {"input"}, Float, Any, Term,
     [](X x) { return cast(frexp(convert(x[0], x.dtype, x.rules)).exponent, DType::Int32); },
     "its power of two, as int32"},
    {"ldexp", {"input", "other"}, Scale, Any, Term,
     [](V a, V n) { return scale(a, n); }, "`input * 2 ** other`."},
    {"nextafter", {"input", "other"}, Float, Any, Term,
     [](X x) { return nextafter(x[0], x[1], x.dtype); }, "The next value of the dtype, toward `other`."},
    {"spacing", {"input"}, Float, Any, Term,
     [](X x) { return spacing(x); }, "The step to the next value away from zero."},
});
// clang-format on

}  // namespace

Family rounding() {
  return {"Rounding and the parts of a float", kOps};
}

}  // namespace lanewise::ops::table
