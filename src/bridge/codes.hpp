#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "lanewise/dtype.hpp"

namespace lanewise::bridge {

/// One byte that says all of an argument that can select a formula, or make PyTorch raise.
using Code = std::uint8_t;
inline constexpr Code kNone = 0;
inline constexpr Code kTensor = 1;
/// Of a reduction's `dim` that names some dimension.
inline constexpr Code kDimensions = 1;
inline constexpr Code kUnknown = 255;

/// A number's sign, and its place among the small constants that kernels treat apart and the limits
/// of the dtypes.
inline Code code_of(double real, double imaginary = 0) {
  using std::numeric_limits;
  static constexpr std::array<double, 22> kMarks{0,
                                                 0.5,
                                                 1,
                                                 2,
                                                 3,
                                                 127,
                                                 128,
                                                 255,
                                                 448,
                                                 32767,
                                                 32768,
                                                 57344,
                                                 65504,
                                                 65535,
                                                 0x1p31 - 1,
                                                 0x1p31,
                                                 0x1p32 - 1,
                                                 0x1p63,
                                                 0x1p64,
                                                 0x1.fep127,
                                                 numeric_limits<float>::max(),
                                                 numeric_limits<double>::max()};
  const auto finite = [](double part) { return std::isfinite(part) ? std::abs(part) : 0; };
  const double size = imaginary == 0 ? std::abs(real) : std::max(finite(real), finite(imaginary));
  if (std::isnan(size)) return 2;
  std::size_t below = 0;
  while (below < kMarks.size() && kMarks[below] < size) ++below;
  const bool on_mark = below < kMarks.size() && kMarks[below] == size;
  return static_cast<Code>(4 + 4 * below + (on_mark ? 2 : 0) + (real < 0 ? 1 : 0) +
                           (imaginary != 0 ? 128 : 0));
}

/// For a string, a dtype or another value of an enumeration, by its name.
constexpr Code code_of(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"none", "tanh", "trunc", "floor", "preserve", "contiguous", "strided", "its device"});
  const auto* found = std::find(kWords.begin(), kWords.end(), word);
  if (found != kWords.end()) return static_cast<Code>(1 + (found - kWords.begin()));
  for (std::size_t i = 0; i < detail::kDTypes.size(); ++i) {
    if (name(static_cast<DType>(i)) == word) return static_cast<Code>(1 + kWords.size() + i);
  }
  return kUnknown;
}

}  // namespace lanewise::bridge
