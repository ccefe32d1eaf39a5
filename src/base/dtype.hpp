#pragma once

#include <array>
#include <cstdint>

#include "lanewise/dtype.hpp"

namespace lanewise {

inline constexpr std::size_t kDTypeCount = detail::kDTypes.size();
inline constexpr auto kAllDTypes = [] {
  std::array<DType, kDTypeCount> all{};
  for (std::size_t i = 0; i < kDTypeCount; ++i) all[i] = static_cast<DType>(i);
  return all;
}();

constexpr bool is_signed(DType dtype) {
  return dtype >= DType::Int8 && dtype <= DType::Int64;
}
constexpr bool is_unsigned(DType dtype) {
  return dtype >= DType::UInt8 && dtype <= DType::UInt64;
}
constexpr bool is_integer(DType dtype) {
  return is_signed(dtype) || is_unsigned(dtype);
}
constexpr bool is_float(DType dtype) {
  return dtype >= DType::Float8E4M3FN && dtype <= DType::Float64;
}
constexpr bool is_half(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16;
}
constexpr bool is_float8(DType dtype) {
  return dtype == DType::Float8E4M3FN || dtype == DType::Float8E5M2;
}
/// A float that is computed in float32.
constexpr bool is_narrow(DType dtype) {
  return is_half(dtype) || is_float8(dtype);
}
constexpr bool is_complex(DType dtype) {
  return dtype >= DType::Complex64;
}
constexpr bool is_inexact(DType dtype) {
  return is_float(dtype) || is_complex(dtype);
}

/// The dtype of a complex number's parts. Any other dtype is its own.
constexpr DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}
constexpr DType complex_dtype(DType part) {
  return part == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

constexpr Category category(DType dtype) {
  if (is_complex(dtype)) return Category::Complex;
  if (is_float(dtype)) return Category::Float;
  return is_integer(dtype) ? Category::Integer : Category::Bool;
}

constexpr DType signed_dtype(int bytes) {
  return detail::integer_dtype(static_cast<std::size_t>(bytes), true);
}
constexpr DType unsigned_dtype(int bytes) {
  return detail::integer_dtype(static_cast<std::size_t>(bytes), false);
}

/// The dtype that arithmetic on `dtype` is done in.
constexpr DType compute_dtype(DType dtype) {
  return is_narrow(dtype) ? DType::Float32 : dtype;
}

/// The bits that a value of `dtype`, which is not complex, may set.
constexpr std::uint64_t value_mask(DType dtype) {
  return dtype == DType::Bool ? 1 : ~std::uint64_t{0} >> (64 - 8 * itemsize(dtype));
}

constexpr std::uint64_t integer_max(DType dtype) {
  return value_mask(dtype) >> (is_signed(dtype) ? 1 : 0);
}
constexpr std::int64_t integer_min(DType dtype) {
  return is_signed(dtype) ? -static_cast<std::int64_t>(integer_max(dtype)) - 1 : 0;
}

}  // namespace lanewise
