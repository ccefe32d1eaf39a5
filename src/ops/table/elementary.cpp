#include "ops/math/pieces.hpp"
#include "ops/table/activation.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

/// The greater, plus `rest` of minus their distance. Two equal infinities are no distance apart.
template <class Rest>
V log_of_sum(V a, V b, Rest rest) {
  const V first = real(a) > real(b);
  return select(first, a, b) + rest(select(equal(a, b), 0, select(first, b - a, a - b)));
}

Values to_each_term(V g, V excess) {
  return {g * sigmoid(excess), g * sigmoid(-excess)};
}

Values times_log_gradients(V g, V a, V argument, V logarithm) {
  return {select(equal(a, 0) & (argument <= 0), 0, g * logarithm), g * a / argument};
}

Values angle_gradients(V g, V y, V x) {
  const V size = hypot(y, x);
  const auto share = [&](V side) { return select(equal(size, 0), 0, g * (side / size) / size); };
  return {share(x), share(-y)};
}

/// The root of 1 - a^2, on the side of the cut that the inverse sine takes.
V cosine_of_arc(V a) {
  return is_complex(a.dtype()) ? root(1 - a * a) : sqrt(fma(-a, a, 1));
}

V times_unless_zero(V a, V b, V logarithm) {
  return select(is_nan(b), b, select(equal(a, 0), 0, a * logarithm));
}

V clamped_logit(V a, V eps) {
  return logit(eps.present() ? select(a < eps, eps, select(a > 1 - eps, 1 - eps, a)) : a);
}

