// A model of the part of Ascend C that Lanewise emits, written from the vendor's manual. MODEL_ARCH
// is 2201 or 3510. It declares only what the oldest CANN for that chip has: 8.5 or 9.0.
#pragma once

#include <stdint.h>

#include "core.hpp"

#define __aicore__
#define __global__ __attribute__((visibility("default")))
#define __vector__
#define __gm__
#define GM_ADDR unsigned char*

extern "C" {
__global__ ascend_model::Core& (*model_core)() = nullptr;
__global__ int model_architecture = MODEL_ARCH;
}

struct half {
  uint16_t bits;
};
struct bfloat16_t {
  uint16_t bits;
};
inline constexpr auto PIPE_V = ascend_model::Pipe::Vector;
inline constexpr auto PIPE_ALL = ascend_model::Pipe::All;

// The compiler's own, for the control register.
inline int64_t get_ctrl() {
  return model_core().control;
}
inline void set_ctrl(uint64_t value) {
  model_core().control = (int64_t)value;
}
inline uint64_t sbitset1(uint64_t value, int64_t bit) {
  return value | 1ULL << bit;
}

namespace AscendC {
namespace model = ascend_model;

template <class T>
inline constexpr model::Type kType = model::Type::Other;
#define MODEL_TYPE(T, name) \
  template <>               \
  inline constexpr model::Type kType<T> = model::Type::name;
MODEL_TYPE(uint8_t, U8)
MODEL_TYPE(int8_t, I8)
MODEL_TYPE(uint16_t, U16)
MODEL_TYPE(int16_t, I16)
MODEL_TYPE(uint32_t, U32)
MODEL_TYPE(int32_t, I32)
MODEL_TYPE(half, Half)
MODEL_TYPE(bfloat16_t, BFloat16)
MODEL_TYPE(float, Float)

enum class TPosition { VECCALC };
enum class CacheLine { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst { CACHELINE_OUT };
enum class SELMODE { VSEL_TENSOR_TENSOR_MODE };
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_TRUNC };
enum class CMPMODE { EQ, LT, LE };
/// The two pipes, as digits.
enum class HardEvent {
  S_V = 1,
  S_MTE3 = 3,
  V_S = 10,
  V_MTE2 = 12,
  V_MTE3 = 13,
  MTE2_V = 21,
  MTE2_MTE3 = 23,
  MTE3_S = 30,
  MTE3_V = 31
};

template <class T>
struct LocalTensor {
  LocalTensor(TPosition, uint32_t address, uint32_t) : place(address) {}
  T GetValue(uint32_t i) const {
    return *(T*)model_core().local(place + i * sizeof(T), sizeof(T), false);
  }
  void SetValue(uint32_t i, T x) const {
    *(T*)model_core().local(place + i * sizeof(T), sizeof(T), true) = x;
  }
  uint32_t place;
};

template <class T>
struct GlobalTensor {
  void SetGlobalBuffer(T* start) { data = start; }
  T GetValue(uint64_t i) const { return *(T*)model_core().global(data + i, sizeof(T), false); }
  void SetValue(uint64_t i, T x) { *(T*)model_core().global(data + i, sizeof(T), true) = x; }
  T* data = nullptr;
};

inline int64_t GetBlockIdx() {
  return model_core().block;
}
inline int64_t GetBlockNum() {
  return model_core().blocks;
}
inline int64_t GetSystemCycle() {
  return model_core().cycle();
}
inline void InitSocState() {
  model_core().is_started = true;
}
inline int64_t ScalarCountLeadingZero(uint64_t x) {
  return __builtin_clzll(x);
}
template <int kBit>
int64_t ScalarGetCountOfValue(uint64_t x) {
  return __builtin_popcountll(kBit == 1 ? x : ~x);
}

template <HardEvent kEvent>
void SetFlag(int32_t id) {
  model_core().set_flag(model::Pipe(int(kEvent) / 10), model::Pipe(int(kEvent) % 10), id);
}
template <HardEvent kEvent>
void WaitFlag(int32_t id) {
  model_core().wait_flag(model::Pipe(int(kEvent) / 10), model::Pipe(int(kEvent) % 10), id);
}
template <model::Pipe kPipe>
void PipeBarrier() {
  model_core().barrier(kPipe);
}
template <class T, CacheLine kLines, DcciDst>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& at) {
  model_core().sync(kLines == CacheLine::SINGLE_CACHE_LINE ? at.data : nullptr);
}

struct DataCopyExtParams {
  uint16_t blockCount;
  uint32_t blockLen;
#if MODEL_ARCH == 3510
  int64_t srcStride, dstStride;
#else
  uint32_t srcStride, dstStride;
#endif
  uint32_t reserved;
};
template <class T>
struct DataCopyPadExtParams {
  bool isPad;
  uint8_t left, right;
  T value;
};
inline void DataCopyPad(const LocalTensor<uint8_t>& to, const GlobalTensor<uint8_t>& from,
                        const DataCopyExtParams& p, const DataCopyPadExtParams<uint8_t>&) {
  model_core().copy(
      {true, to.place, from.data, p.blockCount, p.blockLen, p.srcStride, p.dstStride});
}
inline void DataCopyPad(const GlobalTensor<uint8_t>& to, const LocalTensor<uint8_t>& from,
                        const DataCopyExtParams& p) {
  model_core().copy(
      {false, from.place, to.data, p.blockCount, p.blockLen, p.dstStride, p.srcStride});
}

