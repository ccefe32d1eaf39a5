#include "codegen/llvm/primitives.hpp"

#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "codegen/llvm/halves.hpp"
#include "codegen/llvm/instructions.hpp"

namespace lanewise::codegen::llvm {
namespace {

using ir::Primitive;

/// AVX2 converts to 64-bit integers only one lane at a time.
bool converts_by_halves(const Writer& writer, DType to) {
  return itemsize(to) == 8 && writer.isa().cpu == "x86-64-v3";
}

/// The whole part of a float64 in the range of int64 or uint64. Adding a constant whose last place
/// is worth 2^32 leaves the upper half in a sum's low bits, and one whose last place is worth 1
/// does the same for what remains.
Name convert_by_halves(Writer& writer, const Name& value) {
  constexpr double kLower = 0x1.8p52;
  // The offset cancels the bits of `kLower` in the result.
  constexpr double kUpper = 0x1.8p84 - static_cast<double>(std::bit_cast<std::uint64_t>(kLower));
  const Instructions real(writer, DType::Float64);
  const Instructions word(writer, DType::UInt64);
  const Name whole = writer.intrinsic("trunc", DType::Float64, {value});
  const Name upper = real.binary("fadd", whole, real.real(kUpper));
  const Name lower =
      real.binary("fsub", whole, real.binary("fsub", upper, real.real(kUpper + kLower)));
  const Name shifted =
      word.binary("shl", real.convert("bitcast", upper, DType::UInt64), word.bits(32));
  return word.binary("add", shifted, real.convert("bitcast", lower, DType::UInt64));
}

/// LLVM's saturating intrinsics become scalar code for vectors. Its plain conversion is poison out
/// of range, which a select that does not choose it discards.
Name saturate(Writer& writer, const Name& value, DType from, DType to) {
  const Instructions real(writer, from);
  const Instructions whole(writer, to);
  const bool by_halves = converts_by_halves(writer, to);
  if (by_halves && from == DType::Float32)
    return saturate(writer, real.convert("fpext", value, DType::Float64), DType::Float64, to);
  const double past_max = std::ldexp(1, 8 * itemsize(to) - (is_signed(to) ? 1 : 0));
  const Name lowest = real.real(static_cast<double>(integer_min(to)));
  const Name raised = real.select(real.binary("fcmp olt", value, lowest), lowest, value);
  const Name converted = by_halves ? convert_by_halves(writer, raised)
                                   : real.convert(is_signed(to) ? "fptosi" : "fptoui", raised, to);
  const Name inside =
      whole.select(real.binary("fcmp olt", value, real.real(past_max)), converted, whole.bits(0));
  return whole.select(real.binary("fcmp oge", value, real.real(past_max)),
                      whole.bits(integer_max(to)), inside);
}

Name cast(Writer& writer, const Name& value, DType from, DType to) {
  const Instructions source(writer, from);
  const Instructions target(writer, to);
  if (is_half(from)) return widen_half(writer, value, from);
  if (is_half(to)) return narrow_to_half(writer, value, to);
  if (to == DType::Bool) {
    return source.binary(is_float(from) ? "fcmp une" : "icmp ne", value, source.bits(0));
  }
  if (from == DType::Bool) {
    return target.select(value, is_float(to) ? target.real(1) : target.bits(1), target.bits(0));
  }
  const bool grows = itemsize(to) > itemsize(from);
  if (is_float(from)) {
    if (!is_float(to)) return saturate(writer, value, from, to);
    return source.convert(grows ? "fpext" : "fptrunc", value, to);
  }
  if (is_float(to)) return source.convert(is_signed(from) ? "sitofp" : "uitofp", value, to);
  if (itemsize(to) == itemsize(from)) return value;
  const char* extend = is_signed(from) ? "sext" : "zext";
  return source.convert(grows ? extend : "trunc", value, to);
}

Name multiply_high(Writer& writer, DType dtype, const Name& a, const Name& b) {
  const Instructions on(writer, dtype);
  if (itemsize(dtype) < 8) {
    const DType twice = unsigned_dtype(2 * itemsize(dtype));
    const Instructions wide(writer, twice);
    const Name product =
        wide.binary("mul", on.convert("zext", a, twice), on.convert("zext", b, twice));
    const Name width = wide.bits(8 * static_cast<std::uint64_t>(itemsize(dtype)));
    return wide.convert("trunc", wide.binary("lshr", product, width), dtype);
  }
  // From products of 32-bit halves, which vector units have.
  const auto low = [&](const Name& x) { return on.binary("and", x, on.bits(0xffffffff)); };
  const auto high = [&](const Name& x) { return on.binary("lshr", x, on.bits(32)); };
  const auto sum = [&](const Name& x, const Name& y, const Name& carry) {
    return on.binary("add", on.binary("mul", x, y), carry);
  };
  const Name a0 = low(a);
  const Name a1 = high(a);
  const Name b0 = low(b);
  const Name b1 = high(b);
  const Name first = sum(a1, b0, high(on.binary("mul", a0, b0)));
  const Name second = high(sum(a0, b1, low(first)));
  return on.binary("add", sum(a1, b1, high(first)), second);
}

/// The faults so far are the first byte of the workspace.
void emit_flag(Writer& writer, const Name& failed, std::uint64_t fault) {
  const Name found = writer.value("select i1 {}, i8 {}, i8 0", writer.any(failed), fault);
  const Name before = writer.value("load i8, ptr %workspace");
  writer.effect("store i8 {}, ptr %workspace", writer.value("or i8 {}, {}", before, found));
}

/// The opcode of a binary primitive for floats, for signed integers, and for the rest.
std::array<std::string_view, 3> opcodes(Primitive primitive) {
  switch (primitive) {
    case Primitive::Add: return {"fadd", "add", "add"};
    case Primitive::Sub: return {"fsub", "sub", "sub"};
    case Primitive::Mul: return {"fmul", "mul", "mul"};
    case Primitive::And: return {"", "and", "and"};
    case Primitive::Or: return {"", "or", "or"};
    case Primitive::Xor: return {"", "xor", "xor"};
    case Primitive::Shl: return {"", "shl", "shl"};
    case Primitive::Shr: return {"", "ashr", "lshr"};
    case Primitive::Eq: return {"fcmp oeq", "icmp eq", "icmp eq"};
    case Primitive::Ne: return {"fcmp une", "icmp ne", "icmp ne"};
    case Primitive::Lt: return {"fcmp olt", "icmp slt", "icmp ult"};
    case Primitive::Le: return {"fcmp ole", "icmp sle", "icmp ule"};
    default: throw InternalError(fmt::format("'{}' has no opcode", ir::name(primitive)));
  }
}

std::string_view opcode(Primitive primitive, DType dtype) {
  if (is_float(dtype)) return opcodes(primitive)[0];
  return opcodes(primitive)[is_signed(dtype) ? 1 : 2];
}

}  // namespace

Name emit_primitive(Writer& writer, const ir::Node& node, DType argument_dtype,
                    const std::array<Name, 3>& args) {
  const DType dtype = argument_dtype;
  const Instructions on(writer, dtype);
  const auto& [a, b, c] = args;
  switch (node.primitive) {
    case Primitive::Neg:
      return is_float(dtype) ? writer.value("fneg {} {}", writer.type(dtype), a)
                             : on.binary("sub", on.bits(0), a);
    case Primitive::Abs:
      if (is_float(dtype)) return writer.intrinsic("fabs", dtype, {a});
      if (!is_signed(dtype)) return a;
      return on.select(on.binary("icmp slt", a, on.bits(0)), on.binary("sub", on.bits(0), a), a);
    case Primitive::Sqrt: return writer.intrinsic("sqrt", dtype, {a});
    case Primitive::Fma: return writer.intrinsic("fma", dtype, {a, b, c});
    case Primitive::Floor: return writer.intrinsic("floor", dtype, {a});
    case Primitive::Ceil: return writer.intrinsic("ceil", dtype, {a});
    case Primitive::Trunc: return writer.intrinsic("trunc", dtype, {a});
    case Primitive::Round: return writer.intrinsic("nearbyint", dtype, {a});
    case Primitive::Div:
      if (is_float(dtype)) return on.binary("fdiv", a, b);
      return on.binary("udiv", a, on.select(on.binary("icmp eq", b, on.bits(0)), on.bits(1), b));
    case Primitive::Shl:
    case Primitive::Shr: {
      const Name last = on.bits(8 * static_cast<std::uint64_t>(itemsize(dtype)) - 1);
      return on.binary(opcode(node.primitive, dtype), a, on.binary("and", b, last));
    }
    case Primitive::MulHigh: return multiply_high(writer, dtype, a, b);
    case Primitive::LeadingZeros: return writer.intrinsic("ctlz", dtype, {a}, true);
    case Primitive::CountOnes: return writer.intrinsic("ctpop", dtype, {a});
    case Primitive::Flag: emit_flag(writer, a, node.bits); return b;
    case Primitive::Select: return Instructions(writer, node.dtype).select(a, b, c);
    case Primitive::Cast: return cast(writer, a, dtype, node.dtype);
    case Primitive::Bitcast: return on.convert("bitcast", a, node.dtype);
    case Primitive::Real:
    case Primitive::Imag:
      return writer.shuffle(writer.type(dtype), a, "undef", writer.lanes(), [&](int i) {
        return 2 * i + (node.primitive == Primitive::Imag ? 1 : 0);
      });
    case Primitive::Complex:
      return writer.shuffle(writer.type(dtype), a, b, 2 * writer.lanes(),
                            [&](int i) { return i / 2 + i % 2 * writer.lanes(); });
    default: return on.binary(opcode(node.primitive, dtype), a, b);
  }
}

Name emit_uniform(Writer& writer, const ir::Node& node) {
  const std::string type = Writer::element_type(node.dtype);
  const Name word = writer.value("getelementptr i64, ptr %uniforms, i64 {}", node.bits);
  return writer.splat(node.dtype, writer.value("load {}, ptr {}", type, word));
}

}  // namespace lanewise::codegen::llvm