// clang-format off
constexpr auto kElementary = std::to_array<Op>({
    {"sqrt", {"input"}, Float, Any | Complex, Term,
     [](V a) { return root(a); }, [](G g) { return g / (g.result * 2); }, "The square root."},
    {"rsqrt", {"input"}, Float, Any | Complex, Term,
     [](V a) { return 1 / root(a); }, [](G g) { return g * -0.5 * (g.result * g.result * g.result); },
     "`1 / sqrt(input)`."},
    {"cbrt", {"input"}, Float, Any, Term,
     [](V a) { return cbrt(a); }, [](G g) { return g / (g.result * g.result * 3); }, "The cube root."},
    {"hypot", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return hypot(a, b); },
     [](G g, V a, V b) { return Values{g * (a / g.result), g * (b / g.result)}; },
     "The root of the sum of their squares, with no overflow on the way."},

    {"exp", {"input"}, Float, Any | Complex, Term,
     [](V a) { return exp(a); }, [](G g) { return g * g.result; }, "e to the power `input`."},
    {"exp2", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::exp2(a); }, [](G g) { return g * g.result * ln2; }, "2 to the power `input`."},
    {"expm1", {"input"}, Float, Any | Complex, Term,
     [](V a) { return expm1(a); }, [](G g, V a) { return g * exp(a); }, "`exp(input) - 1`."},
    {"log", {"input"}, Float, Any | Complex, Term,
     [](V a) { return log(a); }, [](G g, V a) { return g / a; }, "The natural logarithm."},
    {"log2", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::log2(a); }, [](G g, V a) { return g / (a * ln2); }, "The logarithm to base 2."},
    {"log10", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::log10(a); }, [](G g, V a) { return g / (a * std::numbers::ln10); },
     "The logarithm to base 10."},
    {"log1p", {"input"}, Float, Any | Complex, Term,
     [](V a) { return log1p(a); }, [](G g, V a) { return g / (a + 1); }, "`log(1 + input)`."},
    {"logaddexp", {"input", "other"}, Float, Any | Complex, Term,
     [](V a, V b) { return log_of_sum(a, b, [](V d) { return log1p(exp(d)); }); },
     [](G g, V a, V b) { return to_each_term(g, a - b); },
     "`log(exp(input) + exp(other))`."},
    {"logaddexp2", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return log_of_sum(a, b, [](V d) { return log1p(exp2(d)) * std::numbers::log2e; }); },
     [](G g, V a, V b) { return to_each_term(g, (a - b) * ln2); },
     "`log2(exp2(input) + exp2(other))`."},
    {"xlogy", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return times_unless_zero(a, b, log(b)); },
     [](G g, V a, V b) { return times_log_gradients(g, a, b, log(b)); },
     "`input * log(other)`, and 0 where `input` is."},
    {"xlog1py", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return times_unless_zero(a, b, log1p(b)); },
     [](G g, V a, V b) { return times_log_gradients(g, a, b + 1, log1p(b)); },
     "`input * log1p(other)`, and 0 where `input` is."},
    {"entr", {"input"}, Float, Any, Term,
     [](V a) { return select(a < 0, -kInfinity, times_unless_zero(-a, a, log(a))); },
     [](G g, V a) { return -g * (1 + log(a)); },
     "`-xlogy(input, input)`, and minus infinity below 0."},
    {"sigmoid", {"input"}, Float, Any | Complex, Term,
     [](V a) { return sigmoid(a); }, [](G g) { return sigmoid_backward(g, g.result); },
     "`1 / (1 + exp(-input))`."},
    {"logit", {"input", "eps=None"}, Float, Any, Term,
     [](V a, V eps) { return clamped_logit(a, eps); }, [](G g, V a, V eps) { return logit_backward(g, a, eps); },
     "The inverse of `sigmoid`, of `input` clamped to `eps` from 0 and 1."},

    {"sin", {"input"}, Float, Any | Complex, Term,
     [](V a) { return sin(a); }, [](G g, V a) { return g * cos(a); }, "The sine."},
    {"cos", {"input"}, Float, Any | Complex, Term,
     [](V a) { return cos(a); }, [](G g, V a) { return -g * sin(a); }, "The cosine."},
    {"tan", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::tan(a); }, [](G g) { return g * fma(g.result, g.result, 1); }, "The tangent."},
    {"sinc", {"input"}, Quotient, Any | Complex, Term,
     [](V a) { return any::sinc(a); }, [](G g, V a) { return g * pi * sinc_slope(a * pi, g.result); },
     "`sin(pi * input) / (pi * input)`, and 1 at 0."},
    {"asin", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::asin(a); }, [](G g, V a) { return g / cosine_of_arc(a); }, "The inverse sine."},
    {"acos", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::acos(a); }, [](G g, V a) { return -g / cosine_of_arc(a); }, "The inverse cosine."},
    {"atan", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::atan(a); }, [](G g, V a) { return g / fma(a, a, 1); }, "The inverse tangent."},
    {"atan2", {"input", "other"}, Float, Any, Term,
     [](V y, V x) { return atan2(y, x); }, [](G g, V y, V x) { return angle_gradients(g, y, x); },
     "The angle of the point (`other`, `input`)."},

    {"sinh", {"input"}, Float, Any | Complex, Term,
     [](V a) { return sinh(a); }, [](G g, V a) { return g * cosh(a); }, "The hyperbolic sine."},
    {"cosh", {"input"}, Float, Any | Complex, Term,
     [](V a) { return cosh(a); }, [](G g, V a) { return g * sinh(a); }, "The hyperbolic cosine."},
    {"tanh", {"input"}, Float, Any | Complex, Term,
     [](V a) { return tanh(a); }, [](G g) { return tanh_backward(g, g.result); }, "The hyperbolic tangent."},
    {"asinh", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::asinh(a); }, [](G g, V a) { return g / root(fma(a, a, 1)); },
     "The inverse of `sinh`."},
    {"acosh", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::acosh(a); }, [](G g, V a) { return g / (root(a - 1) * root(a + 1)); },
     "The inverse of `cosh`."},
    {"atanh", {"input"}, Float, Any | Complex, Term,
     [](V a) { return any::atanh(a); }, [](G g, V a) { return g / fma(-a, a, 1); }, "The inverse of `tanh`."},

    {"erf", {"input"}, Float, Any, Term,
     [](V a) { return erf(a); }, [](G g, V a) { return g * (2 * std::numbers::inv_sqrtpi) * exp(-(a * a)); },
     "The error function."},
});
// clang-format on

}  // namespace

V sinc_slope(V u, V ratio) {
  constexpr auto kTaylor = [] {
    std::array<double, 9> terms{-1.0 / 3};
    for (std::size_t k = 1; k < terms.size(); ++k)
      terms[k] = -terms[k - 1] / static_cast<double>(2 * k * (2 * k + 3));
    return terms;
  }();
  return select(magnitude(u) < 1, u * polynomial(u * u, kTaylor), (cos(u) - ratio) / u);
}

Family elementary() {
  return {"Elementary functions", kElementary};
}

}  // namespace lanewise::ops::table