template <class T>
uint32_t bits_of(T x) {
  uint32_t bits = 0;
  __builtin_memcpy(&bits, &x, sizeof x < 4 ? sizeof x : 4);
  return bits;
}
template <class T>
void compute(model::Op op, int32_t n, const LocalTensor<T>& d, uint32_t a,
             uint32_t b = model::kNoPlace, uint32_t scalar = 0, uint32_t control = model::kNoPlace,
             bool is_exact = false) {
  model_core().compute({op, kType<T>, kType<T>, n, d.place, a, b, scalar, control, {}, is_exact});
}

#define TENSOR const LocalTensor<T>&
#define MODEL_UNARY(name)                    \
  template <class T>                         \
  void name(TENSOR d, TENSOR a, int32_t n) { \
    compute(model::Op::name, n, d, a.place); \
  }
#define MODEL_BINARY(name, op)                         \
  template <class T>                                   \
  void name(TENSOR d, TENSOR a, TENSOR b, int32_t n) { \
    compute(model::Op::op, n, d, a.place, b.place);    \
  }
#define MODEL_WITH_SCALAR(name, op)                                     \
  template <class T>                                                    \
  void name(TENSOR d, TENSOR a, T k, int32_t n) {                       \
    compute(model::Op::op, n, d, a.place, model::kNoPlace, bits_of(k)); \
  }
MODEL_UNARY(Abs)
MODEL_UNARY(Sqrt)
MODEL_UNARY(Not)
MODEL_BINARY(Add, Add)
MODEL_BINARY(Sub, Sub)
MODEL_BINARY(Mul, Mul)
MODEL_BINARY(Div, Div)
MODEL_BINARY(Min, Min)
MODEL_BINARY(Max, Max)
MODEL_BINARY(And, And)
MODEL_BINARY(Or, Or)
MODEL_BINARY(MulAddDst, MulAdd)
MODEL_WITH_SCALAR(Adds, Add)
MODEL_WITH_SCALAR(Muls, Mul)
MODEL_WITH_SCALAR(Mins, Min)
MODEL_WITH_SCALAR(ShiftLeft, ShiftLeft)
MODEL_WITH_SCALAR(ShiftRight, ShiftRight)

#if MODEL_ARCH == 3510
enum class DivAlgo { PRECISION_0ULP_FTZ_FALSE };
enum class SqrtAlgo { PRECISION_0ULP_FTZ_FALSE };
struct DivConfig {
  DivAlgo algo;
};
struct SqrtConfig {
  SqrtAlgo algo;
};
template <class T, const DivConfig&>
void Div(TENSOR d, TENSOR a, TENSOR b, int32_t n) {
  compute(model::Op::Div, n, d, a.place, b.place, 0, model::kNoPlace, true);
}
template <class T, const SqrtConfig&>
void Sqrt(TENSOR d, TENSOR a, int32_t n) {
  compute(model::Op::Sqrt, n, d, a.place, model::kNoPlace, 0, model::kNoPlace, true);
}
#endif

template <class T>
void Duplicate(TENSOR d, T k, int32_t n) {
  compute(model::Op::Duplicate, n, d, model::kNoPlace, model::kNoPlace, bits_of(k));
}
template <class T>
void CreateVecIndex(TENSOR d, T first, uint32_t n) {
  compute(model::Op::Iota, n, d, model::kNoPlace, model::kNoPlace, bits_of(first));
}
template <class T>
void Select(TENSOR d, const LocalTensor<uint8_t>& mask, TENSOR a, TENSOR b, SELMODE, uint32_t n) {
  compute(model::Op::Select, n, d, a.place, b.place, 0, mask.place);
}
template <class T>
void Gather(TENSOR d, TENSOR a, const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t n) {
  compute(model::Op::Gather, n, d, a.place, model::kNoPlace, base, offsets.place);
}
struct BrcbRepeatParams {
  uint16_t dstBlkStride, dstRepStride;
};
template <class T>
void Brcb(TENSOR d, TENSOR a, uint8_t repeats, const BrcbRepeatParams& p) {
  compute(model::Op::Spread, p.dstBlkStride == 1 && p.dstRepStride == 8 ? 8 * repeats : 0, d,
          a.place);
}
template <class T>
void Compare(const LocalTensor<uint8_t>& d, TENSOR a, TENSOR b, CMPMODE mode, uint32_t n) {
  model_core().compute({model::Op(int(model::Op::Equal) + int(mode)), model::Type::U8, kType<T>, n,
                        d.place, a.place, b.place});
}
template <class To, class T>
void Cast(const LocalTensor<To>& d, TENSOR a, RoundMode mode, uint32_t n) {
  model_core().compute({model::Op::Cast, kType<To>, kType<T>, n, d.place, a.place, model::kNoPlace,
                        0, model::kNoPlace, model::Rounding(mode)});
}
#undef TENSOR

}  // namespace AscendC

// No core has it.
#pragma GCC poison double
