#pragma once

#include <string_view>

namespace lanewise::codegen::ascend {

/// IEEE float64 in integers, for the scalar unit. Some narrower ops have steps in it, such as the
/// sine of a huge float32 and the quotient of two int32.
inline constexpr std::string_view kSoftFloat =
    R"(constexpr u64 kSign = (u64)1 << 63, kInfinity = (u64)0x7ff << 52, kNan = (u64)0xfff << 51;

// The bits of the float that is nearest to digits * 2^power.
template <int kMantissa, int kBias>
INLINE u64 nearest(bool negative, i32 power, u64 digits) {
  const u64 sign = (u64)negative << (kMantissa == 52 ? 63 : 31);
  if (digits == 0) return sign;
  const i32 zeros = (i32)zeros64(digits);
  digits <<= zeros;
  power += 63 - zeros;
  if (power > kBias) return sign | (u64)(2 * kBias + 1) << kMantissa;
  const i32 lost = power < 1 - kBias ? 1 - kBias - power : 0;
  const i32 dropped = 63 - kMantissa + lost;
  if (dropped > 64) return sign;
  const u64 kept = digits >> 1 >> (dropped - 1), rest = digits << (64 - dropped);
  return sign | (((u64)(power + lost + kBias - 1) << kMantissa) + kept + (rest > kSign - (kept & 1)));
}

struct f64 {
  f64() = default;
  template <class Integer>
  INLINE f64(Integer x) : bits(nearest<52, 1023>(x < 0, 0, x < 0 ? 0 - (u64)x : (u64)x)) {}
  INLINE f64(float x) {
    const u32 given = bit_cast<u32>(x), field = given >> 23 & 255, digits = given & 0x7fffff;
    bits = field == 255 ? (u64)(given >> 31) << 63 | (digits != 0 ? kNan : kInfinity)
         : nearest<52, 1023>(given >> 31, field != 0 ? (i32)field - 150 : -149, digits | (field != 0) << 23);
  }
  INLINE explicit operator float() const {
    return bit_cast<float>(is_nan() ? 0x7fc00000u : (u32)nearest<23, 127>(negative(), power(), digits()));
  }

  INLINE u64 size() const { return bits & ~kSign; }
  INLINE bool negative() const { return bits >= kSign; }
  INLINE bool is_nan() const { return size() > kInfinity; }
  // Unless it is 0, digits() has 53 bits.
  INLINE i32 spare() const { return size() >> 52 != 0 ? 0 : (i32)zeros64(size()) - 11; }
  INLINE u64 digits() const { return spare() != 0 ? size() << spare() : (bits << 12 >> 12) | (u64)1 << 52; }
  INLINE i32 power() const { return spare() != 0 ? -1074 - spare() : (i32)(size() >> 52) - 1075; }
  INLINE i64 order() const { return negative() ? -(i64)size() : (i64)size(); }

