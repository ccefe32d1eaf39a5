#include "ops/math/pieces.hpp"

namespace lanewise::ops {

using namespace coefficients;

Value erf(Value x) {
  const Value a = at_most(abs(x), is_single(x) ? 4 : 6);
  const Value near = fma(polynomial(a * a, kErfNear32, kErfNear64), a, a);
  const Value log_erfc = polynomial(at_least(a - 1, 0), kErfFar32, kErfFar64);
  const auto [fraction, exponent] = reduced_exp({log_erfc, {}}, format_of(x).bias);
  const Value far = fma(-fraction, power_of_two(exponent, x), 1);
  return with_sign_of(x, select(a < 1, near, far));
}

}  // namespace lanewise::ops
