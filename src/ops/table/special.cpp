#include "ops/special/special.hpp"

#include "ops/math/math.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

/// f / x, for an f that is x / 2 near 0.
V over(V f, V x) {
  return select(abs(x) < 0x1p-60, 0.5, f / x);
}

/// `trigamma` is the faster, and `polygamma` has a derivative.
V digamma_slope(V x) {
  return is_sketched(x) ? polygamma(x.constant(1), x) : trigamma(x);
}

/// The plain formula cancels for a large x.
V erfcx_slope(V x, V value) {
  const V wide = cast(x, DType::Float64);
  const V z = 0.5 / (wide * wide);
  V series = z.constant(1);
  for (int odd = 15; odd > 1; odd -= 2) series = fma(z * -odd, series, 1);
  const V near = fma(wide * 2, is_single(x) ? erfcx(wide) : value, -2 * inv_sqrtpi);
  return cast(select(wide > 20, z * series * (-2 * inv_sqrtpi), near), x.dtype());
}

/// The slope of a scaled Bessel function that has `value` at `x`. It is a difference of two that
/// are all but equal, so it is taken in float64, and far out from the envelope 1 / sqrt(x).
V scaled_slope(V x, V value, V (*difference)(V)) {
  const V near = cast(difference(cast(x, DType::Float64)), x.dtype());
  return select(abs(x) > 1e8, value * -0.5 / x, select(equal(value, kInfinity), -kInfinity, near));
}

V i0e_slope(V x) {
  return bessel_i(1, x, true) - direction(x) * bessel_i(0, x, true);
}

V i1e_slope(V x) {
  return bessel_i(0, x, true) - abs(bessel_i(1, x, true)) - over(bessel_i(1, x, true), x);
}

V k0e_slope(V x) {
  return bessel_k(0, x, true) - bessel_k(1, x, true);
}

V k1e_slope(V x) {
  return -k0e_slope(x) - bessel_k(1, x, true) / x;
}

/// f0 - f1 / x, which is the slope of Y1 and I1. Where f1 is infinite, they rise.
V first_order_slope(V zeroth, V first, V ratio) {
  return select(is_infinite(first), kInfinity, zeroth - ratio);
}

V log_ndtr_slope(V x) {
  const V wide = cast(x, DType::Float64);
  const V right = exp(wide * wide * -0.5) * (inv_sqrtpi / sqrt2);
  return cast(select(wide > 9, right, inv_sqrtpi * sqrt2 / erfcx(wide * (-sqrt2 / 2))), x.dtype());
}

