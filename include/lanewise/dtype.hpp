#pragma once

#include <array>
#include <complex>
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
  Float8E4M3FN,
  Float8E5M2,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

/// In the order of promotion.
enum class Category : std::uint8_t { Bool, Integer, Float, Complex };

// Storage for one element of a float that C++ lacks. Arithmetic on them belongs in a formula.
struct Float8E4M3FN {
  static constexpr DType kDType = DType::Float8E4M3FN;
  std::uint8_t bits;
};
struct Float8E5M2 {
  static constexpr DType kDType = DType::Float8E5M2;
  std::uint8_t bits;
};
struct Float16 {
  static constexpr DType kDType = DType::Float16;
  std::uint16_t bits;
};
struct BFloat16 {
  static constexpr DType kDType = DType::BFloat16;
  std::uint16_t bits;
};

namespace detail {

struct DTypeInfo {
  std::string_view name;
  int itemsize;
};

inline constexpr std::array<DTypeInfo, 17> kDTypes{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float8_e4m3fn", 1},
    {"float8_e5m2", 1},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex64", 8},
    {"complex128", 16},
}};

constexpr DType integer_dtype(std::size_t bytes, bool is_signed) {
  switch (bytes) {
    case 1: return is_signed ? DType::Int8 : DType::UInt8;
    case 2: return is_signed ? DType::Int16 : DType::UInt16;
    case 4: return is_signed ? DType::Int32 : DType::UInt32;
    default: return is_signed ? DType::Int64 : DType::UInt64;
  }
}

// These list their types. One that merely looks alike, such as a vector of two doubles or a 16-bit
// float, would be computed as something that it is not.
template <class T, class U = std::remove_cv_t<T>>
concept Complex = std::is_same_v<U, std::complex<float>> || std::is_same_v<U, std::complex<double>>;

template <class T, class U = std::remove_cv_t<T>>
concept Real = (std::is_integral_v<U> && sizeof(U) <= 8) || std::is_same_v<U, float> ||
               std::is_same_v<U, double>;

template <class T>
concept Numeric = Real<T> || Complex<T> || std::is_same_v < std::remove_cv_t<T>,
long double > ;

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
concept Element =
    detail::Real<U> || detail::Complex<U> || std::is_same_v<decltype(U::kDType), const DType>;

template <Element T>
constexpr DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<U>) {
    return detail::integer_dtype(sizeof(U), std::is_signed_v<U>);
  } else if constexpr (std::is_floating_point_v<U>) {
    return sizeof(U) == 4 ? DType::Float32 : DType::Float64;
  } else if constexpr (detail::Complex<U>) {
    return sizeof(U) == 8 ? DType::Complex64 : DType::Complex128;
  } else {
    return U::kDType;
  }
}

}  // namespace lanewise
