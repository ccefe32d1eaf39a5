#include <numbers>

#include "ops/integers.hpp"
#include "ops/math/math.hpp"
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
  return is_real(a) ? fma(a, b, c) : add(multiply(a, b), c);
}

V subtract(V a, V b, V alpha) {
  return alpha.present() ? multiply_add(b, -alpha, a) : a - b;
}

V sign(X x) {
  const V a = x[0];
  if (a.dtype() == DType::Bool) return a;
  const V step = cast(a > 0, a.dtype()) - cast(a < 0, a.dtype());
  return x.rules.steps_keep_nan ? select(is_nan(a), a, step) : step;
}

V heaviside(X x) {
  const V a = x[0];
  const V step = select(equal(a, 0), x[1], cast(a > 0, a.dtype()));
  return x.rules.steps_keep_nan ? select(is_nan(a), a, step) : step;
}

V power(X x) {
  if (is_real(x[0])) return pow(x[0], x[1]);
  const V result = integers::power(x[0], x[1]);
  if (x.rules.negative_powers_truncate && x[1].varies()) return result;
  return x.guard(x[1] < 0, result, ir::Fault::NegativePower);
}

/// From the nearer end, so that weights of 0 and 1 give the ends exactly.
V lerp(V start, V end, V weight) {
  const V near = abs(weight) < 0.5;
  return fma(select(near, weight, weight - 1), end - start, select(near, start, end));
}

// clang-format off
constexpr auto kOps = std::to_array<Op>({
    {"add", {"input", "other", "*alpha=None"}, Promote, Arithmetic, Term,
     [](V a, V b, V alpha) { return alpha.present() ? multiply_add(b, alpha, a) : add(a, b); },
     "`input + alpha * other`. For bools, their logical or."},
    {"sub", {"input", "other", "*alpha=None"}, Promote, Signed, Term,
     [](V a, V b, V alpha) { return subtract(a, b, alpha); }, "`input - alpha * other`."},
    {"rsub", {"input", "other", "*alpha=None"}, Promote, Signed, Term,
     [](V a, V b, V alpha) { return subtract(b, a, alpha); }, "`other - alpha * input`."},
    {"mul", {"input", "other"}, Promote, Arithmetic, Factor,
     [](V a, V b) { return multiply(a, b); }, "The product. For bools, their logical and."},
    {"neg", {"input"}, Promote, Signed, Term,
     [](V a) { return -a; }, "The negative."},
    {"positive", {"input"}, Promote, Signed, Term,
     [](V a) { return a; }, "`input` itself."},
    {"abs", {"input"}, Promote, Arithmetic, Term,
     [](V a) { return a.dtype() == DType::Bool ? a : abs(a); }, "The magnitude."},
    {"fabs", {"input"}, Float, Any, Term,
     [](V a) { return abs(a); }, "The magnitude, as a float."},
    {"sign", {"input"}, Promote, Arithmetic, Term,
     [](X x) { return sign(x); }, "-1, 0 or 1. For NaN, NaN in an array and 0 in a tensor."},
    {"copysign", {"input", "other"}, Float, Any, Term,
     [](V a, V b) { return with_sign_of(b, abs(a)); }, "The magnitude of `input` with the sign of `other`."},
    {"heaviside", {"input", "values"}, Step, Any, Term,
     [](X x) { return heaviside(x); }, "0 below zero, 1 above, and `values` at it."},
    {"fma", {"input", "other", "addend"}, Promote, Arithmetic, Term,
     [](V a, V b, V c) { return multiply_add(a, b, c); },
     "`input * other + addend`, with the product not rounded."},
    {"addcmul", {"input", "tensor1", "tensor2", "*value=1"}, Promote, Counting, Term,
     [](V a, V b, V c, V value) { return multiply_add(value * b, c, a); },
     "`input + value * tensor1 * tensor2`."},
    {"addcdiv", {"input", "tensor1", "tensor2", "*value=1"}, Quotient, Any, Term,
     [](V a, V b, V c, V value) { return a + value * b / c; }, "`input + value * tensor1 / tensor2`."},
    {"lerp", {"input", "end", "weight"}, Float, Any, Factor,
     [](V a, V b, V weight) { return lerp(a, b, weight); }, "`input + weight * (end - input)`."},
    {"square", {"input"}, Promote, Counting, Term,
     [](V a) { return a * a; }, "`input * input`."},
    {"pow", {"input", "exponent"}, Promote, Counting, Term,
     [](X x) { return power(x); }, "`input` to the power `exponent`."},
    {"float_power", {"input", "exponent"}, Double, Any, Term,
     [](V a, V b) { return pow(a, b); }, "`pow` in float64."},
    {"deg2rad", {"input"}, Float, Any, Term,
     [](V a) { return a * (std::numbers::pi / 180); }, "Degrees as radians."},
    {"rad2deg", {"input"}, Float, Any, Term,
     [](V a) { return a * (180 / std::numbers::pi); }, "Radians as degrees."},
});
// clang-format on

}  // namespace

Family arithmetic() {
  return {"Arithmetic", kOps};
}

}  // namespace lanewise::ops::table
