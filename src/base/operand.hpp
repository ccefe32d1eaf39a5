#pragma once

#include <cstdint>
#include <span>

#include "base/place.hpp"
#include "lanewise/scalar.hpp"

namespace lanewise {

/// One argument of a call, borrowed from the caller's array object. It has no constructor, so that
/// a call can keep room for many on its stack at no cost.
struct Operand {
  enum class Kind : std::uint8_t {
    Array,
    Number,
    /// An output that the call is to allocate.
    Absent,
  };

  Kind kind;
  Scalar::Kind number;
  DType dtype;
  bool writable;
  /// Bytes per unit of `strides`: 1 for NumPy, the item size for PyTorch.
  std::uint8_t stride_unit;
  Place place;
  std::uint32_t rank;
  const std::int64_t* sizes;
  const std::int64_t* strides;
  /// An array's first element.
  char* data;
  /// A scalar's value, as in Scalar.
  std::uint64_t bits;
  std::uint64_t imaginary;
  /// Not 0 if it stands in for an array or a number of the program that is being recorded.
  std::uint32_t stand_in;

  static Operand absent() { return of(Kind::Absent, {}); }
  static Operand scalar(Scalar value) { return of(Kind::Number, value); }
  static Operand array(const void* data, DType dtype, std::span<const std::int64_t> shape,
                       const std::int64_t* strides, int stride_unit, bool writable,
                       Place place = {}) {
    return {Kind::Array,
            {},
            dtype,
            writable,
            static_cast<std::uint8_t>(stride_unit),
            place,
            static_cast<std::uint32_t>(shape.size()),
            shape.data(),
            strides,
            const_cast<char*>(static_cast<const char*>(data)),
            0,
            0,
            0};
  }

  Scalar to_scalar() const { return {dtype, number, bits, imaginary}; }
  bool is_array() const { return kind == Kind::Array; }
  std::span<const std::int64_t> shape() const { return {sizes, rank}; }

 private:
  static Operand of(Kind kind, Scalar value) {
    return {kind,    value.kind, value.dtype, false,           0, {}, 0, nullptr,
            nullptr, nullptr,    value.bits,  value.imaginary, 0};
  }
};

}  // namespace lanewise
