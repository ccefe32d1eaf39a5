#include "ir/interpreter.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/half.hpp"
#include "base/text.hpp"
#include "lanewise/error.hpp"

namespace lanewise::ir {
namespace {

using Bits = std::uint64_t;

Bits bits_of(float value) {
  return std::bit_cast<std::uint32_t>(value);
}
Bits bits_of(double value) {
  return std::bit_cast<Bits>(value);
}
Bits bits_of(bool value) {
  return value ? 1 : 0;
}
float to_float(Bits bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

template <class T>
Bits compare(Primitive primitive, T a, T b) {
  switch (primitive) {
    case Primitive::Eq: return bits_of(a == b);
    case Primitive::Ne: return bits_of(a != b);
    case Primitive::Lt: return bits_of(a < b);
    case Primitive::Le: return bits_of(a <= b);
    default: throw InternalError(fmt::format("'{}' does not take this dtype", name(primitive)));
  }
}

template <class T>
Bits on_floats(Primitive primitive, T a, T b, T c) {
  switch (primitive) {
    case Primitive::Add: return bits_of(a + b);
    case Primitive::Sub: return bits_of(a - b);
    case Primitive::Mul: return bits_of(a * b);
    case Primitive::Div: return bits_of(a / b);
    case Primitive::Neg: return bits_of(-a);
    case Primitive::Abs: return bits_of(std::fabs(a));
    case Primitive::Sqrt: return bits_of(std::sqrt(a));
    case Primitive::Fma: return bits_of(std::fma(a, b, c));
    case Primitive::Floor: return bits_of(std::floor(a));
    case Primitive::Ceil: return bits_of(std::ceil(a));
    case Primitive::Trunc: return bits_of(std::trunc(a));
    case Primitive::Round: return bits_of(std::nearbyint(a));
    case Primitive::EstimateExp2: return bits_of(std::exp2(a));
    case Primitive::EstimateReciprocal: return bits_of(1 / a);
    default: return compare(primitive, a, b);
  }
}

/// The result may have stray high bits.
Bits on_integers(const Node& node, DType dtype, Bits a, Bits b) {
  const std::int64_t wide = to_int64(a, dtype);
  const Bits width = 8 * static_cast<Bits>(itemsize(dtype));
  switch (node.primitive) {
    case Primitive::Add: return a + b;
    case Primitive::Sub: return a - b;
    case Primitive::Mul: return a * b;
    case Primitive::Neg: return -a;
    case Primitive::Abs: return is_signed(dtype) && wide < 0 ? -a : a;
    case Primitive::And: return a & b;
    case Primitive::Or: return a | b;
    case Primitive::Xor: return a ^ b;
    case Primitive::Div: return b != 0 ? a / b : a;
    case Primitive::Shl: return a << b % width;
    case Primitive::Shr:
      return is_signed(dtype) ? static_cast<Bits>(wide >> b % width) : a >> b % width;
    case Primitive::MulHigh: return static_cast<Bits>(static_cast<__uint128_t>(a) * b >> width);
    case Primitive::LeadingZeros: return width - static_cast<Bits>(std::bit_width(a));
    case Primitive::CountOnes: return static_cast<Bits>(std::popcount(a));
    default:
      return is_signed(dtype) ? compare(node.primitive, wide, to_int64(b, dtype))
                              : compare(node.primitive, a, b);
  }
}

Bits saturate(double value, DType to) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(integer_min(to))) return static_cast<Bits>(integer_min(to));
  if (value >= static_cast<double>(integer_max(to))) return integer_max(to);
  return value < 0 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
}

template <class T>
Bits to_floating(T value, DType to) {
  switch (to) {
    case DType::Float16: return float_to_float16(static_cast<float>(value));
    case DType::BFloat16: return float_to_bfloat16(static_cast<float>(value));
    case DType::Float32: return bits_of(static_cast<float>(value));
    default: return bits_of(static_cast<double>(value));
  }
}

Bits cast(Bits bits, DType from, DType to) {
  if (is_float(from)) {
    const double value = to_double(bits, from);
    if (to == DType::Bool) return bits_of(value != 0);
    return is_float(to) ? to_floating(value, to) : saturate(value, to);
  }
  if (to == DType::Bool) return bits_of(bits != 0);
  if (!is_float(to)) return static_cast<Bits>(to_int64(bits, from));
  return is_signed(from) ? to_floating(to_int64(bits, from), to) : to_floating(bits, to);
}

}  // namespace

