#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <string>

#include "bridge/codes.hpp"
#include "lanewise/scalar.hpp"

namespace lanewise::bridge {

// A schema is spelled with a letter for each argument, a colon, and one for each result.
//
//   T tensor   W one that is written   S Scalar   D float   I int   B bool   X string
//   A list of ints   Y dtype           t, s, d, i, b, x, a, y the same or None
//   l layout   v device   m memory format   g generator, each of them or None
//   L list of tensors   M one that is written     N list of Scalars    ? anything else
std::string spell(const c10::FunctionSchema& schema);

/// One argument of an ATen call, whichever way it came. It borrows a tensor or a list.
struct Argument {
  enum class Kind : std::uint8_t { Choice, Number, Tensor, List, Integers };

  Kind kind = Kind::Choice;
  /// Of a Choice or a Number. None is a Choice.
  Code code = kNone;
  Scalar number{};
  const at::Tensor* tensor = nullptr;
  /// Integers are in the first if they came boxed, and else in the second.
  c10::ArrayRef<c10::IValue> list{};
  c10::IntArrayRef integers{};
  /// For a Choice of device, whose code holds only if the first tensor is there.
  std::optional<c10::Device> device{};

  static Argument of(const at::Tensor& value) {
    return value.defined() ? Argument{.kind = Kind::Tensor, .tensor = &value} : Argument{};
  }
  static Argument of(const c10::Scalar& value);
  static Argument of(double value) { return of(c10::Scalar(value)); }
  static Argument of(std::int64_t value) { return of(c10::Scalar(value)); }
  static Argument of(bool value) { return of(c10::Scalar(value)); }
  static Argument of(std::string_view value) { return {.code = code_of(value)}; }
  static Argument of(c10::IntArrayRef value) { return {.kind = Kind::Integers, .integers = value}; }
  static Argument of(at::OptionalIntArrayRef value) { return value ? of(*value) : Argument{}; }
  static Argument of(c10::ScalarType value);
  static Argument of(c10::Layout value) { return of_word(value == c10::kStrided, "strided"); }
  static Argument of(c10::Device value) { return {.code = code_of("its device"), .device = value}; }
  static Argument of(c10::MemoryFormat value);
  static Argument of(std::optional<bool> value) {
    return value ? Argument{.code = of(*value).code} : Argument{};
  }
  template <class T>
  static Argument of(const std::optional<T>& value) {
    return value ? of(*value) : Argument{};
  }
  /// `letter` is that of the argument, or '?' for an item of a list.
  static Argument of(const c10::IValue& value, char letter);

 private:
  static Argument of_word(bool holds, std::string_view word) {
    return {.code = holds ? code_of(word) : kUnknown};
  }
};

}  // namespace lanewise::bridge
