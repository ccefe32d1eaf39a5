#pragma once

#include "ir/builder.hpp"

namespace lanewise::ir {

/// A node under construction, with operators, so that ops read as formulas. Nothing here promotes:
/// both sides have one dtype, and a plain number takes the dtype of the value beside it.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, Id id) : builder_(&builder), id_(id) {}

  Id id() const { return id_; }
  DType dtype() const { return (*builder_)[id_].dtype; }
  Builder& builder() const { return *builder_; }
  /// False for an optional argument that was left out.
  bool present() const { return builder_ != nullptr; }

  /// A constant of this value's dtype.
  Value constant(double number) const;
  Value constant_bits(std::uint64_t bits) const;

 private:
  Builder* builder_ = nullptr;
  Id id_ = 0;
};

/// A value, or a number that takes its dtype from the other arguments.
class Arg {
 public:
  Arg(Value value) : value_(value) {}
  Arg(double number) : number_(number) {}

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
Value operator<<(Value a, int shift);
Value operator>>(Value a, int shift);

Value equal(Arg a, Arg b);
Value not_equal(Arg a, Arg b);
Value abs(Value a);
Value sqrt(Value a);
Value fma(Arg a, Arg b, Arg c);
Value select(Value condition, Arg if_true, Arg if_false);
Value cast(Value a, DType dtype);
Value bitcast(Value a, DType dtype);

}  // namespace lanewise::ir
