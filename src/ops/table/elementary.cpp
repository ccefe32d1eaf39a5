#include <numbers>

#include "ops/math/math.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

/// The greater, plus `rest` of minus their distance. Two equal infinities are no distance apart.
template <class Rest>
V log_of_sum(V a, V b, Rest rest) {
  return select(a > b, a, b) + rest(select(equal(a, b), 0, -abs(a - b)));
}

V times_unless_zero(V a, V b, V logarithm) {
  return select(is_nan(b), b, select(equal(a, 0), 0, a * logarithm));
}

V clamped_logit(V a, V eps) {
  return logit(eps.present() ? select(a < eps, eps, select(a > 1 - eps, 1 - eps, a)) : a);
}

// clang-format off
constexpr auto kOps = std::to_array<Op>({
    {"sqrt", {"input"}, Float, Any, Term, [](V a) { return sqrt(a); }, "The square root."},
    {"rsqrt", {"input"}, Float, Any, Term, [](V a) { return 1 / sqrt(a); }, "`1 / sqrt(input)`."},
    {"cbrt", {"input"}, Float, Any, Term, [](V a) { return cbrt(a); }, "The cube root."},
    {"hypot", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return hypot(a, b); }, "The root of the sum of their squares, with no overflow on the way."},

    {"exp", {"input"}, Float, Any, Term, [](V a) { return exp(a); }, "e to the power `input`."},
    {"exp2", {"input"}, Float, Any, Term, [](V a) { return exp2(a); }, "2 to the power `input`."},
    {"expm1", {"input"}, Float, Any, Term, [](V a) { return expm1(a); }, "`exp(input) - 1`."},
    {"log", {"input"}, Float, Any, Term, [](V a) { return log(a); }, "The natural logarithm."},
    {"log2", {"input"}, Float, Any, Term, [](V a) { return log2(a); }, "The logarithm to base 2."},
    {"log10", {"input"}, Float, Any, Term, [](V a) { return log10(a); }, "The logarithm to base 10."},
    {"log1p", {"input"}, Float, Any, Term, [](V a) { return log1p(a); }, "`log(1 + input)`."},
    {"logaddexp", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return log_of_sum(a, b, [](V d) { return log1p(exp(d)); }); },
     "`log(exp(input) + exp(other))`."},
    {"logaddexp2", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return log_of_sum(a, b, [](V d) { return log1p(exp2(d)) * std::numbers::log2e; }); },
     "`log2(exp2(input) + exp2(other))`."},
    {"xlogy", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return times_unless_zero(a, b, log(b)); }, "`input * log(other)`, and 0 where `input` is."},
    {"xlog1py", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return times_unless_zero(a, b, log1p(b)); }, "`input * log1p(other)`, and 0 where `input` is."},
    {"sigmoid", {"input"}, Float, Any, Term, [](V a) { return sigmoid(a); }, "`1 / (1 + exp(-input))`."},
    {"logit", {"input", "eps=None"}, Float, Any, Term,
     [](V a, V eps) { return clamped_logit(a, eps); },
     "The inverse of `sigmoid`, of `input` clamped to `eps` from 0 and 1."},

    {"sin", {"input"}, Float, Any, Term, [](V a) { return sin(a); }, "The sine."},
    {"cos", {"input"}, Float, Any, Term, [](V a) { return cos(a); }, "The cosine."},
    {"tan", {"input"}, Float, Any, Term, [](V a) { return tan(a); }, "The tangent."},
    {"sinc", {"input"}, Quotient, Any, Term, [](V a) { return sinc(a); }, "`sin(pi * input) / (pi * input)`, and 1 at 0."},
    {"asin", {"input"}, Float, Any, Term, [](V a) { return asin(a); }, "The inverse sine."},
    {"acos", {"input"}, Float, Any, Term, [](V a) { return acos(a); }, "The inverse cosine."},
    {"atan", {"input"}, Float, Any, Term, [](V a) { return atan(a); }, "The inverse tangent."},
    {"atan2", {"input", "other"}, Float, Any, Term,
     [](V y, V x) { return atan2(y, x); }, "The angle of the point (`other`, `input`)."},

    {"sinh", {"input"}, Float, Any, Term, [](V a) { return sinh(a); }, "The hyperbolic sine."},
    {"cosh", {"input"}, Float, Any, Term, [](V a) { return cosh(a); }, "The hyperbolic cosine."},
    {"tanh", {"input"}, Float, Any, Term, [](V a) { return tanh(a); }, "The hyperbolic tangent."},
    {"asinh", {"input"}, Float, Any, Term, [](V a) { return asinh(a); }, "The inverse of `sinh`."},
    {"acosh", {"input"}, Float, Any, Term, [](V a) { return acosh(a); }, "The inverse of `cosh`."},
    {"atanh", {"input"}, Float, Any, Term, [](V a) { return atanh(a); }, "The inverse of `tanh`."},

    {"erf", {"input"}, Float, Any, Term, [](V a) { return erf(a); }, "The error function."},
});
// clang-format on

}  // namespace

Family elementary() {
  return {"Elementary functions", kOps};
}

}  // namespace lanewise::ops::table