std::int64_t to_int64(std::uint64_t bits, DType dtype) {
  const int spare = is_signed(dtype) ? 64 - 8 * itemsize(dtype) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

double to_double(std::uint64_t bits, DType dtype) {
  switch (dtype) {
    case DType::Float16: return float16_to_float(static_cast<std::uint16_t>(bits));
    case DType::BFloat16: return bfloat16_to_float(static_cast<std::uint16_t>(bits));
    case DType::Float32: return to_float(bits);
    default: return std::bit_cast<double>(bits);
  }
}

std::uint64_t evaluate(const Node& node, DType argument_dtype,
                       const std::array<std::uint64_t, 3>& arguments) {
  const auto [a, b, c] = arguments;
  switch (node.primitive) {
    case Primitive::Select: return a != 0 ? b : c;
    case Primitive::Bitcast: return a;
    case Primitive::Cast: return cast(a, argument_dtype, node.dtype) & value_mask(node.dtype);
    default: break;
  }
  if (argument_dtype == DType::Float32) {
    return on_floats(node.primitive, to_float(a), to_float(b), to_float(c));
  }
  if (argument_dtype == DType::Float64) {
    return on_floats(node.primitive, std::bit_cast<double>(a), std::bit_cast<double>(b),
                     std::bit_cast<double>(c));
  }
  return on_integers(node, argument_dtype, a, b) & value_mask(node.dtype);
}

std::uint64_t call(const Program& routine, std::uint64_t a, std::uint64_t b) {
  std::array<Bits, kLongestRoutine> values;  // NOLINT(*-member-init)
  std::array<Bits, kMostCarried> state;      // NOLINT(*-member-init)
  const std::array inputs{a, b};
  interpret(routine, inputs, {}, values);
  while (routine.loops() && values[routine.results[1]] != 0) {
    for (std::size_t i = 2; i < routine.results.size(); ++i)
      state[i - 2] = values[routine.results[i]];
    interpret(routine, inputs, state, values);
  }
  return values[routine.results[0]];
}

std::uint64_t interpret(const Program& program, std::span<const std::uint64_t> inputs,
                        std::span<const std::uint64_t> uniforms, std::span<std::uint64_t> values,
                        std::span<char* const> tables) {
  Bits faults = 0;
  for (std::size_t id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    // An unused argument is node 0, which is a leaf and so already has its value.
    const auto arg = [&](std::size_t i) { return values[node.args[i]]; };
    switch (node.primitive) {
      case Primitive::Const: values[id] = node.bits; break;
      case Primitive::Input: values[id] = inputs[node.bits]; break;
      case Primitive::Uniform: values[id] = uniforms[node.bits]; break;
      case Primitive::Carry: values[id] = uniforms.empty() ? arg(0) : uniforms[node.bits]; break;
      case Primitive::Real:
      case Primitive::Complex: values[id] = arg(0); break;
      case Primitive::Imag:
        values[id] = inputs[inputs.size() / 2 + program.nodes[node.args[0]].bits];
        break;
      case Primitive::Call:
        values[id] = arg(0) != 0 ? call(program.routines[node.bits], arg(2), arg(3)) : arg(1);
        break;
      case Primitive::Load: {
        const auto offset = static_cast<std::int64_t>(arg(1) * arg(2) + node.bits);
        values[id] = 0;
        std::memcpy(&values[id], tables[program.nodes[node.args[0]].bits] + offset,
                    static_cast<std::size_t>(itemsize(node.dtype)));
        break;
      }
      // Most numbers of a call need only this, so it is worth a short cut.
      case Primitive::Cast:
        if (node.dtype == DType::Float32 && program.nodes[node.args[0]].dtype == DType::Float64) {
          values[id] = bits_of(static_cast<float>(std::bit_cast<double>(arg(0))));
        } else {
          values[id] = evaluate(node, program.nodes[node.args[0]].dtype, {arg(0), 0, 0});
        }
        break;
      case Primitive::Reduce: break;  // `interpret_row` has put its value there.
      case Primitive::Flag:
        faults |= arg(0) * node.bits;
        values[id] = arg(1);
        break;
      default:
        values[id] = evaluate(node, program.nodes[node.args[0]].dtype, {arg(0), arg(1), arg(2)});
    }
  }
  return faults;
}

}  // namespace lanewise::ir
