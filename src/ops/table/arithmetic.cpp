#include "ops/integers.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V add(V a, V b) {
  return a.dtype() == DType::Bool ? a | b : a + b;
}

V multiply(V a, V b) {
  return a.dtype() == DType::Bool ? a & b : a * b;
}

V multiply_add(V a, V b, V c) {
  return is_inexact(a) ? fma(a, b, c) : add(multiply(a, b), c);
}

V subtract(V a, V b, V alpha) {
  return alpha.present() ? multiply_add(b, -alpha, a) : a - b;
}

V sign(X x) {
  const V a = x[0];
  if (a.dtype() == DType::Bool) return a;
  const V step = direction(a);
  return x.rules.steps_keep_nan && is_float(a.dtype()) ? select(is_nan(a), a, step) : step;
}

V sign_gradient(G g, V a) {
  if (!is_complex(a.dtype())) return g.constant(0);
  const V turn = complex(0, imag(g * g.result)) * any::conj(g.result) / magnitude(a);
  return select(equal(a, 0), 0, turn);
}

V heaviside(X x) {
  const V a = x[0];
  const V step = select(equal(a, 0), x[1], cast(a > 0, a.dtype()));
  return x.rules.steps_keep_nan ? select(is_nan(a), a, step) : step;
}

V power(X x) {
  if (is_inexact(x[0])) return pow(x[0], x[1]);
  const V result = integers::power(x[0], x[1]);
  if (x.rules.negative_powers_truncate && x[1].varies()) return result;
  return x.guard(x[1] < 0, result, ir::Fault::NegativePower);
}

Values power_gradients(G g, V a, V b) {
  return {select(equal(b, 0), 0, g * (b * pow(a, b - 1))),
          g * select(equal(a, 0) & (real(b) >= 0), 0, g.result * log(a))};
}

V negated_if(V condition, V a) {
  return select(condition, -a, a);
}

V times(V g, V alpha) {
  return alpha.present() ? g * alpha : g;
}

/// From the nearer end, so that weights of 0 and 1 give the ends exactly.
V lerp(V start, V end, V weight) {
  const V near = magnitude(weight) < 0.5;
  return fma(select(near, weight, weight - 1), end - start, select(near, start, end));
}

// clang-format off
constexpr auto kArithmetic = std::to_array<Op>({
    {"add", {"input", "other", "*alpha=None"}, Promote, Arithmetic | Complex, Term,
     [](V a, V b, V alpha) { return alpha.present() ? multiply_add(b, alpha, a) : add(a, b); },
     [](G g, V, V b, V alpha) { return Values{g, times(g, alpha), g * b}; },
     "`input + alpha * other`. For bools, their logical or."},
    {"sub", {"input", "other", "*alpha=None"}, Promote, Signed | Complex, Term,
     [](V a, V b, V alpha) { return subtract(a, b, alpha); },
     [](G g, V, V b, V alpha) { return Values{g, -times(g, alpha), -g * b}; },
     "`input - alpha * other`."},
    {"rsub", {"input", "other", "*alpha=None"}, Promote, Signed | Complex, Term,
     [](V a, V b, V alpha) { return subtract(b, a, alpha); },
     [](G g, V a, V, V alpha) { return Values{-times(g, alpha), g, -g * a}; },
     "`other - alpha * input`."},
    {"mul", {"input", "other"}, Promote, Arithmetic | Complex, Factor,
     [](V a, V b) { return multiply(a, b); },
     [](G g, V a, V b) { return Values{g * b, g * a}; },
     "The product. For bools, their logical and."},
    {"neg", {"input"}, Promote, Signed | Complex, Term,
     [](V a) { return -a; }, [](G g) { return -g; }, "The negative."},
    {"positive", {"input"}, Promote, Signed | Complex, Term,
     [](V a) { return a; }, [](G g) -> V { return g; }, "`input` itself."},
    {"abs", {"input"}, Promote, Arithmetic | Complex, Term,
     [](V a) { return a.dtype() == DType::Bool ? a : magnitude(a); },
     [](G g, V a) { return g * any::conj(direction(a)); },
     "The magnitude."},
    {"fabs", {"input"}, Float, Any, Term,
     [](V a) { return abs(a); }, [](G g, V a) { return g * direction(a); },
     "The magnitude, as a float."},
    {"sign", {"input"}, Promote, Arithmetic | Complex, Term,
     [](X x) { return sign(x); }, [](G g, V a) { return sign_gradient(g, a); },
     "`input / abs(input)`, or 0. For a real NaN, NaN in an array and 0 in a tensor."},
    {"copysign", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return with_sign_of(b, abs(a)); },
     [](G g, V a, V b) { return Values{negated_if(sign_bit(b), g * direction(a)), g.constant(0)}; },
     "The magnitude of `input` with the sign of `other`."},
    {"heaviside", {"input", "values"}, Step, Any, Term,
     [](X x) { return heaviside(x); },
     [](G g, V a) { return Values{g.constant(0), select(equal(a, 0), g, 0)}; },
     "0 below zero, 1 above, and `values` at it."},
    {"fma", {"input", "other", "addend"}, Promote, Arithmetic | Complex, Term,
     [](V a, V b, V c) { return multiply_add(a, b, c); },
     [](G g, V a, V b) { return Values{g * b, g * a, g}; },
     "`input * other + addend`, with a real product not rounded."},
    {"addcmul", {"input", "tensor1", "tensor2", "*value=1"}, Promote, Counting | Complex, Term,
     [](V a, V b, V c, V value) { return multiply_add(value * b, c, a); },
     [](G g, V, V b, V c, V value) { return Values{g, g * (c * value), g * (b * value), g * b * c}; },
     "`input + value * tensor1 * tensor2`."},
    {"addcdiv", {"input", "tensor1", "tensor2", "*value=1"}, Quotient, Any | Complex, Term,
     [](V a, V b, V c, V value) { return a + value * b / c; },
     [](G g, V, V b, V c, V value) { return Values{g, g * (value / c), -g * (value / c) * (b / c), g * (b / c)}; },
     "`input + value * tensor1 / tensor2`."},
    {"lerp", {"input", "end", "weight"}, Float, Any | Complex, Factor,
     [](V a, V b, V weight) { return lerp(a, b, weight); },
     [](G g, V a, V b, V weight) { return Values{g * (1 - weight), g * weight, g * (b - a)}; },
     "`input + weight * (end - input)`."},
    {"square", {"input"}, Promote, Counting | Complex, Term,
     [](V a) { return a * a; }, [](G g, V a) { return g * (a * 2); }, "`input * input`."},
    {"pow", {"input", "exponent"}, Promote, Counting | Complex, Term,
     [](X x) { return power(x); }, [](G g, V a, V b) { return power_gradients(g, a, b); },
     "`input` to the power `exponent`."},
    {"float_power", {"input", "exponent"}, Double, Any | Complex, Term,
     [](V a, V b) { return pow(a, b); }, [](G g, V a, V b) { return power_gradients(g, a, b); },
     "`pow` in float64 or complex128."},
    {"deg2rad", {"input"}, Float, Any, Term,
     [](V a) { return a * (pi / 180); }, [](G g) { return g * (pi / 180); }, "Degrees as radians."},
    {"rad2deg", {"input"}, Float, Any, Term,
     [](V a) { return a * (180 / pi); }, [](G g) { return g * (180 / pi); }, "Radians as degrees."},
});
// clang-format on

}  // namespace

Family arithmetic() {
  return {"Arithmetic", kArithmetic};
}

}  // namespace lanewise::ops::table
