#include "ops/division.hpp"

#include <cmath>
#include <optional>

#include "ir/interpreter.hpp"

namespace lanewise::ops {
namespace {

/// The reciprocal of a divisor, as the sum of two numbers.
struct Reciprocal {
  double high;
  double low;
};

template <class Real>
std::optional<Reciprocal> exact_reciprocal(Real divisor, DType numerators) {
  const Real high = 1 / divisor;
  const Real low = std::fma(-high, divisor, Real{1}) / divisor;
  const auto last = static_cast<std::int64_t>(integer_max(numerators));
  for (std::int64_t whole = integer_min(numerators); whole <= last; ++whole) {
    const auto x = static_cast<Real>(whole);
    const Real product = std::fma(x, high, x * low);
    const Real quotient = x / divisor;
    if (product != quotient || std::signbit(product) != std::signbit(quotient)) return std::nullopt;
  }
  return Reciprocal{high, low};
}

}  // namespace

ir::Value divide(ir::Value a, ir::Value b) {
  const ir::Builder& nodes = a.builder();
  const DType source = nodes[nodes[a.id()].args[0]].dtype;
  if (nodes[a.id()].primitive != ir::Primitive::Cast || !is_integer(source) ||
      itemsize(source) > 2 || nodes[b.id()].primitive != ir::Primitive::Const) {
    return a / b;
  }
  const double divisor = ir::to_double(nodes[b.id()].bits, b.dtype());
  const auto reciprocal = b.dtype() == DType::Float32
                              ? exact_reciprocal(static_cast<float>(divisor), source)
                              : exact_reciprocal(divisor, source);
  if (!reciprocal) return a / b;
  return reciprocal->low == 0 ? a * reciprocal->high
                              : fma(a, reciprocal->high, a * reciprocal->low);
}

}  // namespace lanewise::ops
