#include "ops/random.hpp"

#include <numbers>

#include "ops/floats.hpp"
#include "ops/math/math.hpp"

namespace lanewise::ops {
namespace {

/// Each word is the low half of a uint64, whose high half may hold anything. A vector unit
/// multiplies such halves in one instruction, and no word has to be narrowed between rounds.
using Block = std::array<Value, 4>;

Value low_word(Value x) {
  return x & x.constant(0xffffffff);
}

Block philox(Block counter, Value seed) {
  constexpr int kRounds = 10;
  std::array key{seed, seed >> 32};
  for (int round = 0; round < kRounds; ++round) {
    const Value first = low_word(counter[0]) * 0xD2511F53;
    const Value second = low_word(counter[2]) * 0xCD9E8D57;
    counter = {(second >> 32) ^ counter[1] ^ key[0], second, (first >> 32) ^ counter[3] ^ key[1],
               first};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

/// The first `bits` bits of `words`, as a whole number in `dtype`.
Value leading_bits(std::span<const Value> words, int bits, DType dtype) {
  const auto of_word = [&](Value word, int count) {
    return cast(cast(cast(word, DType::UInt32) >> (32 - count), DType::Int32), dtype);
  };
  if (bits < 32) return of_word(words[0], bits);
  // Before AVX-512, no vector instruction converts a 64-bit integer.
  constexpr int kHigh = 27;
  return fma(of_word(words[0], kHigh), std::ldexp(1, bits - kHigh),
             of_word(words[1], bits - kHigh));
}

/// In [0, 1). With no more bits than the dtype holds, it never rounds up to 1.
Value uniform_from(std::span<const Value> words, DType dtype) {
  const int bits = format_of(dtype).mantissa + 1;
  return leading_bits(words, bits, compute_dtype(dtype)) * std::ldexp(1, -bits);
}

/// One of the two numbers that Box and Muller's transform makes of two uniform ones.
Value normal_from(std::span<const Value> words, DType dtype, bool is_second) {
  // In (0, 1]. More bits than float32 holds make the tails reach further, to 6.6.
  const int bits = dtype == DType::Float64 ? 53 : 31;
  const Value share = (leading_bits(words, bits, dtype) + 0.5) * std::ldexp(1, -bits);
  const Value turn = uniform_from(words.last(words.size() / 2), dtype) - 0.5;
  const Value angle = turn * (2 * std::numbers::pi);
  return sqrt(log(share) * -2) * (is_second ? sin(angle) : cos(angle));
}

}  // namespace

Value draw(Draw which, DType dtype, Value seed, Value position) {
  // Neighbouring draws of one kind share a block, which the builder then computes once. The kind is
  // part of the counter, so that no two draws have the same words.
  const std::uint32_t width = dtype == DType::Float64 ? 2 : 1;
  const std::uint32_t in_block = 4 / width;
  const std::uint32_t kind = (which.is_normal ? 2 : 0) + width - 1;
  const std::uint32_t number = which.ordinal / in_block;
  const std::size_t place = which.ordinal % in_block;
  const Value at = cast(position, DType::UInt64);
  const Block block = philox({at, at >> 32, at.constant_bits(number), at.constant_bits(kind)},
                             cast(seed, DType::UInt64));
  const std::span<const Value> words(block);
  if (!which.is_normal) return uniform_from(words.subspan(place * width), dtype);
  return normal_from(words.subspan(place / 2 * 2 * width, std::size_t{2} * width),
                     compute_dtype(dtype), place % 2 == 1);
}

}  // namespace lanewise::ops
