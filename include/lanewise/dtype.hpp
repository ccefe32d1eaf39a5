#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace lanewise {

enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

/// Storage for one half-precision element. Arithmetic on them belongs in a formula.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

namespace detail {

struct DTypeInfo {
  std::string_view name;
  int itemsize;
};

inline constexpr std::array<DTypeInfo, 13> kDTypes{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
}};

constexpr DType integer_dtype(std::size_t bytes, bool is_signed) {
  switch (bytes) {
    case 1: return is_signed ? DType::Int8 : DType::UInt8;
    case 2: return is_signed ? DType::Int16 : DType::UInt16;
    case 4: return is_signed ? DType::Int32 : DType::UInt32;
    default: return is_signed ? DType::Int64 : DType::UInt64;
  }
}

}  // namespace detail

/// The name that NumPy and PyTorch give the dtype, such as "float32".
constexpr std::string_view name(DType dtype) {
  return detail::kDTypes[static_cast<std::size_t>(dtype)].name;
}

/// Bytes per element.
constexpr int itemsize(DType dtype) {
  return detail::kDTypes[static_cast<std::size_t>(dtype)].itemsize;
}

/// A C++ type that some dtype describes.
template <class T, class U = std::remove_cv_t<T>>
concept Element = (std::is_arithmetic_v<U> && sizeof(U) <= 8) || std::is_same_v<U, Float16> ||
                  std::is_same_v<U, BFloat16>;

template <Element T>
constexpr DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<U>) {
    return detail::integer_dtype(sizeof(U), std::is_signed_v<U>);
  } else if constexpr (std::is_floating_point_v<U>) {
    return sizeof(U) == 4 ? DType::Float32 : DType::Float64;
  } else {
    return std::is_same_v<U, Float16> ? DType::Float16 : DType::BFloat16;
  }
}

}  // namespace lanewise
