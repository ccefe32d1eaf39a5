#pragma once

#include "ir/interpreter.hpp"
#include "ir/split.hpp"
#include "ops/convert.hpp"
#include "ops/division.hpp"
#include "ops/floats.hpp"
#include "ops/integers.hpp"
#include "ops/math/math.hpp"
#include "support.hpp"

namespace lanewise {

inline DType random_dtype(Random& random) {
  return static_cast<DType>(random.bits() % kDTypeCount);
}

inline ir::Value as(ir::Value value, DType dtype) {
  return ops::convert(value, dtype, rules_of(Framework::NumPy));
}

inline ir::Value random_operation(Random& random, ir::Value a, ir::Value b, ir::Value c) {
  const ir::Value condition = cast(c, DType::Bool);
  b = as(b, a.dtype());
  if (random.one_in(4)) return as(a, random_dtype(random));
  if (random.one_in(4)) {
    return random.pick({a < b, a <= b, equal(a, b), not_equal(a, b), select(condition, a, b)});
  }
  if (a.dtype() == DType::Bool) return random.pick({a & b, a | b, a ^ b, ~a});
  if (is_complex(a.dtype())) return random.pick({a + b, a * b, a / b, -a, imag(a)});
  if (random.one_in(2)) return random.pick({a + b, a - b, a * b, -a, abs(a), a * 3});
  if (is_float(a.dtype())) {
    // The last two have a branch and a loop.
    return random.pick({a / b, sqrt(a), fma(a, b, as(c, a.dtype())), floor(a), ceil(a), trunc(a),
                        round(a), ops::sin(a), ops::fmod(a, b)});
  }
  if (is_unsigned(a.dtype()) && random.one_in(2))
    return random.pick({a / b, mul_high(a, b), leading_zeros(a), count_ones(a)});
  return random.pick({a & b, a | b, a ^ b, a << b, a >> b, ops::integers::gcd(a, b)});
}

/// The sign of a NaN is unspecified, and a float8 would show it.
inline ir::Value stored_as(ir::Value value, DType dtype) {
  if (is_float8(dtype)) value = select(ops::is_nan(value), 0, value);
  const ir::Value stored = ops::to_stored(value, dtype, rules_of(Framework::NumPy));
  return is_complex(dtype) ? complex(real(stored), imag(stored)) : stored;
}

inline ir::Program random_program(Random& random) {
  ir::Builder builder;
  std::vector<ir::Value> values;
  for (std::uint64_t i = 0; i < 3; ++i) {
    const DType dtype = random_dtype(random);
    const ir::Value input(builder, builder.leaf(ir::Primitive::Input, dtype, i));
    values.push_back(ops::from_stored(input));
  }
  const auto any = [&] { return values[random.bits() % values.size()]; };
  for (auto count = random.between(1, 10); count > 0; --count) {
    values.push_back(random_operation(random, values.back(), any(), any()));
  }
  const std::vector results{stored_as(values.back(), values.back().dtype()).id(),
                            stored_as(any(), random_dtype(random)).id()};
  return ir::split(std::move(builder).finish(results), 0).kernel;
}

/// Small numbers as often as any bits at all, so that comparisons go both ways.
inline std::uint64_t random_bits(Random& random, DType dtype) {
  if (random.one_in(2) || is_float8(dtype)) return random.bits() & value_mask(dtype);
  const auto small = static_cast<std::uint64_t>(random.between(-3, 3));
  return ir::evaluate({ir::Primitive::Cast, dtype}, DType::Int64, {small});
}

}  // namespace lanewise
