#include "ir/value.hpp"

#include <bit>

#include "ir/complex.hpp"

namespace lanewise::ir {
namespace {

Value unary(Primitive primitive, Value a, DType dtype) {
  return {a.builder(), a.builder().apply(primitive, dtype, {a.id()})};
}

Value binary(Primitive primitive, Arg a, Arg b, std::optional<DType> dtype = std::nullopt) {
  const Value model = a.value_or(b);
  if (a.is_complex() || b.is_complex())
    return on_complex(primitive, a.like(real(model)), b.like(real(model)));
  return {model.builder(), model.builder().apply(primitive, dtype.value_or(model.dtype()),
                                                 {a.like(model).id(), b.like(model).id()})};
}

}  // namespace

Value Value::constant(double number) const {
  if (is_complex(dtype())) return complex(real(*this).constant(number), 0);
  if (!is_float(dtype())) {
    return constant_bits(static_cast<std::uint64_t>(static_cast<std::int64_t>(number)));
  }
  const Id wide =
      builder_->leaf(Primitive::Const, DType::Float64, std::bit_cast<std::uint64_t>(number));
  return cast({*builder_, wide}, dtype());
}

Value Value::constant_bits(std::uint64_t bits) const {
  return {*builder_, builder_->leaf(Primitive::Const, dtype(), bits & value_mask(dtype()))};
}

Value Value::truth(bool holds) const {
  return cast(constant(holds ? 1 : 0), DType::Bool);
}

// clang-format off
Value operator+(Arg a, Arg b) { return binary(Primitive::Add, a, b); }
Value operator-(Arg a, Arg b) { return binary(Primitive::Sub, a, b); }
Value operator*(Arg a, Arg b) { return binary(Primitive::Mul, a, b); }
Value operator/(Arg a, Arg b) { return binary(Primitive::Div, a, b); }
Value operator&(Value a, Value b) { return binary(Primitive::And, a, b); }
Value operator|(Value a, Value b) { return binary(Primitive::Or, a, b); }
Value operator^(Value a, Value b) { return binary(Primitive::Xor, a, b); }
Value operator<(Arg a, Arg b) { return binary(Primitive::Lt, a, b, DType::Bool); }
Value operator<=(Arg a, Arg b) { return binary(Primitive::Le, a, b, DType::Bool); }
Value operator>(Arg a, Arg b) { return b < a; }
Value operator>=(Arg a, Arg b) { return b <= a; }
Value operator~(Value a) { return a ^ a.constant_bits(~std::uint64_t{0}); }
Value operator<<(Value a, Arg shift) { return binary(Primitive::Shl, a, shift); }
Value operator>>(Value a, Arg shift) { return binary(Primitive::Shr, a, shift); }

Value equal(Arg a, Arg b) { return binary(Primitive::Eq, a, b, DType::Bool); }
Value not_equal(Arg a, Arg b) { return binary(Primitive::Ne, a, b, DType::Bool); }
Value abs(Value a) { return unary(Primitive::Abs, a, a.dtype()); }
Value sqrt(Value a) { return unary(Primitive::Sqrt, a, a.dtype()); }
Value floor(Value a) { return unary(Primitive::Floor, a, a.dtype()); }
Value ceil(Value a) { return unary(Primitive::Ceil, a, a.dtype()); }
Value trunc(Value a) { return unary(Primitive::Trunc, a, a.dtype()); }
Value round(Value a) { return unary(Primitive::Round, a, a.dtype()); }
Value estimate_exp2(Value a) { return unary(Primitive::EstimateExp2, a, a.dtype()); }
Value estimate_reciprocal(Value a) { return unary(Primitive::EstimateReciprocal, a, a.dtype()); }
Value mul_high(Value a, Value b) { return binary(Primitive::MulHigh, a, b); }
Value leading_zeros(Value a) { return unary(Primitive::LeadingZeros, a, a.dtype()); }
Value count_ones(Value a) { return unary(Primitive::CountOnes, a, a.dtype()); }
Value bitcast(Value a, DType dtype) { return unary(Primitive::Bitcast, a, dtype); }
// clang-format on

Value operator-(Value a) {
  return is_complex(a.dtype()) ? complex(-real(a), -imag(a)) : unary(Primitive::Neg, a, a.dtype());
}

Value cast(Value a, DType dtype) {
  if (a.dtype() == dtype) return a;
  const DType part = part_dtype(dtype);
  if (is_complex(dtype)) return complex(cast(real(a), part), cast(imag(a), part));
  if (!is_complex(a.dtype())) return unary(Primitive::Cast, a, dtype);
  return dtype == DType::Bool ? not_equal(a, 0) : cast(real(a), dtype);
}

Value real(Value a) {
  return is_complex(a.dtype()) ? unary(Primitive::Real, a, part_dtype(a.dtype())) : a;
}

Value imag(Value a) {
  return is_complex(a.dtype()) ? unary(Primitive::Imag, a, part_dtype(a.dtype())) : a.constant(0);
}

Value complex(Arg real, Arg imaginary) {
  return binary(Primitive::Complex, real, imaginary,
                complex_dtype(real.value_or(imaginary).dtype()));
}

Value reduce(Fold fold, Value a) {
  // So a program has one Length at most, which the CPU's passes rely on.
  if (fold == Fold::Length) a = a.truth(true);
  const DType dtype = fold >= Fold::ArgMax ? DType::Int64 : a.dtype();
  return {a.builder(),
          a.builder().apply(Primitive::Reduce, dtype, {a.id()}, static_cast<std::uint64_t>(fold))};
}

Value flag(Value failed, Value value, Fault fault) {
  return {value.builder(),
          value.builder().apply(Primitive::Flag, value.dtype(), {failed.id(), value.id()},
                                static_cast<std::uint64_t>(fault))};
}

Value fma(Arg a, Arg b, Arg c) {
  if (a.is_complex() || b.is_complex() || c.is_complex()) return a * b + c;
  const Value model = a.value_or(b);
  return {model.builder(),
          model.builder().apply(Primitive::Fma, model.dtype(),
                                {a.like(model).id(), b.like(model).id(), c.like(model).id()})};
}

Value select(Value condition, Arg if_true, Arg if_false) {
  const Value model = if_true.value_or(if_false);
  if (if_true.is_complex() || if_false.is_complex()) {
    const Value a = if_true.like(model);
    const Value b = if_false.like(model);
    return complex(select(condition, real(a), real(b)), select(condition, imag(a), imag(b)));
  }
  return {model.builder(), model.builder().apply(Primitive::Select, model.dtype(),
                                                 {condition.id(), if_true.like(model).id(),
                                                  if_false.like(model).id()})};
}

}  // namespace lanewise::ir
