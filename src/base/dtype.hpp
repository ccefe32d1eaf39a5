#pragma once

#include <cstdint>

#include "lanewise/dtype.hpp"

namespace lanewise {

inline constexpr std::size_t kDTypeCount = detail::kDTypes.size();

/// In the order of promotion.
enum class Category : std::uint8_t { Bool, Integer, Float };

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
  return dtype >= DType::Float16 && dtype <= DType::Float64;
}
constexpr bool is_half(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16;
}

constexpr Category category(DType dtype) {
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
  return is_half(dtype) ? DType::Float32 : dtype;
}

/// The bits that a value of `dtype` may set.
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
