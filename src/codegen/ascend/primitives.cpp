#include "codegen/ascend/primitives.hpp"

#include "base/text.hpp"
#include "codegen/ascend/rounding.hpp"
#include "codegen/c/printer.hpp"

namespace lanewise::codegen::ascend {
namespace {

using ir::Primitive;
using Made = std::optional<Lanes>;

std::string_view half_type(DType dtype) {
  return dtype == DType::Float16 ? "half" : "bfloat16_t";
}

/// One node, by the dtype of its first argument.
class Lowering {
 public:
  Lowering(Vectors& vectors, const Chip& chip, const ir::Node& node, DType from,
           std::span<const Lanes> values)
      : v_(vectors),
        chip_(chip),
        node_(node),
        from_(from),
        a_(values[node.args[0]]),
        b_(values[node.args[1]]),
        c_(values[node.args[2]]) {}

  Made make() {
    switch (node_.primitive) {
      case Primitive::Const: return repeated(fmt::format("{}ull", node_.bits), node_.dtype);
      case Primitive::Uniform:
        return repeated(fmt::format("word(uniforms, {})", node_.bits), node_.dtype);
      case Primitive::Real: return Lanes{a_.low};
      case Primitive::Imag: return Lanes{a_.high};
      case Primitive::Complex: return Lanes{a_.low, b_.low};
      case Primitive::Select: return choose(a_.low, b_, c_);
      case Primitive::Bitcast: return bitcast();
      default:
        return from_ == DType::Float64 || node_.dtype == DType::Float64 ? std::nullopt : compute();
    }
  }

 private:
  Made compute() {
    switch (node_.primitive) {
      case Primitive::And: return by_plane(&Vectors::both);
      case Primitive::Or: return by_plane(&Vectors::either);
      case Primitive::Xor: return by_plane(&Vectors::differ);
      case Primitive::Eq: return Lanes{equal(a_, b_)};
      case Primitive::Ne: return Lanes{v_.invert(equal(a_, b_))};
      case Primitive::Le: return Lanes{at_most(a_, b_)};
      case Primitive::Lt:
        return Lanes{is_float(from_) ? v_.compare("float", "LT", a_.low, b_.low)
                                     : v_.invert(at_most(b_, a_))};
      case Primitive::Cast: return cast();
      default: break;
    }
    if (is_float(from_)) return Lanes{on_floats()};
    if (a_.high) return on_pairs();
    const Reg result = on_integers();
    return result ? Made(Lanes{v_.extend(result, from_)}) : std::nullopt;
  }

  Lanes by_plane(Reg (Vectors::*operation)(const Reg&, const Reg&)) {
    return {(v_.*operation)(a_.low, b_.low), a_.high ? (v_.*operation)(a_.high, b_.high) : nullptr};
  }

  Lanes choose(const Reg& mask, const Lanes& a, const Lanes& b) {
    return {v_.select(mask, a.low, b.low), a.high ? v_.select(mask, a.high, b.high) : nullptr};
  }

  Reg equal(const Lanes& a, const Lanes& b) {
    if (from_ == DType::Bool) return v_.invert(v_.differ(a.low, b.low));
    const Reg low = v_.compare(is_float(from_) ? "float" : "i32", "EQ", a.low, b.low);
    return a.high ? v_.both(low, v_.compare("i32", "EQ", a.high, b.high)) : low;
  }

  Reg at_most(const Lanes& a, const Lanes& b) {
    if (from_ == DType::Bool) return v_.either(v_.invert(a.low), b.low);
    if (is_float(from_)) return v_.compare("float", "LE", a.low, b.low);
    Reg low = v_.at_most(a.low, b.low, a.high || from_ == DType::UInt32);
    if (!a.high) return low;
    const Reg high = v_.at_most(a.high, b.high, is_unsigned(from_));
    return v_.select(v_.compare("i32", "EQ", a.high, b.high), low, high);
  }

  /// A cast between floats loses the sign of a zero.
  Reg rounded(std::string_view mode) {
    const Reg sign = v_.both(a_.low, Vectors::constant(1U << 31));
    return v_.either(v_.cast("float", "float", mode, a_.low), sign);
  }

  Reg on_floats() {
    switch (node_.primitive) {
      case Primitive::Add: return v_.add("float", a_.low, b_.low);
      case Primitive::Sub: return v_.call("v_sub<float>", {a_.low, b_.low});
      case Primitive::Mul: return v_.multiply("float", a_.low, b_.low);
      case Primitive::Div: return rounded_quotient(v_, a_.low, b_.low);
      // The sum flips the sign, of a NaN too.
      case Primitive::Neg: return v_.add("i32", a_.low, Vectors::constant(1U << 31));
      case Primitive::Abs: return v_.call("v_abs", {a_.low});
      case Primitive::Sqrt: return rounded_root(v_, chip_, a_.low);
      case Primitive::Fma: return v_.call("v_fma", {a_.low, b_.low, c_.low});
      case Primitive::Floor: return rounded("FLOOR");
      case Primitive::Ceil: return rounded("CEIL");
      case Primitive::Trunc: return rounded("TRUNC");
      default: return rounded("RINT");
    }
  }

