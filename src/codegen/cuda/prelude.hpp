#pragma once

#include <string_view>

// The text that kernels begin with. It includes no header, so NVRTC needs no toolkit.
namespace lanewise::codegen::cuda {

inline constexpr std::string_view kTypes = R"(#define INLINE static __device__ __forceinline__
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef double f64;
)";

inline constexpr std::string_view kPrelude = R"(struct alignas(8) complex64 { float real, imag; };
struct alignas(16) complex128 { double real, imag; };

struct Head {
  u64 elements, blocks, report;
  u16 errors[4];
  u32 rank, vectors;
  u64 columns, rows, last_columns;
};
struct Divisor { u64 size, multiplier, shift; };
struct Folding {
  u64 rows, length, chunks;
  Divisor tiles;
  u32 steps, steps_over_chunks, lane_shift, lane_bits, position_rank;
  i32 stage;
};
struct Table { u64 calls, ends, failed, report, count; };

template <class To, class From>
INLINE To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

INLINE i32 convert(float x, i32) { return __float2int_rz(x); }
INLINE i64 convert(float x, i64) { return __float2ll_rz(x); }
INLINE u64 convert(float x, u64) { return __float2ull_rz(x); }
INLINE i32 convert(double x, i32) { return __double2int_rz(x); }
INLINE i64 convert(double x, i64) { return __double2ll_rz(x); }
INLINE u64 convert(double x, u64) { return __double2ull_rz(x); }
// The hardware saturates, but makes 0 of a NaN for only the first of these.
template <class To, class From>
INLINE To saturate(From x) { return x != x ? 0 : convert(x, To()); }

#ifdef __CUDA_ARCH__
INLINE float from_float16(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
INLINE u16 to_float16(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
INLINE float estimate_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
INLINE float estimate_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif
INLINE float from_bfloat16(u16 bits) { return bit_cast<float>((u32)bits << 16); }
INLINE u16 to_bfloat16(float x) {
#if __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  const u32 bits = bit_cast<u32>(x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// A vector stays in whole words until its elements are used, so that nothing waits for its load.
template <int kBytes> struct alignas(kBytes) Words { u32 at[kBytes / 4]; };
template <> struct Words<2> { u16 at; };
template <> struct Words<1> { u8 at; };
template <class T, int kLanes> struct Lanes { T at[kLanes]; };
template <class T, int kLanes> using Vector = Words<sizeof(T) * kLanes>;

template <int kLanes, class T>
INLINE Vector<T, kLanes> load(const T* from) { return *(const Vector<T, kLanes>*)from; }
template <class T, int kBytes>
INLINE T lane(Words<kBytes> words, int index) {
  return bit_cast<Lanes<T, kBytes / sizeof(T)>>(words).at[index];
}
template <class T, int kLanes>
INLINE void store(T* to, Lanes<T, kLanes> lanes) {
  *(Vector<T, kLanes>*)to = bit_cast<Vector<T, kLanes>>(lanes);
}
template <class T>
INLINE T single(u64 address, const u64* value) {
  if (address != 0) return *(const T*)address;
  const u64 words[2] = {value[0], value[1]};
  T x;
  memcpy(&x, words, sizeof x);
  return x;
}
template <class T>
INLINE T* global(u64 address) {
#ifdef __CUDA_ARCH__
  return (T*)__cvta_global_to_generic(address);
#else
  return (T*)address;
#endif
}

INLINE u32 divide(u32 n, const Divisor& d) {
  return (__umulhi(n, (u32)d.multiplier) + n) >> (u32)d.shift;
}
INLINE u64 divide(u64 n, const Divisor& d) {
  return (__umul64hi(n, d.multiplier) + n) >> (u32)d.shift;
}

// Returns whether the faults are an error.
INLINE bool report(const Head& head, u64 address, u32 faults) {
  u32 first = ~0u;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    if ((faults >> i & 1) && head.errors[i] != 0 && head.errors[i] < first) first = head.errors[i];
  if (first == ~0u) return false;
  const u32 rank = first >> 8;
  if (address != 0 && *(volatile u32*)address << 8 * (3 - rank) == 0)
    ((volatile u8*)address)[rank] = (u8)first;
  return true;
}
)";

/// For kernels with tensor maps. A barrier serves one phase.
inline constexpr std::string_view kTensorMaps = R"(
struct alignas(64) TensorMap { u64 opaque[16]; };

#ifdef __CUDA_ARCH__
INLINE u32 in_shared(const void* place) { return (u32)__cvta_generic_to_shared(place); }
INLINE void expect_bytes(u64* barrier, u32 bytes) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" : : "r"(in_shared(barrier)) : "memory");
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               : : "r"(in_shared(barrier)), "r"(bytes) : "memory");
}
INLINE void copy_tile(void* tile, const TensorMap* map, u64* barrier, i32 a, i32 b, i32 c, i32 d,
                      i32 e) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.tile.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5, %6, %7}], [%2];"
      : : "r"(in_shared(tile)), "l"((u64)map), "r"(in_shared(barrier)), "r"(a), "r"(b), "r"(c),
          "r"(d), "r"(e) : "memory");
}
INLINE void await_tiles(u64* barrier) {
  for (u32 done = 0; done == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; "
        "selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(in_shared(barrier)) : "memory");
  }
}
#endif
)";

}  // namespace lanewise::codegen::cuda
