#include "ops/promotion.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"

namespace lanewise::ops {
namespace {

DType smallest_float_holding(DType dtype) {
  if (itemsize(dtype) == 1) return DType::Float16;
  return itemsize(dtype) == 2 ? DType::Float32 : DType::Float64;
}

DType promote_floats(DType a, DType b) {
  const auto [lesser, greater] = std::minmax(a, b);
  const bool holds = !is_narrow(greater) || (is_float8(lesser) && greater == DType::BFloat16);
  return a == b || holds ? greater : DType::Float32;
}

DType promote_integers(DType a, DType b) {
  if (is_signed(a) == is_signed(b)) return itemsize(a) >= itemsize(b) ? a : b;
  if (is_unsigned(a)) std::swap(a, b);
  if (itemsize(a) > itemsize(b)) return a;
  return b == DType::UInt64 ? DType::Float64 : signed_dtype(2 * itemsize(b));
}

DType promote_pair(DType a, DType b, const Rules& rules) {
  if (a == b) return a;
  if (category(a) < category(b)) std::swap(a, b);
  if (rules.promotion == Promotion::ByCategory) {
    const auto wide_unsigned = [](DType dtype) {
      return is_unsigned(dtype) && itemsize(dtype) > 1;
    };
    if (is_float8(a) || is_float8(b) || (!is_float(a) && (wide_unsigned(a) || wide_unsigned(b))))
      refuse(ErrorKind::Type, "{} does not promote {} with {}; cast one of them", rules.name, a, b);
    if (is_inexact(a) && !is_inexact(b)) return a;
  }
  if (is_complex(a)) return complex_dtype(promote_pair(part_dtype(a), part_dtype(b), rules));
  if (is_float(b)) return promote_floats(a, b);
  if (b == DType::Bool) return a;
  if (!is_float(a)) return promote_integers(a, b);
  return itemsize(b) == 1 ? a : promote_floats(a, smallest_float_holding(b));
}

Standing standing_in(const Type& type, const Rules& rules) {
  const bool joins = type.standing == Standing::ZeroDim && !rules.zero_dim_defers;
  return joins ? Standing::Dimensioned : type.standing;
}

/// Promotes the operands of one standing. Floats go first, because promotion by value is not
/// associative: int8, uint8 and float16 give float16.
std::optional<DType> promote_peers(std::span<const Type> types, Standing standing,
                                   const Rules& rules) {
  std::optional<DType> result;
  for (const bool floats : {true, false}) {
    for (const Type& type : types) {
      if (standing_in(type, rules) != standing || is_inexact(type.dtype) != floats) continue;
      result = result ? promote_pair(*result, type.dtype, rules) : type.dtype;
    }
  }
  return result;
}

std::optional<DType> default_for_weak(std::span<const Type> types, Dialect dialect) {
  std::optional<Category> highest;
  for (const Type& type : types) {
    if (type.weak()) highest = std::max(highest.value_or(Category::Bool), category(type.dtype));
  }
  if (!highest) return std::nullopt;
  if (*highest == Category::Complex) return complex_dtype(dialect.default_float);
  if (*highest == Category::Float) return dialect.default_float;
  return *highest == Category::Integer ? DType::Int64 : DType::Bool;
}

}  // namespace

DType promote(std::span<const Type> types, Dialect dialect) {
  std::optional<DType> result = default_for_weak(types, dialect);
  for (const Standing standing : {Standing::ZeroDim, Standing::Dimensioned}) {
    const auto senior = promote_peers(types, standing, dialect.rules());
    if (!senior) continue;
    if (!result || category(*result) <= category(*senior)) {
      result = senior;
    } else if (is_float(*senior)) {
      result = complex_dtype(*senior);
    } else if (!is_complex(*result)) {
      result = promote_pair(*senior, *result, dialect.rules());
    }
  }
  if (!result) throw InternalError("there is nothing to promote");
  return *result;
}

DType float_for(std::span<const Type> types, Dialect dialect) {
  if (dialect.rules().promotion != Promotion::ByValue) return dialect.default_float;
  // Each array counts alone, so int8 with uint8 is float16, though together they are int16.
  const DType whole = promote(types, dialect);
  DType dtype = DType::Float16;
  bool any_decides = false;
  for (const Type& type : types) {
    if (type.weak() || category(type.dtype) != category(whole)) continue;
    dtype = promote_floats(dtype, smallest_float_holding(type.dtype));
    any_decides = true;
  }
  return any_decides ? dtype : smallest_float_holding(whole);
}

DType raised_to(Category least, DType dtype, Dialect dialect) {
  if (category(dtype) >= least) return dtype;
  if (least == Category::Integer) return DType::Int64;
  const DType real = is_float(dtype) ? dtype : dialect.default_float;
  return least == Category::Complex ? complex_dtype(real) : real;
}

bool can_store(DType result, DType out, const Rules& rules) {
  if (is_signed(result) && is_unsigned(out)) return rules.out_may_drop_sign;
  return category(out) >= category(result);
}

}  // namespace lanewise::ops
