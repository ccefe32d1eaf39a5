#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#if defined(__x86_64__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

// The functions that make two normals of two uniform numbers, each within about 1 ULP on the range
// that it meets. They select by masks, since a comparison of floats keeps a loop from vectorising.
namespace lanewise::takeover::draws {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

template <class Real>
inline constexpr unsigned kFractionBits = std::numeric_limits<Real>::digits - 1;
/// Between this and twice this, a float's fraction counts in ones.
template <class Real>
inline constexpr Real kUnitFraction = static_cast<Real>(BitsOf<Real>{1} << kFractionBits<Real>);

/// For an integer that fits the fraction. Before AVX-512, no vector converts 64-bit integers.
template <class Real>
Real real_of(BitsOf<Real> small) {
  constexpr Real kUnit = kUnitFraction<Real>;
  return std::bit_cast<Real>(small | std::bit_cast<BitsOf<Real>>(kUnit)) - kUnit;
}

/// The sum of `coefficient(k) * x ** k` for `k` from `kFirst` up to `kEnd`, over `x ** kFirst`.
template <auto kCoefficient, int kFirst, int kEnd, class Real>
Real series(Real x) {
  constexpr auto kOwn = static_cast<Real>(kCoefficient(kFirst));
  if constexpr (kFirst + 1 == kEnd) {
    return kOwn;
  } else {
    return kOwn + x * series<kCoefficient, kFirst + 1, kEnd>(x);
  }
}

constexpr double inverse_factorial(int n) {
  double factorial = 1;
  for (int i = 2; i <= n; ++i) factorial *= i;
  return (n / 2 % 2 == 0 ? 1 : -1) / factorial;
}
constexpr double sine_term(int k) {
  return inverse_factorial(2 * k + 1);
}
constexpr double cosine_term(int k) {
  return inverse_factorial(2 * k);
}
constexpr double logarithm_term(int k) {
  return 2.0 / (2 * k + 1);
}

/// For a normal number up to 1. With `x = (1 + f) / 2 ** n`, it takes `2 atanh(f / (2 + f))`.
template <class Real>
Real minus_log(Real x) {
  using Bits = BitsOf<Real>;
  constexpr auto kTop = std::bit_cast<Bits>(std::numbers::sqrt2_v<Real>);
  const Bits n = (kTop - std::bit_cast<Bits>(x)) >> kFractionBits<Real>;
  const Real f = std::bit_cast<Real>(std::bit_cast<Bits>(x) + (n << kFractionBits<Real>)) - 1;
  const Real s = f / (2 + f);
  const Real rest = s * s * series < logarithm_term, 1, sizeof(Real) == 4 ? 5 : 11 > (s * s);
  return real_of<Real>(n) * std::numbers::ln2_v<Real> - (f - s * (f - rest));
}

/// `count` is a multiple of 4. `std::sqrt` may set `errno`, and so is not vectorised.
template <class Real>
void take_roots(Real* values, std::size_t count) {
  for (Real* at = values; at != values + count; at += 16 / sizeof(Real)) {
    // NOLINTBEGIN(portability-simd-intrinsics)
#if defined(__x86_64__)
    if constexpr (sizeof(Real) == 4) _mm_storeu_ps(at, _mm_sqrt_ps(_mm_loadu_ps(at)));
    if constexpr (sizeof(Real) == 8) _mm_storeu_pd(at, _mm_sqrt_pd(_mm_loadu_pd(at)));
#else
    if constexpr (sizeof(Real) == 4) vst1q_f32(at, vsqrtq_f32(vld1q_f32(at)));
    if constexpr (sizeof(Real) == 8) vst1q_f64(at, vsqrtq_f64(vld1q_f64(at)));
#endif
    // NOLINTEND(portability-simd-intrinsics)
  }
}

template <class Real>
struct Turn {
  Real cosine;
  Real sine;
};

/// For an angle in [0, 2 pi].
template <class Real>
Turn<Real> turn_of(Real angle) {
  using Bits = BitsOf<Real>;
  // Half of pi in three parts, of which the first two have exact products with up to 4.
  constexpr auto kParts = sizeof(Real) == 4
                              ? std::array{0x1.921fbp0, 0x1.5110bp-22, 0x1.184698p-44}
                              : std::array{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  const Real shifted = angle * (2 * std::numbers::inv_pi_v<Real>)+kUnitFraction<Real>;
  const Real quarters = shifted - kUnitFraction<Real>;
  const Real x = angle - quarters * static_cast<Real>(kParts[0]) -
                 quarters * static_cast<Real>(kParts[1]) - quarters * static_cast<Real>(kParts[2]);
  const Real square = x * x;
  constexpr int kTerms = sizeof(Real) == 4 ? 5 : 9;
  const auto sine = std::bit_cast<Bits>(x + x * square * series<sine_term, 1, kTerms>(square));
  const auto cosine = std::bit_cast<Bits>(1 + square * series<cosine_term, 1, kTerms + 1>(square));

  constexpr unsigned kToSign = 8 * sizeof(Real) - 2;
  const auto quarter = std::bit_cast<Bits>(shifted);
  const Bits swap = (sine ^ cosine) & -(quarter & 1U);
  return {std::bit_cast<Real>(cosine ^ swap ^ ((quarter + 1) & 2U) << kToSign),
          std::bit_cast<Real>(sine ^ swap ^ (quarter & 2U) << kToSign)};
}

}  // namespace lanewise::takeover::draws