  /// A shift takes one amount for all lanes, so each bit of theirs is a step.
  Reg shifted(std::string_view function) {
    const int width = 8 * itemsize(from_);
    if (b_.low->is_scalar)
      return v_.call(function, {a_.low}, fmt::format("({}) & {}", b_.low->name, width - 1));
    Reg result = a_.low;
    for (int step = 1; step < width; step *= 2) {
      const Reg wanted =
          v_.nonzero(v_.both(b_.low, Vectors::constant(static_cast<std::uint32_t>(step))));
      result = v_.select(wanted, v_.call(function, {result}, std::to_string(step)), result);
    }
    return result;
  }

  /// The result may have stray high bits.
  Reg on_integers() {
    const auto negated = [&] { return v_.multiply("i32", a_.low, Vectors::constant(~0U)); };
    switch (node_.primitive) {
      case Primitive::Add: return v_.add("i32", a_.low, b_.low);
      case Primitive::Sub: return v_.call("v_sub<i32>", {a_.low, b_.low});
      case Primitive::Mul: return v_.multiply("i32", a_.low, b_.low);
      case Primitive::Neg: return negated();
      case Primitive::Abs:
        return is_signed(from_) ? v_.call("v_max<i32>", {a_.low, negated()}) : a_.low;
      case Primitive::Shl: return shifted("v_shl");
      case Primitive::Shr: return shifted(is_signed(from_) ? "v_shr<i32>" : "v_shr<u32>");
      default: return nullptr;
    }
  }

  /// `function` adds or subtracts. `calm` has the lanes that carry nothing.
  Lanes with_carry(std::string_view function, const Lanes& a, const Lanes& b, const Reg& low,
                   const Reg& calm) {
    const Reg carry = v_.select(calm, Vectors::constant(0), Vectors::constant(1));
    return {low, v_.call(function, {v_.call(function, {a.high, b.high}), carry})};
  }

  Lanes difference(const Lanes& a, const Lanes& b) {
    const Reg low = v_.call("v_sub<i32>", {a.low, b.low});
    return with_carry("v_sub<i32>", a, b, low, v_.at_most(b.low, a.low, true));
  }

  Made on_pairs() {
    const Lanes zero = repeated("0ull", from_);
    switch (node_.primitive) {
      case Primitive::Add: {
        const Reg low = v_.add("i32", a_.low, b_.low);
        return with_carry("v_add<i32>", a_, b_, low, v_.at_most(a_.low, low, true));
      }
      case Primitive::Sub: return difference(a_, b_);
      case Primitive::Neg: return difference(zero, a_);
      case Primitive::Abs: {
        const Lanes negated = difference(zero, a_);
        return choose(at_most(zero, a_), a_, negated);
      }
      default: return std::nullopt;
    }
  }

  Lanes as_integer(const Reg& low, bool low_is_signed) {
    if (itemsize(node_.dtype) < 8) return {v_.extend(low, node_.dtype)};
    return {low, low_is_signed ? v_.call("v_shr<i32>", {low}, "31") : Vectors::constant(0)};
  }

  Made cast() {
    const DType to = node_.dtype;
    if (is_half(from_)) return Lanes{v_.cast("float", half_type(from_), "NONE", a_.low)};
    if (is_half(to)) return Lanes{v_.cast(half_type(to), "float", "RINT", a_.low)};
    if (from_ == DType::Bool)
      return choose(a_.low, repeated(is_float(to) ? "0x3f800000ull" : "1ull", to),
                    repeated("0ull", to));
    if (to == DType::Bool) return Lanes{v_.invert(equal(a_, repeated("0ull", from_)))};
    if (is_float(to)) {
      if (a_.high || from_ == DType::UInt32) return std::nullopt;
      return Lanes{v_.cast("float", "i32", "RINT", a_.low)};
    }
    if (is_float(from_)) {
      if (to != DType::Int32) return std::nullopt;
      const Reg whole = v_.cast("i32", "float", "TRUNC", a_.low);
      return Lanes{v_.select(equal(a_, a_), whole, Vectors::constant(0))};
    }
    return a_.high && itemsize(to) == 8 ? a_ : as_integer(a_.low, is_signed(from_));
  }

  Lanes bitcast() {
    const DType to = node_.dtype;
    if (itemsize(to) >= 4 || (is_half(from_) && is_half(to))) return a_;
    if (is_half(from_)) return {v_.unpack(a_.low, to)};
    return {is_half(to) ? v_.pack(a_.low, from_) : v_.extend(a_.low, to)};
  }

  Vectors& v_;
  const Chip& chip_;
  const ir::Node& node_;
  DType from_;
  const Lanes& a_;
  const Lanes& b_;
  const Lanes& c_;
};

}  // namespace

Lanes repeated(const std::string& bits, DType dtype) {
  if (dtype == DType::Bool) return {Vectors::scalar(fmt::format("{} != 0 ? ~0u : 0u", bits), true)};
  if (is_half(dtype)) return {Vectors::scalar(fmt::format("(u16){} * 0x10001u", bits))};
  if (itemsize(dtype) < 4)
    return {Vectors::scalar(fmt::format("(u32)({}){}", c::storage_type(dtype), bits))};
  return {Vectors::scalar(fmt::format("(u32){}", bits)),
          itemsize(dtype) == 8 ? Vectors::scalar(fmt::format("(u32)({} >> 32)", bits)) : nullptr};
}

std::optional<Lanes> vectorise(Vectors& vectors, const Chip& chip, const ir::Program& program,
                               const ir::Node& node, std::span<const Lanes> values) {
  return Lowering(vectors, chip, node, program.nodes[node.args[0]].dtype, values).make();
}

}  // namespace lanewise::codegen::ascend
