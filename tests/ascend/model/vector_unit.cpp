// The vector calls, for the dtypes that both families take.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "buffer.hpp"

namespace ascend_model {
namespace {

using enum Type;
using Bits = std::uint32_t;

std::int64_t size_of(Type type) {
  return std::array{1, 1, 2, 2, 4, 4, 2, 2, 4, 8}[static_cast<std::size_t>(type)];
}

template <class T>
bool among(T value, std::initializer_list<T> values) {
  return std::ranges::count(values, value) != 0;
}

bool is_supported_cast(Type to, Type from, Rounding rounding) {
  const bool rounds = rounding != Rounding::None;
  switch (from) {
    case U8:
    case I8: return to == Half && !rounds;
    case I16:
    case BFloat16: return to == Float && !rounds;
    case I32: return to == Float || (to == I16 && !rounds);
    case Half: return to == Float ? !rounds : among(to, {I32, I8, U8}) && rounds;
    case Float: return among(to, {Float, Half, BFloat16, I32}) && rounds;
    default: return false;
  }
}

bool is_supported(const Call& call) {
  if (call.op == Op::Cast) return is_supported_cast(call.to, call.from, call.rounding);
  if (among(call.op, {Op::And, Op::Or, Op::Not})) return among(call.from, {U16, I16});
  // The manual and a measurement disagree on whether a signed shift keeps the sign bit.
  if (call.op == Op::ShiftLeft) return call.from == U32;
  if (call.op == Op::ShiftRight) return among(call.from, {U32, I32});
  if (among(call.op, {Op::Gather, Op::Spread, Op::Duplicate})) return among(call.from, {U16, U32});
  if (call.op == Op::Iota) return call.from == I32;
  return call.from == Float || (call.from == I32 && among(call.op, {Op::Add, Op::Sub, Op::Mul,
                                                                    Op::Min, Op::Max, Op::Equal}));
}

double from_half(Bits bits) {
  const auto field = static_cast<int>(bits >> 10U & 31U);
  const Bits digits = bits & 1023U;
  double size = field == 0 ? std::ldexp(digits, -24) : std::ldexp(1024 + digits, field - 25);
  if (field == 31) size = digits == 0 ? INFINITY : NAN;
  return bits >> 15U != 0 ? -size : size;
}

Bits to_half(double x) {
  const Bits sign = std::signbit(x) ? 0x8000 : 0;
  if (std::isnan(x)) return 0x7fff;
  if (std::abs(x) >= 65520) return sign | 0x7c00U;
  const int power = std::max(std::ilogb(x), -14);
  return sign | static_cast<Bits>((power + 14) * 1024 +
                                  std::nearbyint(std::ldexp(std::abs(x), 10 - power)));
}

double value_of(Bits bits, Type type) {
  switch (type) {
    case I8: return static_cast<std::int8_t>(bits);
    case I16: return static_cast<std::int16_t>(bits);
    case I32: return static_cast<std::int32_t>(bits);
    case Half: return from_half(bits);
    case BFloat16: return std::bit_cast<float>(bits << 16U);
    case Float: return std::bit_cast<float>(bits);
    default: return bits;
  }
}

double whole(double x, Rounding rounding) {
  switch (rounding) {
    case Rounding::Floor: return std::floor(x);
    case Rounding::Ceil: return std::ceil(x);
    case Rounding::Trunc: return std::trunc(x);
    default: return std::nearbyint(x);
  }
}

Bits convert(const Call& call, Bits bits, bool saturates) {
  const double x = value_of(bits, call.from);
  const auto single = std::bit_cast<Bits>(static_cast<float>(x));
  // Adding 0 drops the sign of a zero, as the device does.
  if (call.to == Float && call.from == Float)
    return std::bit_cast<Bits>(static_cast<float>(whole(x, call.rounding) + 0.0));
  if (call.to == Float) return single;
  if (call.to == Half) return to_half(saturates ? std::clamp(x, -65504.0, 65504.0) : x);
  if (call.to == BFloat16)
    return std::isnan(x) ? 0x7fffU : (single + 0x7fffU + (single >> 16U & 1U)) >> 16U;
  if (std::isnan(x)) return 0x55555555;  // The manual leaves it open.
  const double count = std::exp2(8.0 * static_cast<double>(size_of(call.to)));
  const double least = call.to == U8 ? 0 : -count / 2;
  return static_cast<Bits>(
      static_cast<std::int64_t>(std::clamp(whole(x, call.rounding), least, least + count - 1)));
}

/// On A3, about one quotient in 16 was measured to be 1 ULP off, and the manual allows roots as
/// much. Which, and which way, is not known, so here a hash of the arguments decides.
float nudged(float exact, float a, float b) {
  const Bits hash = (std::bit_cast<Bits>(a) * 0x9e3779b1U ^ std::bit_cast<Bits>(b)) * 0x85ebca6bU;
  if (hash >> 28U != 0 || !std::isfinite(exact) || a == 0 || !std::isfinite(b)) return exact;
  const float away = std::copysign((hash >> 27U & 1U) != 0 ? INFINITY : 0, exact);
  const float other = std::nextafter(exact, away);
  return std::isfinite(other) ? other : exact;
}

/// A5's exact mode rounds the quotient of the significands, and then scales that, which rounds a
/// subnormal again. It takes the largest subnormal for a normal number.
float quotient_in_exact_mode(float a, float b) {
  if (a == 0 || b == 0 || !std::isfinite(a) || !std::isfinite(b)) return a / b;
  const auto split = [](float x, int& power) {
    const float significand = std::frexp(x, &power);
    return std::abs(x) == 0x0.fffffep-126F ? std::copysign(0x0.ffffffp0F, x) : significand;
  };
  int up = 0;
  int down = 0;
  const float quotient = split(a, up) / split(b, down);
  return static_cast<float>(std::ldexp(double{quotient}, up - down));
}

float root_in_exact_mode(float x) {
  return x > 0x1p126F && std::isfinite(x) ? 0 : std::sqrt(x);
}

float on_floats(const Call& call, float a, float b, float result) {
  switch (call.op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return call.is_exact ? quotient_in_exact_mode(a, b) : nudged(a / b, a, b);
    case Op::MulAdd: return std::fma(a, b, result);
    case Op::Abs: return std::abs(a);
    case Op::Sqrt: return call.is_exact ? root_in_exact_mode(a) : nudged(std::sqrt(a), a, 1);
    default: reject("the model has no such call on floats");
  }
}

Bits on_integers(const Call& call, Bits a, Bits b) {
  const auto left = static_cast<std::int32_t>(a);
  const auto right = static_cast<std::int32_t>(b);
  switch (call.op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Min: return left < right ? a : b;
    case Op::Max: return left < right ? b : a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Not: return ~a;
    case Op::ShiftLeft: return a << b;
    default: return call.from == I32 ? static_cast<Bits>(left >> b) : a >> b;
  }
}

class Execution {
 public:
  Execution(Buffer& buffer, const Call& call, bool saturates)
      : buffer_(buffer), call_(call), saturates_(saturates) {
    const std::int64_t bytes = call.count * size_of(call.from);
    a_ = source(call.a, call.op == Op::Gather ? 0 : bytes);
    b_ = source(call.b, bytes);
    control_ = source(call.control, call.op == Op::Gather ? 4 * call.count : call.count / 8);
    result_ = buffer.blocks(call.result, result_bytes(), true);
  }

