#include "ops/op.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/division.hpp"
#include "ops/math.hpp"

namespace lanewise::ops {
namespace {

using V = ir::Value;

bool is_bool(V a) {
  return a.dtype() == DType::Bool;
}

V add(V a, V b) {
  return is_bool(a) ? a | b : a + b;
}

V multiply(V a, V b) {
  return is_bool(a) ? a & b : a * b;
}

V multiply_add(V a, V b, V c) {
  return is_float(a.dtype()) ? fma(a, b, c) : add(multiply(a, b), c);
}

/// `a` if `take_a` holds or `a` is NaN. A NaN in `b` fails the comparison, so it is kept too.
V either(V take_a, V a, V b) {
  const V chosen = select(take_a, a, b);
  return is_float(a.dtype()) ? select(not_equal(a, a), a, chosen) : chosen;
}

V clamp(V x, V low, V high) {
  if (low.present()) x = either(x < low, low, x);
  if (high.present()) x = either(high < x, high, x);
  return x;
}

using enum Typing;
using enum Domain;
using enum ScalarUse;

// clang-format off
constexpr auto kOps = std::to_array<Op>({
    {"add", {"input", "other"}, Promote, Arithmetic, Term,
     [](V a, V b, V) { return add(a, b); }, "The sum. For bools, their logical or."},
    {"sub", {"input", "other"}, Promote, Signed, Term,
     [](V a, V b, V) { return a - b; }, "The difference."},
    {"mul", {"input", "other"}, Promote, Arithmetic, Factor,
     [](V a, V b, V) { return multiply(a, b); }, "The product. For bools, their logical and."},
    {"div", {"input", "other"}, Quotient, Any, Factor,
     [](V a, V b, V) { return divide(a, b); }, "True division."},
    {"neg", {"input"}, Promote, Signed, Term,
     [](V a, V, V) { return -a; }, "The negative."},
    {"abs", {"input"}, Promote, Arithmetic, Term,
     [](V a, V, V) { return is_bool(a) ? a : abs(a); }, "The magnitude."},
    {"fma", {"input", "other", "addend"}, Promote, Arithmetic, Term,
     multiply_add, "`input * other + addend`, with the product not rounded."},

    {"eq", {"input", "other"}, Compare, Any, Comparand,
     [](V a, V b, V) { return equal(a, b); }, "Whether `input == other`."},
    {"ne", {"input", "other"}, Compare, Any, Comparand,
     [](V a, V b, V) { return not_equal(a, b); }, "Whether `input != other`."},
    {"lt", {"input", "other"}, Compare, Any, Comparand,
     [](V a, V b, V) { return a < b; }, "Whether `input < other`."},
    {"le", {"input", "other"}, Compare, Any, Comparand,
     [](V a, V b, V) { return a <= b; }, "Whether `input <= other`."},
    {"gt", {"input", "other"}, Compare, Any, Comparand,
     [](V a, V b, V) { return a > b; }, "Whether `input > other`."},
    {"ge", {"input", "other"}, Compare, Any, Comparand,
     [](V a, V b, V) { return a >= b; }, "Whether `input >= other`."},

    {"logical_and", {"input", "other"}, Logical, Any, Term,
     [](V a, V b, V) { return a & b; }, "Whether both are nonzero."},
    {"logical_or", {"input", "other"}, Logical, Any, Term,
     [](V a, V b, V) { return a | b; }, "Whether either is nonzero."},
    {"logical_xor", {"input", "other"}, Logical, Any, Term,
     [](V a, V b, V) { return a ^ b; }, "Whether just one is nonzero."},
    {"logical_not", {"input"}, Logical, Any, Term,
     [](V a, V, V) { return ~a; }, "Whether it is zero."},
    {"bitwise_and", {"input", "other"}, Promote, Bits, Term,
     [](V a, V b, V) { return a & b; }, "The bits set in both."},
    {"bitwise_or", {"input", "other"}, Promote, Bits, Term,
     [](V a, V b, V) { return a | b; }, "The bits set in either."},
    {"bitwise_xor", {"input", "other"}, Promote, Bits, Term,
     [](V a, V b, V) { return a ^ b; }, "The bits set in just one."},
    {"bitwise_not", {"input"}, Promote, Bits, Term,
     [](V a, V, V) { return ~a; }, "Each bit inverted. For a bool, its logical not."},

    {"where", {"condition", "input", "other"}, Choose, Any, Choice,
     [](V c, V a, V b) { return select(c, a, b); },
     "`input` where `condition` is nonzero, else `other`."},
    {"minimum", {"input", "other"}, Promote, Any, Term,
     [](V a, V b, V) { return either(a < b, a, b); },
     "The lesser, or NaN if either is. Of two zeros, `other`."},
    {"maximum", {"input", "other"}, Promote, Any, Term,
     [](V a, V b, V) { return either(b < a, a, b); },
     "The greater, or NaN if either is. Of two zeros, `other`."},
    {"clamp", {"input", "min?", "max?"}, Promote, Any, Bound,
     clamp, "`input` raised to `min`, then lowered to `max`. NaN if any of them is."},

    {"sqrt", {"input"}, Float, Any, Term,
     [](V a, V, V) { return sqrt(a); }, "The square root."},
    {"exp", {"input"}, Float, Any, Term,
     [](V a, V, V) { return exp(a); }, "e to the power `input`."},
    {"log", {"input"}, Float, Any, Term,
     [](V a, V, V) { return log(a); }, "The natural logarithm."},
    {"tanh", {"input"}, Float, Any, Term,
     [](V a, V, V) { return tanh(a); }, "The hyperbolic tangent."},
    {"erf", {"input"}, Float, Any, Term,
     [](V a, V, V) { return erf(a); }, "The error function."},
    {"sigmoid", {"input"}, Float, Any, Term,
     [](V a, V, V) { return sigmoid(a); }, "`1 / (1 + exp(-input))`."},
});
// clang-format on

}  // namespace

std::size_t Op::arity() const {
  return static_cast<std::size_t>(std::find(parameters.begin(), parameters.end(), "") -
                                  parameters.begin());
}

std::span<const Op> op_table() {
  return kOps;
}

const Op& find_op(std::string_view name) {
  for (const Op& op : kOps) {
    if (op.name == name) return op;
  }
  refuse(ErrorKind::Value, "there is no op named '{}'", name);
}

}  // namespace lanewise::ops