// clang-format off
constexpr auto kSpecial = std::to_array<Op>({
    {"erfc", {"input"}, Float, Any, Term,
     [](V a) { return erfc(a); }, [](G g, V a) { return g * (-2 * inv_sqrtpi) * exp(-(a * a)); },
     "`1 - erf(input)`."},
    {"erfcx", {"input"}, Float, Any, Term,
     [](V a) { return erfcx(a); }, [](G g, V a) { return g * erfcx_slope(a, g.result); },
     "`exp(input ** 2) * erfc(input)`."},
    {"erfinv", {"input"}, Float, Any, Term,
     [](V a) { return erfinv(a); }, [](G g) { return g * (0.5 / inv_sqrtpi) * exp(g.result * g.result); },
     "The inverse of `erf`."},
    {"erfcinv", {"input"}, Float, Any, Term,
     [](V a) { return erfcinv(a); }, [](G g) { return g * (-0.5 / inv_sqrtpi) * exp(g.result * g.result); },
     "The inverse of `erfc`."},
    {"ndtr", {"input"}, Float, Any, Term,
     [](V a) { return ndtr(a); }, [](G g, V a) { return g * (inv_sqrtpi / sqrt2) * exp(a * a * -0.5); },
     "The standard normal distribution function."},
    {"log_ndtr", {"input"}, Float, Any, Term,
     [](V a) { return log_ndtr(a); }, [](G g, V a) { return g * log_ndtr_slope(a); },
     "`log(ndtr(input))`."},
    {"ndtri", {"input"}, Float, Any, Term,
     [](V a) { return ndtri(a); }, [](G g) { return g * (sqrt2 / inv_sqrtpi) * exp(g.result * g.result * 0.5); },
     "The inverse of `ndtr`."},

    {"gamma", {"input"}, Float, Any, Term,
     [](V a) { return gamma(a); }, [](G g, V a) { return g * g.result * digamma(a); },
     "The gamma function, which is NaN at a negative integer."},
    {"beta", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return beta(a, b); },
     [](G g, V a, V b) { return Values{g * g.result * (digamma(a) - digamma(a + b)), g * g.result * (digamma(b) - digamma(a + b))}; },
     "`gamma(input) * gamma(other) / gamma(input + other)`, with no overflow on the way."},
    {"lgamma", {"input"}, Float, Any, Term,
     [](V a) { return lgamma(a); }, [](G g, V a) { return g * digamma(a); },
     "The logarithm of the gamma function's magnitude."},
    {"digamma", {"input"}, Float, Any, Term,
     [](V a) { return digamma(a); }, [](G g, V a) { return g * digamma_slope(a); }, "The derivative of `lgamma`."},
    {"polygamma", {"n=", "input"}, Float, Any, Term,
     [](V n, V a) { return polygamma(n, a); }, [](G g, V n, V a) { return Values{V{}, g * polygamma(n + 1, a)}; },
     "The `n`th derivative of `digamma`."},
    {"multigammaln", {"input", "p="}, Float, Any, Term,
     [](V a, V p) { return multigammaln(a, p); }, [](G g, V a, V p) { return g * multidigamma(a, p); },
     "The logarithm of the gamma function of dimension `p`, for `input > (p - 1) / 2`."},
    {"igamma", {"input", "other"}, Float, Any, Term,
     [](V a, V x) { return igamma(a, x); }, [](G g, V a, V x) { return Values{V{}, g * gamma_density(a, x)}; },
     "The regularised lower incomplete gamma function, of shape `input`."},
    {"igammac", {"input", "other"}, Float, Any, Term,
     [](V a, V x) { return igammac(a, x); }, [](G g, V a, V x) { return Values{V{}, -g * gamma_density(a, x)}; },
     "`1 - igamma(input, other)`."},
    {"zeta", {"input", "other"}, Float, Any, Term,
     [](V s, V q) { return zeta(s, q); }, [](G g, V s, V q) { return Values{V{}, -g * s * zeta(s + 1, q)}; },
     "Hurwitz's zeta function: the sum of `(other + k) ** -input`."},

    {"bessel_j0", {"input"}, Float, Any, Term,
     [](V a) { return bessel_j(0, a); }, [](G g, V a) { return -g * bessel_j(1, a); },
     "Bessel's function of the first kind, of order 0."},
    {"bessel_j1", {"input"}, Float, Any, Term,
     [](V a) { return bessel_j(1, a); }, [](G g, V a) { return g * (bessel_j(0, a) - over(g.result, a)); },
     "The same, of order 1."},
    {"bessel_y0", {"input"}, Float, Any, Term,
     [](V a) { return bessel_y(0, a); }, [](G g, V a) { return -g * bessel_y(1, a); },
     "Bessel's function of the second kind, of order 0."},
    {"bessel_y1", {"input"}, Float, Any, Term,
     [](V a) { return bessel_y(1, a); },
     [](G g, V a) { return g * first_order_slope(bessel_y(0, a), g.result, g.result / a); },
     "The same, of order 1."},
    {"i0", {"input"}, Float, Any, Term,
     [](V a) { return bessel_i(0, a, false); }, [](G g, V a) { return g * bessel_i(1, a, false); },
     "The modified Bessel function of the first kind, of order 0."},
    {"i1", {"input"}, Float, Any, Term,
     [](V a) { return bessel_i(1, a, false); },
     [](G g, V a) { return g * first_order_slope(bessel_i(0, a, false), g.result, over(g.result, a)); },
     "The same, of order 1."},
    {"i0e", {"input"}, Float, Any, Term,
     [](V a) { return bessel_i(0, a, true); },
     [](G g, V a) { return g * scaled_slope(a, g.result, i0e_slope); },
     "`exp(-abs(input)) * i0(input)`."},
    {"i1e", {"input"}, Float, Any, Term,
     [](V a) { return bessel_i(1, a, true); },
     [](G g, V a) { return g * scaled_slope(a, g.result, i1e_slope); },
     "`exp(-abs(input)) * i1(input)`."},
    {"modified_bessel_k0", {"input"}, Float, Any, Term,
     [](V a) { return bessel_k(0, a, false); }, [](G g, V a) { return -g * bessel_k(1, a, false); },
     "The modified Bessel function of the second kind, of order 0."},
    {"modified_bessel_k1", {"input"}, Float, Any, Term,
     [](V a) { return bessel_k(1, a, false); },
     [](G g, V a) { return -g * (bessel_k(0, a, false) + g.result / a); }, "The same, of order 1."},
    {"scaled_modified_bessel_k0", {"input"}, Float, Any, Term,
     [](V a) { return bessel_k(0, a, true); }, [](G g, V a) { return g * scaled_slope(a, g.result, k0e_slope); },
     "`exp(input) * modified_bessel_k0(input)`."},
    {"scaled_modified_bessel_k1", {"input"}, Float, Any, Term,
     [](V a) { return bessel_k(1, a, true); },
     [](G g, V a) { return g * scaled_slope(a, g.result, k1e_slope); },
     "`exp(input) * modified_bessel_k1(input)`."},
    {"spherical_bessel_j0", {"input"}, Float, Any, Term,
     [](V a) { return spherical_j0(a); },
     [](G g, V a) { return g * sinc_slope(a, g.result); }, "`sin(input) / input`, and 1 at 0."},
    {"airy_ai", {"input"}, Float, Any, Term,
     [](V a) { return airy(0, a); }, [](G g, V a) { return g * airy(1, a); }, "Airy's function Ai."},
});
// clang-format on

}  // namespace

Family special() {
  return {"Special functions", kSpecial};
}

}  // namespace lanewise::ops::table