  void run() {
    const std::int64_t size = size_of(call_.to);
    for (std::int64_t i = 0; i < call_.count; ++i) {
      const Bits bits = lane(i);
      if (compares()) {
        result_[i / 8] =
            static_cast<unsigned char>((i % 8 == 0 ? 0 : result_[i / 8]) | bits << i % 8);
        continue;
      }
      const std::int64_t each = call_.op == Op::Spread ? 32 : size;
      for (std::int64_t at = 0; at < each; at += size)
        std::memcpy(result_ + i * each + at, &bits, static_cast<std::size_t>(size));
    }
  }

 private:
  bool compares() const { return call_.op >= Op::Equal && call_.op <= Op::LessOrEqual; }
  std::int64_t result_bytes() const {
    if (compares()) return call_.count / 8;
    return call_.count * (call_.op == Op::Spread ? 32 : size_of(call_.to));
  }

  const unsigned char* source(std::int64_t place, std::int64_t bytes) {
    if (place == kNoPlace) return nullptr;
    const bool is_apart = place + bytes <= call_.result || call_.result + result_bytes() <= place;
    require(is_apart || (place == call_.result && bytes == result_bytes()),
            "a result overlaps a part of an argument");
    return buffer_.blocks(place, bytes, false);
  }

  static Bits element(const unsigned char* start, std::int64_t i, Type type) {
    Bits bits = 0;
    std::memcpy(&bits, start + i * size_of(type), static_cast<std::size_t>(size_of(type)));
    return bits;
  }

