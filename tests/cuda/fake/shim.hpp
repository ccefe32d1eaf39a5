#pragma once

// CUDA's built-in names, for a kernel's text as the host's compiler sees it.

#include "hooks.hpp"

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, and each finds what the last one left.
#define __shared__ static

extern "C" {
const fake::Hooks* hooks;
int usleep(unsigned);
}
#define threadIdx (hooks->thread)
#define blockIdx (hooks->block)
#define blockDim (hooks->threads)
#define gridDim (hooks->blocks)
#define __syncthreads() hooks->barrier(0)
#define __syncthreads_or(value) hooks->barrier(value)

template <class T>
static T __shfl_xor_sync(unsigned members, T value, int flipped) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "CUDA has no such shuffle");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = hooks->shuffle(members, bits, flipped);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

#define __nanosleep(nanoseconds) usleep((nanoseconds) / 1000)

#define memcpy __builtin_memcpy
#define fabsf __builtin_fabsf
#define fabs __builtin_fabs
#define floorf __builtin_floorf
#define floor __builtin_floor
#define ceilf __builtin_ceilf
#define ceil __builtin_ceil
#define truncf __builtin_truncf
#define trunc __builtin_trunc
#define rintf __builtin_rintf
#define rint __builtin_rint
#define __fsqrt_rn __builtin_sqrtf
#define __dsqrt_rn __builtin_sqrt
#define __fmaf_rn __builtin_fmaf
#define __fma_rn __builtin_fma
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll

static int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
static int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}
static unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<__uint128_t>(a) * b >> 64;
}

/// As PTX's `cvt`, which makes a NaN the top bit alone if either side has 64 bits.
template <class To, class From>
static To toward_zero(From x) {
  constexpr To kTop = static_cast<To>(1ULL << (8 * sizeof(To) - 1));
  constexpr To kLeast = kTop < 0 ? kTop : 0;
  if (x != x) return sizeof(To) == 8 || sizeof(From) == 8 ? kTop : 0;
  if (x <= static_cast<From>(kLeast)) return kLeast;
  return x >= static_cast<From>(~kLeast) ? ~kLeast : static_cast<To>(x);
}
#define __float2int_rz toward_zero<int, float>
#define __float2ll_rz toward_zero<long long, float>
#define __float2ull_rz toward_zero<unsigned long long, float>
#define __double2int_rz toward_zero<int, double>
#define __double2ll_rz toward_zero<long long, double>
#define __double2ull_rz toward_zero<unsigned long long, double>

static float one_nan(float x) {
  return x != x ? __builtin_bit_cast(float, 0x7fffffff) : x;
}

static float flushed(float x) {
  return __builtin_fabsf(x) < 0x1p-126F ? __builtin_copysignf(0, x) : x;
}

/// Off by up to 3 to 6 ULP, in a way that depends on `x`: worse than the 2 that PTX allows.
static float estimate(float exact, float x) {
  if (!__builtin_isnormal(exact)) return flushed(exact);
  const unsigned draw = __builtin_bit_cast(unsigned, x) * 2654435761U >> 16;
  return flushed(exact * (1 + static_cast<double>(static_cast<int>(draw % 7) - 3) * 0x1p-23));
}

// The prelude has the rest in PTX.

static float estimate_exp2(float x) {
  return estimate(__builtin_exp2f(flushed(x)), x);
}
static float estimate_reciprocal(float x) {
  return estimate(1 / flushed(x), x);
}
static float from_float16(unsigned short bits) {
  return one_nan(__builtin_bit_cast(_Float16, bits));
}
static unsigned short to_float16(float x) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(one_nan(x)));
}
static void expect_bytes(const void* barrier, unsigned bytes) {
  hooks->expect_bytes(barrier, bytes);
}
template <class... Coordinates>
static void copy_tile(void* tile, const void* map, const void* barrier, Coordinates... corner) {
  const int all[5] = {static_cast<int>(corner)...};
  hooks->copy_tile(tile, map, barrier, all);
}
static void await_tiles(const void* barrier) {
  hooks->await_tiles(barrier);
}

template <auto kKernel, class A>
static constexpr fake::Entry entry_of(void (*)(A)) {
  return {[](void* const* given) { kKernel(*static_cast<A*>(given[0])); }, 1, {sizeof(A)}};
}
template <auto kKernel, class A, class B>
static constexpr fake::Entry entry_of(void (*)(A, B)) {
  const auto run = [](void* const* given) {
    kKernel(*static_cast<A*>(given[0]), *static_cast<B*>(given[1]));
  };
  return {run, 2, {sizeof(A), sizeof(B)}};
}
