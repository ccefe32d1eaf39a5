#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lanewise/dtype.hpp"

namespace lanewise {

/// One number given to a formula.
struct Scalar {
  enum class Kind : std::uint8_t {
    /// As a Python number: it has a category (bool, integer, float or complex), and takes its
    /// precision from the arrays that it meets.
    Weak,
    /// A Python integer that does not fit 64 bits, held as the nearest float64.
    Huge,
    /// A number with a dtype of its own, such as `numpy.float32(2)`.
    Typed,
  };

  DType dtype = DType::Bool;
  Kind kind = Kind::Weak;
  /// The value as `dtype` stores it, zero-extended.
  std::uint64_t bits = 0;
  /// For a complex number, whose real part is `bits`.
  std::uint64_t imaginary = 0;

  template <detail::Numeric T>
  static constexpr Scalar of(T value) {
    if constexpr (detail::Complex<T>) {
      return {DType::Complex128, Kind::Weak, of(value.real()).bits, of(value.imag()).bits};
    } else if constexpr (std::is_same_v<T, bool>) {
      return {DType::Bool, Kind::Weak, value ? 1U : 0U};
    } else if constexpr (std::is_floating_point_v<T>) {
      return {DType::Float64, Kind::Weak, std::bit_cast<std::uint64_t>(static_cast<double>(value))};
    } else {
      const auto bits = static_cast<std::uint64_t>(+value);
      const bool past_int64 =
          std::is_unsigned_v<T> && bits > std::uint64_t{std::numeric_limits<std::int64_t>::max()};
      return {past_int64 ? DType::UInt64 : DType::Int64, Kind::Weak, bits};
    }
  }
};

}  // namespace lanewise
