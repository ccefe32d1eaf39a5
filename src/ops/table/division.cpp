#include "ops/division.hpp"

#include "ops/integers.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V unless_by_zero(X x, V result) {
  return x.guard(equal(x[1], 0), result, ir::Fault::DivisionByZero);
}

V floor_quotient(X x) {
  if (is_inexact(x[0])) return unless_by_zero(x, floor_divide(x[0], x[1]));
  return unless_by_zero(x, integers::divide_toward_floor(x[0], x[1]).quotient);
}

V floor_remainder(X x) {
  if (!is_inexact(x[0]))
    return unless_by_zero(x, integers::divide_toward_floor(x[0], x[1]).remainder);
  const V rest = remainder(x[0], x[1]);
  return unless_by_zero(
      x, x.rules.zero_remainder_follows_divisor ? with_sign_of(x[1], abs(rest)) : rest);
}

V truncated_quotient(X x) {
  return unless_by_zero(
      x, is_inexact(x[0]) ? trunc(x[0] / x[1]) : integers::divide_toward_zero(x[0], x[1]).quotient);
}

V truncated_remainder(X x) {
  return unless_by_zero(
      x, is_inexact(x[0]) ? fmod(x[0], x[1]) : integers::divide_toward_zero(x[0], x[1]).remainder);
}

V reciprocal(X x) {
  const V a = x[0];
  const V result = is_inexact(a) ? 1 / a : select(equal(integers::magnitude(a), 1), a, 0);
  return x.guard(equal(a, 0), result, ir::Fault::DivisionByZero);
}

Values remainder_gradients(G g, V a, V b) {
  return {g, -g * floor_divide(a, b)};
}

// clang-format off
constexpr auto kDivision = std::to_array<Op>({
    {"div", {"input", "other"}, Quotient, Any | Complex, Factor,
     [](X x) { return unless_by_zero(x, divide(x[0], x[1])); },
     [](G g, V, V b) { return Values{g / b, -g * (g.result / b)}; },
     "True division."},
    {"div/rounding_mode=trunc", {"input", "other"}, Promote, Counting, Factor,
     [](X x) { return truncated_quotient(x); }, kFlat, "The quotient, rounded toward zero."},
    {"div/rounding_mode=floor", {"input", "other"}, Promote, Counting, Factor,
     [](X x) { return floor_quotient(x); }, kFlat, "As `floor_divide`."},
    {"floor_divide", {"input", "other"}, Promote, Counting, Factor,
     [](X x) { return floor_quotient(x); }, kFlat, "Python's `//`."},
    {"remainder", {"input", "other"}, Promote, Counting, Term,
     [](X x) { return floor_remainder(x); }, [](G g, V a, V b) { return remainder_gradients(g, a, b); },
     "Python's `%`, which has the sign of `other`."},
    {"divmod.quotient", {"input", "other"}, Promote, Counting, Term,
     [](X x) { return floor_quotient(x); }, kFlat, "`input // other`"},
    {"divmod.remainder", {"input", "other"}, Promote, Counting, Term,
     [](X x) { return floor_remainder(x); }, [](G g, V a, V b) { return remainder_gradients(g, a, b); },
     "`input % other`"},
    {"fmod", {"input", "other"}, Promote, Counting, Term,
     [](X x) { return truncated_remainder(x); }, [](G g, V a, V b) { return Values{g, -g * trunc(a / b)}; },
     "C's remainder, which has the sign of `input`."},
    {"reciprocal", {"input"}, Reciprocal, Counting | Complex, Term,
     [](X x) { return reciprocal(x); }, [](G g) { return -g * (g.result * g.result); },
     "`1 / input`. For an array of integers, its whole part."},
    {"gcd", {"input", "other"}, Promote, Integers, Term,
     [](V a, V b) { return integers::gcd(a, b); }, kFlat, "The greatest common divisor."},
    {"lcm", {"input", "other"}, Promote, Integers, Term,
     [](V a, V b) { return integers::lcm(a, b); }, kFlat, "The least common multiple."},
});
// clang-format on

}  // namespace

Family division() {
  return {"Division", kDivision};
}

}  // namespace lanewise::ops::table
