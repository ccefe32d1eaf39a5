#include "bridge/arguments.hpp"

#include <map>

#include "bridge/tensors.hpp"

namespace lanewise::bridge {
namespace {

char letter_of(const c10::Argument& argument) {
  const std::map<std::string, char> letters{
      {"Tensor", 'T'},   {"Tensor!", 'W'},     {"Scalar", 'S'},     {"float", 'D'},
      {"int", 'I'},      {"bool", 'B'},        {"str", 'X'},        {"Tensor?", 't'},
      {"Scalar?", 's'},  {"float?", 'd'},      {"str?", 'x'},       {"bool?", 'b'},
      {"Layout?", 'l'},  {"ScalarType?", 'y'}, {"Device?", 'v'},    {"MemoryFormat?", 'm'},
      {"Tensor[]", 'L'}, {"Tensor[]!", 'M'},   {"Scalar[]", 'N'},   {"int[]", 'A'},
      {"int[]?", 'a'},   {"int?", 'i'},        {"ScalarType", 'Y'}, {"Generator?", 'g'},
  };
  const bool written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
  const auto found = letters.find(argument.real_type()->str() + (written ? "!" : ""));
  return found != letters.end() ? found->second : '?';
}

}  // namespace

std::string spell(const c10::FunctionSchema& schema) {
  std::string spelling;
  for (const c10::Argument& argument : schema.arguments()) spelling += letter_of(argument);
  spelling += ':';
  for (const c10::Argument& result : schema.returns()) spelling += letter_of(result);
  return spelling;
}

Argument Argument::of(const c10::Scalar& value) {
  if (value.isSymbolic()) return {.code = kUnknown};
  const auto real = [](auto number) {
    return Argument{Kind::Number, code_of(static_cast<double>(number)), Scalar::of(number)};
  };
  if (value.isFloatingPoint()) return real(value.toDouble());
  if (value.isBoolean()) return real(value.toBool());
  if (value.type() == c10::ScalarType::Long) return real(value.toLong());
  if (!value.isComplex()) return real(value.toUInt64());
  const std::complex<double> number(value.toComplexDouble());
  return {Kind::Number, code_of(number.real(), number.imag()), Scalar::of(number)};
}

Argument Argument::of(c10::ScalarType value) {
  const std::optional<DType> dtype = find_dtype(value);
  return {.code = dtype ? code_of(name(*dtype)) : kUnknown};
}

Argument Argument::of(c10::MemoryFormat value) {
  return value == c10::MemoryFormat::Preserve
             ? of_word(true, "preserve")
             : of_word(value == c10::MemoryFormat::Contiguous, "contiguous");
}

Argument Argument::of(const c10::IValue& value, char letter) {
  if (value.isNone()) return {};
  if (value.isTensor()) return of(value.toTensor());
  const bool has_integers = letter == 'A' || letter == 'a';
  if (value.isList())
    return {.kind = has_integers ? Kind::Integers : Kind::List, .list = value.toListRef()};
  if (value.isString()) return of(value.toStringView());
  switch (letter) {
    case 'b': return of(std::optional(value.toBool()));
    case 'Y':
    case 'y': return of(value.toScalarType());
    case 'l': return of(value.toLayout());
    case 'v': return of(value.toDevice());
    case 'm': return of(value.toMemoryFormat());
    default: return value.isScalar() ? of(value.toScalar()) : Argument{.code = kUnknown};
  }
}

}  // namespace lanewise::bridge
