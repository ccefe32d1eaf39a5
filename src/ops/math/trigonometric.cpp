#include <vector>

#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// |x| = n pi/2 + rest, with n modulo 4 in the low bits of `quadrant`.
struct Angle {
  Pair rest;
  Value quadrant;
};

/// The 192 bits of kTwoOverPiBits that start at bit `first`.
std::array<Value, 3> window(Value first) {
  std::vector<Value> words;
  words.reserve(kTwoOverPiBits.size());
  for (const std::uint64_t word : kTwoOverPiBits) words.push_back(first.constant_bits(word));
  for (std::size_t step = 16; step > 0; step /= 2) {
    const Value moves = not_equal(first & first.constant_bits(64 * step), 0);
    for (std::size_t i = 0; i + step < words.size(); ++i)
      words[i] = select(moves, words[i + step], words[i]);
  }
  const auto joined = [&](std::size_t i) {
    return (words[i] << first) | ((words[i + 1] >> 1) >> ~first);
  };
  return {joined(0), joined(1), joined(2)};
}

/// Payne and Hanek's reduction, for any finite float64 of 1/2 or more. Only those bits of 2/pi that
/// reach the last two of n, and the 126 after them, are multiplied by the mantissa.
Angle reduce_exactly(Value a) {
  const Value bits = bits_of(a);
  const Value hidden = bits.constant(0x1p52);
  const Value mantissa = (bits & (hidden - 1)) | hidden;
  const auto [first, second, third] = window((bits >> 52) - (1023 + 52 + 2 - 64));
  const Value part = mantissa * second;
  const Value low = part + mul_high(mantissa, third);
  const Value high =
      mantissa * first + mul_high(mantissa, second) + cast(low < part, DType::UInt64);

  // The fraction as a signed number, in [-1/2, 1/2), in pieces that are each exact as a float.
  const Value top = (high << 2) | (low >> 62);
  const auto piece = [](Value whole, double unit) {
    return cast(bitcast(whole, DType::Int64), DType::Float64) * unit;
  };
  const Pair sum = ordered_sum(piece(bitcast(top, DType::Int64) >> 32, 0x1p-32),
                               piece(top & top.constant(0xffffffff), 0x1p-64));
  const Pair fraction = ordered_sum(sum.high, sum.low + piece((low << 2) >> 11, 0x1p-117));
  return {product(fraction, pair_of(kHalfPi, a)), (high >> 62) + (top >> 63)};
}

/// Cody and Waite's reduction. It holds if the rest is not tiny beside `a`.
Angle reduce_quickly(Value a) {
  const double rounder = format_of(a).rounder();
  const Value shifted = fma(a, 2 / std::numbers::pi, rounder);
  const Value n = shifted - rounder;
  const auto [high, low] = pair_of(kHalfPi, a);
  const Value most = fma(n, -high, a);
  const Value rest = fma(n, -low, most);
  return {{rest, fma(n, -low, most - rest)}, bits_of(shifted)};
}

Value is_odd(Value quadrant) {
  return not_equal(quadrant & quadrant.constant(1), 0);
}

Value sine(Angle x) {
  const auto [r, low] = x.rest;
  const Value z = r * r;
  const Value even = r + fma(r * z, polynomial(z, kSin32, kSin64), low);
  const Value odd = 1 + fma(z, polynomial(z, kCos32, kCos64), -r * low);
  const Value sign = bitcast(x.quadrant << (8 * itemsize(r.dtype()) - 2), r.dtype());
  return times_sign_of(sign, select(is_odd(x.quadrant), odd, even));
}

Value cosine(Angle x) {
  return sine({x.rest, x.quadrant + 1});
}

Value tangent(Angle x) {
  const auto [r, low] = x.rest;
  const Value z = r * r;
  const Pair t = ordered_sum(r, fma(r * z, polynomial(z, kTan32, kTan64), fma(low, z, low)));
  const Value inverse = -1 / t.high;
  return select(is_odd(x.quadrant), fma(inverse * t.low, inverse, inverse), t.high);
}

/// `kFunction` of an `a` that is not negative. A huge one, or one very near a multiple of pi/2,
/// goes on to float64, and from there to the exact reduction.
template <Value (*kFunction)(Angle)>
Value of_angle(Value a) {
  const auto slowly = [](Value angle) {
    if (!is_single(angle)) return kFunction(reduce_exactly(angle));
    return cast(of_angle<kFunction>(cast(angle, DType::Float64)), DType::Float32);
  };
  const Angle reduced = reduce_quickly(a);
  const Value lost = abs(reduced.rest.high) * std::ldexp(1, format_of(a).mantissa - 3) < a;
  return call_if(lost, kFunction(reduced), slowly, a);
}

}  // namespace

Value sin(Value x) {
  return times_sign_of(x, of_angle<sine>(abs(x)));
}

Value cos(Value x) {
  return of_angle<cosine>(abs(x));
}

Value tan(Value x) {
  return times_sign_of(x, of_angle<tangent>(abs(x)));
}

Value sinc(Value x) {
  // pi |x| = n pi/2 + rest, where n and |x| - n/2 are exact. A huge x is an even number.
  const Value a = at_most(abs(x), std::ldexp(1, format_of(x).mantissa + 1));
  const Value halves = fma(floor(a * 0.5), -2, a) * 2;
  const double rounder = format_of(x).rounder();
  const Value shifted = halves + rounder;
  const Value fraction = halves - (shifted - rounder);
  const auto [high, low] = pair_of(kHalfPi, x);
  const Pair most = product(fraction, high);
  const Value top = sine({{most.high, fma(fraction, low, most.low)}, bits_of(shifted)});
  const Value ratio = top * 0.5 / fma(a, high, a * low);
  return select(a < 0x1p-40, 1, select(is_finite(x), ratio + 0, kNan));
}

}  // namespace lanewise::ops
