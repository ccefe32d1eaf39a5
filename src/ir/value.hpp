#pragma once

#include "ir/builder.hpp"

namespace lanewise::ir {

/// A node under construction, with operators, so that ops read as formulas. Nothing here promotes:
/// both sides have one dtype, and a plain number takes the dtype of the value beside it.
/// Arithmetic, comparisons, `select` and `cast` take complex values too, and work on their parts.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, Id id) : builder_(&builder), id_(id) {}

  Id id() const { return id_; }
  DType dtype() const { return (*builder_)[id_].dtype; }
  Builder& builder() const { return *builder_; }
  /// False for an optional argument that was left out.
  bool present() const { return builder_ != nullptr; }

  bool varies() const { return builder_->varies(id_); }
  bool is_constant() const { return (*builder_)[id_].primitive == Primitive::Const; }
  /// Whether it is this constant.
  bool is(double number) const { return id_ == constant(number).id_; }

  /// A constant of this value's dtype.
  Value constant(double number) const;
  Value constant_bits(std::uint64_t bits) const;
  /// A constant of dtype bool, in this value's program.
  Value truth(bool holds) const;

 private:
  Builder* builder_ = nullptr;
  Id id_ = 0;
};

/// A value, or a number that takes its dtype from the other arguments.
class Arg {
 public:
  Arg(Value value) : value_(value) {}
  Arg(double number) : number_(number) {}

  bool is_complex() const { return value_.present() && lanewise::is_complex(value_.dtype()); }
  Value like(Value other) const { return value_.present() ? value_ : other.constant(number_); }
  /// This one's value, or if it is a number, the other's.
  Value value_or(const Arg& other) const { return value_.present() ? value_ : other.value_; }

 private:
  Value value_;
  double number_ = 0;
};

Value operator+(Arg a, Arg b);
Value operator-(Arg a, Arg b);
Value operator*(Arg a, Arg b);
Value operator/(Arg a, Arg b);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);
Value operator<(Arg a, Arg b);
Value operator<=(Arg a, Arg b);
Value operator>(Arg a, Arg b);
Value operator>=(Arg a, Arg b);
Value operator-(Value a);
Value operator~(Value a);
Value operator<<(Value a, Arg shift);
Value operator>>(Value a, Arg shift);

Value equal(Arg a, Arg b);
Value not_equal(Arg a, Arg b);
Value abs(Value a);
Value sqrt(Value a);
Value floor(Value a);
Value ceil(Value a);
Value trunc(Value a);
Value round(Value a);
Value estimate_exp2(Value a);
Value estimate_reciprocal(Value a);
Value mul_high(Value a, Value b);
Value leading_zeros(Value a);
Value count_ones(Value a);
Value fma(Arg a, Arg b, Arg c);
Value select(Value condition, Arg if_true, Arg if_false);
Value cast(Value a, DType dtype);
Value bitcast(Value a, DType dtype);
/// A value that is not complex is its own real part, and has an imaginary part of 0.
Value real(Value a);
Value imag(Value a);
Value complex(Arg real, Arg imaginary);
Value reduce(Fold fold, Value a);
/// `value`, with the fault reported wherever `failed` holds.
Value flag(Value failed, Value value, Fault fault);

}  // namespace lanewise::ir