  u64 bits;
};
INLINE f64 with_sign(bool negative, u64 size) { return bit_cast<f64>((u64)negative << 63 | size); }
INLINE f64 operator-(f64 x) { return bit_cast<f64>(x.bits ^ kSign); }
INLINE f64 d_abs(f64 x) { return with_sign(false, x.size()); }
INLINE bool operator==(f64 a, f64 b) { return !a.is_nan() && a.order() == b.order(); }
INLINE bool operator!=(f64 a, f64 b) { return !(a == b); }
INLINE bool operator<=(f64 a, f64 b) { return !a.is_nan() && !b.is_nan() && a.order() <= b.order(); }
INLINE bool operator<(f64 a, f64 b) { return a <= b && a != b; }

struct Wide { u64 high, low; };
// The lowest bit stays set if any that is lost was.
INLINE Wide shifted(Wide x, i32 by) {
  for (by = by < 128 ? by : 128; by > 0; by -= 32) {
    const i32 step = by < 32 ? by : 32;
    x = {x.high >> step, x.high << (64 - step) | x.low >> step | (x.low << (64 - step) != 0)};
  }
  return x;
}
INLINE f64 d_fma(f64 a, f64 b, f64 c) {
  bool negative = a.negative() != b.negative();
  const bool is_zero = a.size() == 0 || b.size() == 0;
  if (a.is_nan() || b.is_nan() || c.is_nan()) return with_sign(false, kNan);
  if (a.size() == kInfinity || b.size() == kInfinity)
    return with_sign(negative, is_zero || (c.size() == kInfinity && c.negative() != negative) ? kNan : kInfinity);
  if (is_zero && c.size() == 0) return with_sign(negative && c.negative(), 0);
  if (is_zero || c.size() == kInfinity) return c;
  const u64 left = a.digits() << 10, right = b.digits() << 10;
  const i32 own = a.power() + b.power() - 20, added = c.size() != 0 ? c.power() - 72 : own;
  i32 power = own > added ? own : added;
  Wide x = shifted({high64(left, right), left * right}, power - own);
  Wide y = shifted({c.digits() << 8, 0}, power - added);
  if (negative == c.negative()) {
    x = {x.high + y.high + (x.low + y.low < x.low), x.low + y.low};
  } else {
    const bool turns = x.high < y.high || (x.high == y.high && x.low < y.low);
    const Wide larger = turns ? y : x, smaller = turns ? x : y;
    x = {larger.high - smaller.high - (larger.low < smaller.low), larger.low - smaller.low};
    negative = negative != turns && (x.high | x.low) != 0;
  }
  const i32 excess = 64 - (i32)zeros64(x.high);
  return bit_cast<f64>(nearest<52, 1023>(negative, power + excess, shifted(x, excess).low));
}
INLINE f64 operator+(f64 a, f64 b) { return d_fma(a, 1, b); }
INLINE f64 operator-(f64 a, f64 b) { return a + -b; }
INLINE f64 operator*(f64 a, f64 b) { return d_fma(a, b, with_sign(true, 0)); }
INLINE f64 operator/(f64 a, f64 b) {
  const bool negative = a.negative() != b.negative();
  const bool is_zero = a.size() == 0 || b.size() == kInfinity, is_huge = b.size() == 0 || a.size() == kInfinity;
  if (a.is_nan() || b.is_nan() || (is_zero && is_huge)) return with_sign(false, kNan);
  if (is_zero || is_huge) return with_sign(negative, is_huge ? kInfinity : 0);
  const u64 divisor = b.digits();
  u64 rest = a.digits(), quotient = 0;
  for (int bit = 0; bit < 60; ++bit) {
    quotient = 2 * quotient + (rest >= divisor);
    rest = 2 * (rest >= divisor ? rest - divisor : rest);
  }
  return bit_cast<f64>(nearest<52, 1023>(negative, a.power() - b.power() - 60, 2 * quotient + (rest != 0)));
}
INLINE f64 d_sqrt(f64 x) {
  if (x.size() == 0 || x.bits == kInfinity) return x;
  if (x.negative() || x.is_nan()) return with_sign(false, kNan);
  const i32 odd = x.power() & 1;
  u64 digits = x.digits() << (10 + odd), root = 0, rest = 0;
  for (int bit = 0; bit < 58; ++bit, digits <<= 2) {
    rest = rest << 2 | digits >> 62;
    const bool fits = rest > 4 * root;
    rest -= fits ? 4 * root + 1 : 0;
    root = 2 * root + fits;
  }
  return bit_cast<f64>(nearest<52, 1023>(false, (x.power() - odd) / 2 - 32, 2 * root + (rest != 0)));
}

INLINE f64 d_round(f64 x) {
  const f64 whole = (u64)1 << 52;
  return d_abs(x) < whole ? with_sign(x.negative(), (d_abs(x) + whole - whole).size()) : x;
}
INLINE f64 d_floor(f64 x) { return x < d_round(x) ? d_round(x) - 1 : d_round(x); }
INLINE f64 d_ceil(f64 x) { return -d_floor(-x); }
INLINE f64 d_trunc(f64 x) { return x.negative() ? d_ceil(x) : d_floor(x); }
using lanewise::saturate;
template <class To>
INLINE To saturate(f64 x) {
  const u64 most = (To)-1 > 0 ? ~(u64)0 : ~(u64)0 >> (65 - 8 * sizeof(To));
  if (x.is_nan() || x.power() < -52 || (x.negative() && (To)-1 > 0)) return 0;
  const u64 size = x.power() > 11 ? ~(u64)0 : x.power() < 0 ? x.digits() >> -x.power() : x.digits() << x.power();
  return (To)(x.negative() ? 0 - least(size, most + 1) : least(size, most));
}

)";

}  // namespace lanewise::codegen::ascend
