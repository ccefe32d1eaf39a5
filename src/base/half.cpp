#include "base/half.hpp"

#include <bit>
#include <cmath>

namespace lanewise {
namespace {

/// `bits / 2^shift`, to the nearest integer with ties to even.
std::uint32_t shift_rounding(std::uint32_t bits, std::uint32_t shift) {
  const std::uint32_t odd = (bits >> shift) & 1U;
  return (bits + (1U << (shift - 1)) - 1 + odd) >> shift;
}

constexpr std::uint32_t kRebias = (127U - 15U) << 23U;

}  // namespace

float float16_to_float(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t wide = (magnitude << 13U) + kRebias;
  if (magnitude >= 0x7c00U) {
    wide |= 0x7f800000U;
  } else if (magnitude < 0x0400U) {
    wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | wide);
}

std::uint16_t float_to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const float size = std::fabs(value);
  std::uint32_t narrow = 0;
  if (std::isnan(value)) {
    narrow = 0x7e00U | ((magnitude >> 13U) & 0x3ffU);
  } else if (size >= 65520.0F) {
    narrow = 0x7c00U;
  } else if (size >= 0x1p-14F) {
    narrow = shift_rounding(magnitude - kRebias, 13);
  } else if (size > 0x1p-25F) {
    narrow = shift_rounding((magnitude & 0x7fffffU) | 0x800000U, 126 - (magnitude >> 23U));
  }
  return static_cast<std::uint16_t>(((bits >> 16U) & 0x8000U) | narrow);
}

float bfloat16_to_float(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

std::uint16_t float_to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7fc0;
  return static_cast<std::uint16_t>(shift_rounding(std::bit_cast<std::uint32_t>(value), 16));
}

}  // namespace lanewise
