#include <numbers>

#include "ops/math/math.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V gelu(V x) {
  return x * 0.5 * (1 + erf(x * (std::numbers::sqrt2 / 2)));
}

/// (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for a negative u.
V tanh_gelu(V x) {
  const double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * fma(x * x, 0.044715 * scale, scale));
}

V silu(V x) {
  return x * sigmoid(x);
}

/// tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2).
V mish(V x) {
  const V e = exp(at_most(x, 40));
  const V n = e * (e + 2);
  return x * (n / (n + 2));
}

V elu(V x, V alpha, V argument) {
  return select(x > 0, x, alpha * expm1(argument));
}

V selu(V x) {
  return 1.0507009873554805 * elu(x, x.constant(1.6732632423543772), x);
}

V relu6(V x) {
  return at_most(at_least(x, 0), 6);
}

// clang-format off
constexpr auto kOps = std::to_array<Op>({
    {"relu", {"input"}, Promote, Any, Term,
     [](V x) { return at_least(x, 0); }, "`input`, or 0 where it is negative."},
    {"relu6", {"input"}, Promote, Counting, Term,
     [](V x) { return relu6(x); }, "`input`, clamped to between 0 and 6."},
    {"leaky_relu", {"input", "negative_slope=0.01"}, Float, Any, Term,
     [](V x, V slope) { return select(x > 0, x, x * slope); }, "`input`, times the slope where it is negative."},
    {"threshold", {"input", "threshold=", "value="}, Promote, Any, Bound,
     [](V x, V least, V value) { return select(x <= least, value, x); }, "`input` above the threshold, else `value`."},
    {"hardtanh", {"input", "min_val=-1", "max_val=1"}, Promote, Counting, Bound,
     [](V x, V low, V high) { return clamp(x, low, high); }, "`input`, clamped."},
    {"hardsigmoid", {"input"}, Float, Any, Term,
     [](V x) { return relu6(x + 3) / 6; }, "`relu6(input + 3) / 6`."},
    {"hardswish", {"input"}, Float, Any, Term,
     [](V x) { return x * relu6(x + 3) / 6; }, "`input * hardsigmoid(input)`."},
    {"hardshrink", {"input", "lambd=0.5"}, Float, Any, Term,
     [](V x, V lambd) { return select(abs(x) <= lambd, 0, x); }, "`input`, or 0 within `lambd` of 0."},
    {"softshrink", {"input", "lambd=0.5"}, Float, Any, Term,
     [](V x, V lambd) { return select(abs(x) <= lambd, 0, x - times_sign_of(x, lambd)); },
     "`input`, moved toward 0 by up to `lambd`."},
    {"tanhshrink", {"input"}, Float, Any, Term,
     [](V x) { return x - tanh(x); }, "`input - tanh(input)`."},
    {"softsign", {"input"}, Float, Any, Term,
     [](V x) { return x / (1 + abs(x)); }, "`input / (1 + abs(input))`."},
    {"softplus", {"input", "beta=1", "threshold=20"}, Float, Any, Term,
     [](V x, V beta, V most) { return select(x * beta > most, x, log1p(exp(x * beta)) / beta); },
     "`log1p(exp(beta * input)) / beta`, or `input` where `beta * input` is past the threshold."},
    {"logsigmoid", {"input"}, Float, Any, Term,
     [](V x) { return at_most(x, 0) - log1p(exp(-abs(x))); }, "`log(sigmoid(input))`."},
    {"elu", {"input", "alpha=1"}, Float, Any, Term,
     [](V x, V alpha) { return elu(x, alpha, x); }, "`input`, or `alpha * expm1(input)` where it is negative."},
    {"celu", {"input", "alpha=1"}, Float, Any, Term,
     [](V x, V alpha) { return elu(x, alpha, x * (1 / alpha)); }, "As `elu`, with `expm1(input / alpha)`."},
    {"selu", {"input"}, Float, Any, Term,
     [](V x) { return selu(x); }, "`elu`, with the self-normalising scale and `alpha`."},
    {"gelu", {"input"}, Float, Any, Term,
     [](V x) { return gelu(x); }, "`input` times the normal distribution function of it."},
    {"gelu/approximate=tanh", {"input"}, Float, Any, Term,
     [](V x) { return tanh_gelu(x); }, "Its approximation by `tanh`."},
    {"silu", {"input"}, Float, Any, Term,
     [](V x) { return silu(x); }, "`input * sigmoid(input)`."},
    {"mish", {"input"}, Float, Any, Term,
     [](V x) { return mish(x); }, "`input * tanh(softplus(input))`."},
    {"silu_and_mul", {"input", "other"}, Float, Any, Factor,
     [](V x, V y) { return silu(x) * y; }, "`silu(input) * other`."},
    {"gelu_and_mul", {"input", "other"}, Float, Any, Factor,
     [](V x, V y) { return gelu(x) * y; }, "`gelu(input) * other`."},
    {"gelu_and_mul/approximate=tanh", {"input", "other"}, Float, Any, Factor,
     [](V x, V y) { return tanh_gelu(x) * y; }, "The same, with the approximation by `tanh`."},
});
// clang-format on

}  // namespace

Family activation() {
  return {"Activations", kOps};
}

}  // namespace lanewise::ops::table
