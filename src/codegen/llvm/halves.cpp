#include "codegen/llvm/halves.hpp"

#include "codegen/llvm/instructions.hpp"

namespace lanewise::codegen::llvm {
namespace {

/// The bits of a float32's fraction that a float16 lacks.
constexpr std::uint64_t kDroppedBits = 13;
/// The difference between the biases of the two exponents, where a float32 has its exponent.
constexpr std::uint64_t kExponentGap = (127U - 15U) << 23U;

std::uint64_t bits_of_single(float value) {
  return std::bit_cast<std::uint32_t>(value);
}

/// Rounds what lies above the lowest `shift` bits to the nearest, with ties to even.
Name round_above(const Instructions& word, const Name& bits, std::uint64_t shift) {
  const Name odd = word.binary("and", word.binary("lshr", bits, word.bits(shift)), word.bits(1));
  const Name raised = word.binary("add", bits, word.bits((std::uint64_t{1} << (shift - 1)) - 1));
  return word.binary("add", raised, odd);
}

/// No float32 on the way is subnormal, so a thread that flushes subnormals gets the same result.
Name widen_float16_by_parts(Writer& writer, const Name& bits) {
  const Instructions word(writer, DType::Int32);
  const Instructions single(writer, DType::Float32);
  const Name magnitude = word.binary("and", bits, word.bits(0x7fff));
  const Name sign = word.binary("shl", word.binary("xor", bits, magnitude), word.bits(16));
  const Name shifted = word.binary("shl", magnitude, word.bits(kDroppedBits));
  const Name normal = word.binary("add", shifted, word.bits(kExponentGap));
  const Name not_finite = word.binary("or", shifted, word.bits(0x7f800000));
  const Name count = word.convert("sitofp", magnitude, DType::Float32);
  const Name scaled = single.binary("fmul", count, single.real(0x1p-24));
  const Name subnormal = single.convert("bitcast", scaled, DType::Int32);

  Name wide = word.select(word.binary("icmp slt", magnitude, word.bits(0x400)), subnormal, normal);
  wide = word.select(word.binary("icmp sgt", magnitude, word.bits(0x7bff)), not_finite, wide);
  return word.convert("bitcast", word.binary("or", sign, wide), DType::Float32);
}

Name narrow_to_float16_by_parts(Writer& writer, const Name& value) {
  const Instructions word(writer, DType::Int32);
  const Instructions single(writer, DType::Float32);
  const Name bits = single.convert("bitcast", value, DType::Int32);
  const Name magnitude = word.binary("and", bits, word.bits(0x7fffffff));
  const Name sign = word.binary("lshr", word.binary("xor", bits, magnitude), word.bits(16));
  const auto is_below = [&](std::uint64_t bound) {
    return word.binary("icmp slt", magnitude, word.bits(bound));
  };
  const Name rebiased = word.binary("sub", magnitude, word.bits(kExponentGap));
  const Name normal =
      word.binary("lshr", round_above(word, rebiased, kDroppedBits), word.bits(kDroppedBits));
  // The last place of a float32 near one half is worth a float16's least subnormal, so adding one
  // half does the rounding.
  const Name size = word.convert("bitcast", magnitude, DType::Float32);
  const Name sum = single.binary("fadd", size, single.real(0.5));
  const Name subnormal = word.binary("sub", single.convert("bitcast", sum, DType::Int32),
                                     word.bits(bits_of_single(0.5F)));
  const Name top = word.binary("lshr", magnitude, word.bits(kDroppedBits));
  const Name nan = word.binary("or", word.binary("and", top, word.bits(0x3ff)), word.bits(0x7e00));

  Name narrow = word.select(is_below(bits_of_single(0x1p-14F)), subnormal, normal);
  narrow = word.select(is_below(bits_of_single(65520.0F)), narrow, word.bits(0x7c00));
  narrow = word.select(is_below(0x7f800001), narrow, nan);
  return word.convert("trunc", word.binary("or", sign, narrow), DType::Float16);
}

Name narrow_to_bfloat16(Writer& writer, const Name& value) {
  const Instructions word(writer, DType::UInt32);
  const Instructions single(writer, DType::Float32);
  const Name bits = single.convert("bitcast", value, DType::UInt32);
  const Name rounded = round_above(word, bits, 16);
  const Name nan = single.binary("fcmp uno", value, value);
  const Name kept = word.select(nan, word.bits(0x7fc00000), rounded);
  if (writer.isa().vector_bytes < 64)
    return word.convert("trunc", word.binary("lshr", kept, word.bits(16)), DType::BFloat16);
  // One permutation of words takes the upper halves.
  const std::string halves = fmt::format("<{} x i16>", 2 * writer.lanes());
  return writer.shuffle(halves, word.convert("bitcast", kept, halves), "undef", writer.lanes(),
                        [](int lane) { return 2 * lane + 1; });
}

}  // namespace

Name widen_half(Writer& writer, const Name& value, DType from) {
  const Instructions half(writer, from);
  if (from == DType::Float16 && writer.isa().converts_float16) {
    const std::string type = writer.vector_of("half");
    return writer.value("fpext {} {} to {}", type, half.convert("bitcast", value, type),
                        writer.type(DType::Float32));
  }
  const Name bits = half.convert("zext", value, DType::UInt32);
  if (from == DType::Float16) return widen_float16_by_parts(writer, bits);
  const Instructions word(writer, DType::UInt32);
  return word.convert("bitcast", word.binary("shl", bits, word.bits(16)), DType::Float32);
}

Name narrow_to_half(Writer& writer, const Name& value, DType to) {
  if (to == DType::BFloat16) return narrow_to_bfloat16(writer, value);
  if (!writer.isa().converts_float16) return narrow_to_float16_by_parts(writer, value);
  const std::string type = writer.vector_of("half");
  const Name narrow = Instructions(writer, DType::Float32).convert("fptrunc", value, type);
  return writer.value("bitcast {} {} to {}", type, narrow, writer.type(to));
}

}  // namespace lanewise::codegen::llvm
