#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V is_infinity(V a, double sign) {
  return is_real(a) ? equal(a, sign * kInfinity) : ~is_finite(a);
}

V is_close(X x) {
  const V a = x[0];
  const V b = x[1];
  const V error = abs(a - b);
  const V close = (error <= x[3] + x[2] * abs(b)) & is_finite(error);
  return close | equal(a, b) | (not_equal(x[4], 0) & is_nan(a) & is_nan(b));
}

V nan_to_num(X x) {
  const V a = x[0];
  if (!is_real(a)) return a;
  const V largest = a.constant(format_of(x.dtype).largest());
  const V finite = select(a > 0, x[2].present() ? x[2] : largest, x[3].present() ? x[3] : -largest);
  return select(is_finite(a), a, select(is_nan(a), x[1], finite));
}

// clang-format off
constexpr auto kOps = std::to_array<Op>({
    {"eq", {"input", "other"}, Promote, Any, Comparand,
     [](V a, V b) { return equal(a, b); }, "Whether `input == other`."},
    {"ne", {"input", "other"}, Promote, Any, Comparand,
     [](V a, V b) { return not_equal(a, b); }, "Whether `input != other`."},
    {"lt", {"input", "other"}, Promote, Any, Comparand,
     [](V a, V b) { return a < b; }, "Whether `input < other`."},
    {"le", {"input", "other"}, Promote, Any, Comparand,
     [](V a, V b) { return a <= b; }, "Whether `input <= other`."},
    {"gt", {"input", "other"}, Promote, Any, Comparand,
     [](V a, V b) { return a > b; }, "Whether `input > other`."},
    {"ge", {"input", "other"}, Promote, Any, Comparand,
     [](V a, V b) { return a >= b; }, "Whether `input >= other`."},
    {"isclose", {"input", "other", "rtol=1e-05", "atol=1e-08", "equal_nan=False"}, Quotient, Any, Term,
     [](X x) { return is_close(x); }, "Whether they differ by at most `atol + rtol * abs(other)`."},

    {"isnan", {"input"}, Promote, Any, Term,
     [](V a) { return is_nan(a); }, "Whether it is NaN."},
    {"isfinite", {"input"}, Promote, Any, Term,
     [](V a) { return is_finite(a); }, "Whether it is neither infinite nor NaN."},
    {"isinf", {"input"}, Promote, Any, Term,
     [](V a) { return is_infinity(is_real(a) ? abs(a) : a, 1); }, "Whether it is infinite."},
    {"isposinf", {"input"}, Promote, Any, Term,
     [](V a) { return is_infinity(a, 1); }, "Whether it is positive infinity."},
    {"isneginf", {"input"}, Promote, Any, Term,
     [](V a) { return is_infinity(a, -1); }, "Whether it is negative infinity."},
    {"signbit", {"input"}, Promote, Any, Term,
     [](V a) { return sign_bit(a); }, "Whether it is negative, or a zero with that sign."},

    {"where", {"condition", "input", "other"}, Choose, Any, Choice,
     [](V c, V a, V b) { return select(c, a, b); },
     "`input` where `condition` is nonzero, else `other`."},
    {"minimum", {"input", "other"}, Promote, Any, Term,
     [](V a, V b) { return either(a < b, a, b); },
     "The lesser, or NaN if either is. Of two zeros, `other`."},
    {"maximum", {"input", "other"}, Promote, Any, Term,
     [](V a, V b) { return either(b < a, a, b); },
     "The greater, or NaN if either is. Of two zeros, `other`."},
    {"fmin", {"input", "other"}, Promote, Any, Term,
     [](V a, V b) { return select((a < b) | is_nan(b), a, b); }, "As `minimum`, but it passes over a NaN."},
    {"fmax", {"input", "other"}, Promote, Any, Term,
     [](V a, V b) { return select((b < a) | is_nan(b), a, b); }, "As `maximum`, but it passes over a NaN."},
    {"clamp", {"input", "min?", "max?"}, Promote, Any, Bound,
     [](V a, V low, V high) { return clamp(a, low, high); },
     "`input` raised to `min`, then lowered to `max`. NaN if any of them is."},
    {"nan_to_num", {"input", "nan=0", "posinf=None", "neginf=None"}, Promote, Any, Choice,
     [](X x) { return nan_to_num(x); },
     "`input`, with these for NaN and the infinities. By default those become the dtype's extremes."},
});
// clang-format on

}  // namespace

Family comparison() {
  return {"Comparison and choice", kOps};
}

}  // namespace lanewise::ops::table