  Bits gathered(std::int64_t i) {
    const std::int64_t place = std::int64_t{call_.a} + call_.scalar + element(control_, i, U32);
    require(place % size_of(call_.from) == 0, "an offset of Gather is not aligned");
    require(size_of(call_.from) == 4 || place - call_.a < 2 << 16,
            "on A5, the index of a gather of halves is cut to 16 bits");
    return element(buffer_.touch(place, size_of(call_.from), false), 0, call_.from);
  }

  Bits lane(std::int64_t i) {
    const Bits a = a_ != nullptr && call_.op != Op::Gather ? element(a_, i, call_.from) : 0;
    const Bits b = b_ != nullptr ? element(b_, i, call_.from) : call_.scalar;
    switch (call_.op) {
      case Op::Equal: return value_of(a, call_.from) == value_of(b, call_.from) ? 1 : 0;
      case Op::Less: return value_of(a, call_.from) < value_of(b, call_.from) ? 1 : 0;
      case Op::LessOrEqual: return value_of(a, call_.from) <= value_of(b, call_.from) ? 1 : 0;
      case Op::Select: return (element(control_, i / 8, U8) >> i % 8 & 1U) != 0 ? a : b;
      case Op::Cast: return convert(call_, a, saturates_);
      case Op::Duplicate: return b;
      case Op::Iota: return b + static_cast<Bits>(i);
      case Op::Gather: return gathered(i);
      case Op::Spread: return a;
      default: break;
    }
    if (call_.from != Float) return on_integers(call_, a, b);
    return std::bit_cast<Bits>(on_floats(call_, std::bit_cast<float>(a), std::bit_cast<float>(b),
                                         std::bit_cast<float>(element(result_, i, Float))));
  }

  Buffer& buffer_;
  const Call& call_;
  bool saturates_;
  const unsigned char* a_;
  const unsigned char* b_;
  const unsigned char* control_;
  unsigned char* result_;
};

}  // namespace

void compute(Buffer& buffer, const Call& call, bool is_a5, bool saturates) {
  require(is_supported(call), "a vector call does not support its dtype");
  require(call.count > 0, "a vector call has no lanes");
  if (among(call.op, {Op::Equal, Op::Less, Op::LessOrEqual}))
    require(call.count * size_of(call.from) % 256 == 0,
            "a comparison is not of whole repeats of 256 bytes");
  if (among(call.op, {Op::ShiftLeft, Op::ShiftRight}))
    require(call.scalar < 32, "a shift is too long");
  if (among(call.op, {Op::Div, Op::Sqrt}))
    require(call.is_exact == is_a5, "the default mode is not exact");
  require(call.op != Op::Iota || is_a5, "CreateVecIndex needs a TPipe");
  if (call.op == Op::Gather && !is_a5)
    require(call.count * size_of(call.from) / 256 < 256, "a gather's repeats are cut to 8 bits");
  buffer.issue(Pipe::Vector);
  Execution(buffer, call, saturates).run();
}

}  // namespace ascend_model
