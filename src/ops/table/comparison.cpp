#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V is_infinity(V a, double sign) {
  return is_inexact(a) ? equal(a, sign * kInfinity) : a.truth(false);
}

V is_close(X x) {
  const V a = x[0];
  const V b = x[1];
  const V error = magnitude(a - b);
  const V close = (error <= real(x[3]) + real(x[2]) * magnitude(b)) & is_finite(error);
  if (is_integer(x.given[0].dtype()) && is_integer(x.given[1].dtype()) && is_single(error)) {
    // Integers that differ may be the same float32.
    const V same = equal(cast(x.given[0], DType::Int64), cast(x.given[1], DType::Int64));
    return same | (close & (not_equal(x[2], 0) | not_equal(x[3], 0)));
  }
  return close | equal(a, b) | (not_equal(x[4], 0) & is_nan(a) & is_nan(b));
}

V nan_to_num(X x) {
  if (!is_inexact(x[0])) return x[0];
  const V largest = real(x[0]).constant(format_of(part_dtype(x.dtype)).largest());
  const auto replaced = [&](V a) {
    const V finite = select(a > 0, x[2].present() ? real(x[2]) : largest,
                            x[3].present() ? real(x[3]) : -largest);
    return select(is_finite(a), a, select(is_nan(a), real(x[1]), finite));
  };
  return is_complex(x.dtype) ? complex(replaced(real(x[0])), replaced(imag(x[0]))) : replaced(x[0]);
}

Values to_chosen(V first, V g) {
  return {select(first, g, 0), select(first, 0, g)};
}

/// Two that tie get half each.
Values to_lesser(V g, V a, V b) {
  const V share = select(equal(a, b), g * 0.5, g);
  return {select(b < a, 0, share), select(a < b, 0, share)};
}

Values clamp_gradients(G g, V a, V least, V most) {
  const V low = least.present() ? least : a.constant(-kInfinity);
  const V high = most.present() ? most : a.constant(kInfinity);
  return {select((low <= a) & (a <= high), g, 0), select((a < low) & (low < high), g, 0),
          select((high < a) | (high < low), g, 0)};
}

// clang-format off
constexpr auto kComparison = std::to_array<Op>({
    {"eq", {"input", "other"}, Promote, Any | Complex, Comparand,
     [](V a, V b) { return equal(a, b); }, kFlat, "Whether `input == other`."},
    {"ne", {"input", "other"}, Promote, Any | Complex, Comparand,
     [](V a, V b) { return not_equal(a, b); }, kFlat, "Whether `input != other`."},
    {"lt", {"input", "other"}, Promote, Any | OrderedComplex, Comparand,
     [](V a, V b) { return a < b; }, kFlat, "Whether `input < other`."},
    {"le", {"input", "other"}, Promote, Any | OrderedComplex, Comparand,
     [](V a, V b) { return a <= b; }, kFlat, "Whether `input <= other`."},
    {"gt", {"input", "other"}, Promote, Any | OrderedComplex, Comparand,
     [](V a, V b) { return a > b; }, kFlat, "Whether `input > other`."},
    {"ge", {"input", "other"}, Promote, Any | OrderedComplex, Comparand,
     [](V a, V b) { return a >= b; }, kFlat, "Whether `input >= other`."},
    {"isclose", {"input", "other", "rtol=1e-05", "atol=1e-08", "equal_nan=False"}, Quotient, Any | Complex, Term,
     [](X x) { return is_close(x); }, kFlat, "Whether they differ by at most `atol + rtol * abs(other)`."},

    {"isnan", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return is_nan(a); }, kFlat, "Whether it is NaN."},
    {"isfinite", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return is_finite(a); }, kFlat, "Whether it is neither infinite nor NaN."},
    {"isinf", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return is_infinite(a); }, kFlat, "Whether it is infinite."},
    {"isposinf", {"input"}, Promote, Any, Term,
     [](V a) { return is_infinity(a, 1); }, kFlat, "Whether it is positive infinity."},
    {"isneginf", {"input"}, Promote, Any, Term,
     [](V a) { return is_infinity(a, -1); }, kFlat, "Whether it is negative infinity."},
    {"signbit", {"input"}, Promote, Any, Term,
     [](V a) { return sign_bit(a); }, kFlat, "Whether it is negative, or a zero with that sign."},

    {"where", {"condition", "input", "other"}, Choose, Any | Complex, Choice,
     [](V c, V a, V b) { return select(c, a, b); },
     [](G g, V c) { return Values{V{}, select(c, g, 0), select(c, 0, g)}; },
     "`input` where `condition` is nonzero, else `other`."},
    {"masked_fill", {"input", "mask=", "value="}, Promote, Any | Complex, Bound,
     [](X x) { return select(cast(x.given[1], DType::Bool), x[2], x[0]); },
     [](G g, V, V mask) { return Values{select(equal(mask, 0), g, 0), g.constant(0), select(equal(mask, 0), 0, g)}; },
     "`input`, with `value` where `mask` is nonzero."},
    {"fill", {"input", "value="}, Promote, Any | Complex, Bound,
     [](V, V value) { return value; }, [](G g) { return Values{g.constant(0), g}; },
     "`value`, in the dtype of `input`."},
    {"minimum", {"input", "other"}, Promote, Any | OrderedComplex, Term,
     [](V a, V b) { return either(a < b, a, b); }, [](G g, V a, V b) { return to_lesser(g, a, b); },
     "The lesser, or NaN if either is. Of two zeros, `other`."},
    {"maximum", {"input", "other"}, Promote, Any | OrderedComplex, Term,
     [](V a, V b) { return either(b < a, a, b); }, [](G g, V a, V b) { return to_lesser(g, b, a); },
     "The greater, or NaN if either is. Of two zeros, `other`."},
    {"fmin", {"input", "other"}, Promote, Any | OrderedComplex, Term,
     [](V a, V b) { return select((a < b) | is_nan(b), a, b); },
     [](G g, V a, V b) { return to_chosen((a <= b) | is_nan(b), g); },
     "As `minimum`, but it passes over a NaN."},
    {"fmax", {"input", "other"}, Promote, Any | OrderedComplex, Term,
     [](V a, V b) { return select((b < a) | is_nan(b), a, b); },
     [](G g, V a, V b) { return to_chosen((b <= a) | is_nan(b), g); },
     "As `maximum`, but it passes over a NaN."},
    {"clamp", {"input", "min?", "max?"}, Promote, Any | OrderedComplex, Bound,
     [](V a, V low, V high) { return clamp(a, low, high); },
     [](G g, V a, V low, V high) { return clamp_gradients(g, a, low, high); },
     "`input` raised to `min`, then lowered to `max`. NaN if any of them is."},
    {"nan_to_num", {"input", "nan=0", "posinf=None", "neginf=None"}, Promote, Any | Complex, Choice,
     [](X x) { return nan_to_num(x); }, [](G g, V a) { return select(is_finite(a), g, 0); },
     "`input`, with these for NaN and the infinities. By default those become the dtype's extremes."},
});
// clang-format on

}  // namespace

Family comparison() {
  return {"Comparison and choice", kComparison};
}

}  // namespace lanewise::ops::table
