#pragma once

#include <cstdint>

namespace lanewise {

// Conversions between float32 and the bits of the half-precision types. Narrowing rounds to the
// nearest value, ties to even, and keeps a NaN a NaN.

float float16_to_float(std::uint16_t bits);
std::uint16_t float_to_float16(float value);
float bfloat16_to_float(std::uint16_t bits);
std::uint16_t float_to_bfloat16(float value);

}  // namespace lanewise
