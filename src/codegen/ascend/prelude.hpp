#pragma once

#include <string_view>

// The text that kernels begin with, after the chip's constants. A place in the Unified Buffer is
// its offset in bytes, and one in global memory is its address.
namespace lanewise::codegen::ascend {

inline constexpr std::string_view kOpening = R"(#include "kernel_operator.h"
#ifdef __clang__
#pragma clang fp contract(off)
#endif
#define INLINE __aicore__ inline
namespace lanewise {
using namespace AscendC;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
)";

inline constexpr std::string_view kMemory = R"(
template <class To, class From>
INLINE To bit_cast(From from) {
  union { From given; To wanted; } both = {from};
  return both.wanted;
}
INLINE u64 least(u64 a, u64 b) { return a < b ? a : b; }

template <class T>
INLINE LocalTensor<T> at(u32 place) {
  return LocalTensor<T>(TPosition::VECCALC, place, (kBufferBytes - place) / sizeof(T));
}
template <class T>
INLINE GlobalTensor<T> far(u64 address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer((__gm__ T*)address);
  return tensor;
}
// These two go through the core's data cache, which nothing keeps coherent.
template <class T>
INLINE T peek(u64 address) { return far<T>(address).GetValue(0); }
INLINE u64 word(u64 list, u64 place) { return peek<u64>(list + 8 * place); }
// The call covers only from its address to the end of the line.
INLINE void sync_line(u64 address) {
  DataCacheCleanAndInvalid<u8, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(far<u8>(address & ~(u64)63));
}
INLINE void sync_cache(u64 address) {
  DataCacheCleanAndInvalid<u8, CacheLine::ENTIRE_DATA_CACHE, DcciDst::CACHELINE_OUT>(far<u8>(address));
}
template <class T>
INLINE T fresh(u64 address) {
  sync_line(address);
  return peek<T>(address);
}

template <HardEvent kEvent>
INLINE void pass(i32 id = 0) {
  SetFlag<kEvent>(id);
  WaitFlag<kEvent>(id);
}

// `count` runs of `bytes`, which are `pitch` apart on the core and `stride` apart in global memory.
template <bool kIsLoad, bool kIsBlock>
INLINE void copy(u32 place, u32 pitch, u64 address, i64 stride, u32 count, u32 bytes) {
  const i64 gap = stride - bytes;
  const bool fits = gap <= kMostGap && (kIsLoad && kOverlappingLoads ? stride : gap) >= 0;
  const u32 most = kIsBlock || fits ? 4095 : 1;
  for (u32 done = 0; done < count; done += most) {
    const u16 runs = (u16)least(most, count - done);
    const Gap outer = runs > 1 ? (Gap)gap : 0;
    const Gap inner = runs > 1 ? (pitch - bytes) / 32 : 0;
    const LocalTensor<u8> near = at<u8>(place + done * pitch);
    const GlobalTensor<u8> there = far<u8>(address + done * stride);
    if constexpr (kIsLoad) {
      DataCopyPad(near, there, DataCopyExtParams{runs, bytes, outer, inner, 0},
                  DataCopyPadExtParams<u8>{false, 0, 0, 0});
    } else {
      DataCopyPad(there, near, DataCopyExtParams{runs, bytes, inner, outer, 0});
    }
  }
}

// By a copy, since the cache would write back the neighbours of the word too.
INLINE void report(u64 address, u32 status) {
  if (address == 0 || status == 0 || fresh<u32>(address) != 0) return;
  at<u32>(0).SetValue(0, status);
  pass<HardEvent::S_MTE3>();
  copy<false, true>(0, 0, address, 0, 1, 4);
  pass<HardEvent::MTE3_S>();
}

INLINE void start() {
  InitSocState();
  // A cast to a narrow float overflows to infinity. A2 and A3 have no SetCtrlSpr before CANN 9.1.
  set_ctrl(sbitset1(get_ctrl(), 48));
}
// A kernel that places its own tensors must end so.
INLINE void finish() { PipeBarrier<PIPE_ALL>(); }
)";

/// Each is one vector call or a few, on `n` lanes. No result shares its place with an argument.
inline constexpr std::string_view kVectorCalls = R"(
#define V(...) do { __VA_ARGS__; PipeBarrier<PIPE_V>(); } while (false)
#define BINARY(name, Call) template <class T> \
  INLINE void name(u32 d, u32 a, u32 b, i32 n) { V(Call(at<T>(d), at<T>(a), at<T>(b), n)); }
#define WITH_SCALAR(name, Call) template <class T> \
  INLINE void name(u32 d, u32 a, u32 k, i32 n) { V(Call(at<T>(d), at<T>(a), bit_cast<T>(k), n)); }
BINARY(v_add, Add)
BINARY(v_sub, Sub)
BINARY(v_mul, Mul)
BINARY(v_div, EXACT_DIV)
BINARY(v_min, Min)
BINARY(v_max, Max)
WITH_SCALAR(v_adds, Adds)
WITH_SCALAR(v_muls, Muls)
WITH_SCALAR(v_mins, Mins)
WITH_SCALAR(v_shr, ShiftRight)
// Always as unsigned, since the manual says that a signed shift keeps the sign bit.
INLINE void v_shl(u32 d, u32 a, u32 k, i32 n) { V(ShiftLeft(at<u32>(d), at<u32>(a), k, n)); }
INLINE void v_abs(u32 d, u32 a, i32 n) { V(Abs(at<float>(d), at<float>(a), n)); }
INLINE void v_sqrt(u32 d, u32 a, i32 n) { V(EXACT_SQRT(at<float>(d), at<float>(a), n)); }

// For lanes of kBits each.
template <int kBits>
INLINE void v_and(u32 d, u32 a, u32 b, i32 n) { V(And(at<u16>(d), at<u16>(a), at<u16>(b), n * kBits / 16)); }
template <int kBits>
INLINE void v_or(u32 d, u32 a, u32 b, i32 n) { V(Or(at<u16>(d), at<u16>(a), at<u16>(b), n * kBits / 16)); }
template <int kBits>
INLINE void v_not(u32 d, u32 a, i32 n) { V(Not(at<u16>(d), at<u16>(a), n * kBits / 16)); }
template <int kBits>
INLINE void v_copy(u32 d, u32 a, i32 n) { v_or<kBits>(d, a, a, n); }
template <int kBits>
INLINE void v_fill(u32 d, u32 k, i32 n) { V(Duplicate(at<u32>(d), k, n * kBits / 32)); }

INLINE void v_fma(u32 d, u32 a, u32 b, u32 c, i32 n) {
  v_copy<32>(d, c, n);
  V(MulAddDst(at<float>(d), at<float>(a), at<float>(b), n));
}
template <class T, CMPMODE kMode>
INLINE void v_compare(u32 d, u32 a, u32 b, i32 n) { V(Compare(at<u8>(d), at<T>(a), at<T>(b), kMode, n)); }
INLINE void v_select(u32 d, u32 mask, u32 a, u32 b, i32 n) {
  V(Select(at<float>(d), at<u8>(mask), at<float>(a), at<float>(b), SELMODE::VSEL_TENSOR_TENSOR_MODE, n));
}
template <class To, class From, RoundMode kMode>
INLINE void v_cast(u32 d, u32 a, i32 n) { V(Cast(at<To>(d), at<From>(a), kMode, n)); }
template <class T>
INLINE void v_gather(u32 d, u32 a, u32 table, u32 base, i32 n) {
  V(Gather(at<T>(d), at<T>(a), at<u32>(table), base, n));
}
// A block of 32 bytes for each lane.
template <class T>
INLINE void v_spread(u32 d, u32 a, i32 n) {
  for (i32 done = 0; done < n; done += 256)
    V(Brcb(at<T>(d + 32 * done), at<T>(a + sizeof(T) * done), 32, BrcbRepeatParams{1, 8}));
}
)";

/// For what has no vector call. The first 128 bytes of the buffer are kept for it.
inline constexpr std::string_view kScalarCalls = R"(
template <class T>
INLINE T get(u32 low, u32 high, u32 lane) {
  const u32 bits = at<u32>(low).GetValue(lane);
  if constexpr (sizeof(T) == 8) return bit_cast<T>((u64)at<u32>(high).GetValue(lane) << 32 | bits);
  else if constexpr (sizeof(T) == 4) return bit_cast<T>(bits);
  else return (T)bits;
}
template <class T>
INLINE void put(u32 low, u32 high, u32 lane, T value) {
  if constexpr (sizeof(T) == 8) {
    at<u32>(low).SetValue(lane, (u32)bit_cast<u64>(value));
    at<u32>(high).SetValue(lane, (u32)(bit_cast<u64>(value) >> 32));
  } else if constexpr (sizeof(T) == 4) {
    at<u32>(low).SetValue(lane, bit_cast<u32>(value));
  } else {
    at<u32>(low).SetValue(lane, (u32)value);
  }
}

// The scalar unit lacks these, so they borrow a lane.
INLINE void lend(float a, float b = 0, float c = 0) {
  put(32, 0, 0, a);
  put(64, 0, 0, b);
  put(96, 0, 0, c);
  pass<HardEvent::S_V>();
}
INLINE float lent() {
  pass<HardEvent::V_S>();
  return get<float>(0, 0, 0);
}
INLINE float s_fma(float a, float b, float c) {
  lend(a, b, c);
  v_fma(0, 32, 64, 96, 1);
  return lent();
}
// The vector unit's root may be 1 ULP off, so it is held to Tuckerman's test.
INLINE float s_sqrt(float given) {
  const float scale = given > 0x1p100f ? 0x1p-32f : given < 0x1p-64f ? 0x1p32f : 1.0f;
  const float x = given * scale * scale;
  lend(x);
  v_sqrt(0, 32, 1);
  const float root = lent();
  const float below = bit_cast<float>(bit_cast<u32>(root) - 1);
  const float above = bit_cast<float>(bit_cast<u32>(root) + 1);
  return (s_fma(root, below, -x) >= 0 ? below : s_fma(root, above, -x) < 0 ? above : root) / scale;
}
template <RoundMode kMode>
INLINE float s_round(float x) {
  lend(x);
  v_cast<float, float, kMode>(0, 32, 1);
  return bit_cast<float>(bit_cast<u32>(lent()) | (bit_cast<u32>(x) & 0x80000000u));
}
INLINE float s_abs(float x) { return bit_cast<float>(bit_cast<u32>(x) & 0x7fffffffu); }

// Nor does it convert between floats and unsigned integers.
INLINE float from_unsigned(u64 x) {
  return (i64)x >= 0 ? (float)(i64)x : (float)(i64)(x >> 1 | (x & 1)) * 2;
}
template <class To>
INLINE To saturate(float x) {
  if (x != x) return 0;
  if constexpr ((To)-1 > 0) {
    if (x >= 0x1p64f) return ~(To)0;
    return x >= 0x1p63f ? (To)(i64)(x * 0.5f) << 1 : x > 0 ? (To)(i64)x : 0;
  } else {
    const To most = (To)(~(u64)0 >> (65 - 8 * sizeof(To)));
    return x >= (float)most ? most : x <= -(float)most ? -most - 1 : (To)(i64)x;
  }
}
INLINE u32 high32(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
INLINE u64 high64(u64 a, u64 b) {
  const u64 first = (a >> 32) * (u32)b + high32((u32)a, (u32)b);
  const u64 second = (b >> 32) * (u32)a + (u32)first;
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}
INLINE i64 zeros64(u64 x) { return x == 0 ? 64 : ScalarCountLeadingZero(x); }
INLINE i64 zeros32(u32 x) { return zeros64(x) - 32; }
INLINE i64 ones(u64 x) { return ScalarGetCountOfValue<1>(x); }
)";

inline constexpr std::string_view kWalk = R"(
struct Head {
  u64 tiles, columns, rows, width, height, pitch, lanes, outer_rank, uniforms;
};
INLINE Head read_head(u64 plan) {
  return {word(plan, 1), word(plan, 2), word(plan, 3), word(plan, 4), word(plan, 5),
          word(plan, 6), word(plan, 7), word(plan, 8), word(plan, 9)};
}
INLINE u32 status_of(u64 plan, u32 faults) {
  return (u32)((faults & 2) ? word(plan, 11) : (faults & 1) ? word(plan, 10) : 0);
}

struct Operand {
  u64 address;
  i64 column_stride, row_stride;
  u32 column_step, row_step;
};
INLINE Operand read_operand(u64 plan, u64 given, u32 k, bool is_index) {
  const u64 own = plan + 8 * (12 + 7 * k);
  const u64 place = given + 8 * word(own, 0);
  const u64 start = is_index ? 0 : word(own, 1) != 0 ? place : peek<u64>(place);
  return {start + word(own, 2), (i64)word(own, 3), (i64)word(own, 4), (u32)word(own, 5), (u32)word(own, 6)};
}

struct Tile { u32 width, height, pitch; };
template <int kOperands>
INLINE Tile find_tile(u64 plan, const Head& head, const Operand* operands, u64 tile, u64* starts) {
  const u64 across = (head.columns + head.width - 1) / head.width;
  const u64 down = (head.rows + head.height - 1) / head.height;
  const u64 column = tile % across * head.width;
  const u64 row = tile / across % down * head.height;
  for (int k = 0; k < kOperands; ++k)
    starts[k] = operands[k].address + column * operands[k].column_stride + row * operands[k].row_stride;
  u64 rest = tile / across / down;
  for (u64 dim = 0; dim < head.outer_rank; ++dim) {
    const u64 own = plan + 8 * (12 + 7 * kOperands + (1 + kOperands) * dim);
    const u64 size = word(own, 0);
    for (int k = 0; k < kOperands; ++k) starts[k] += rest % size * word(own, 1 + k);
    rest /= size;
  }
  return {(u32)least(head.width, head.columns - column), (u32)least(head.height, head.rows - row),
          (u32)head.pitch};
}

#define EACH_LANE(lane) \
  for (u32 row = 0; row < tile.height; ++row) \
    for (u32 column = 0, lane = row * tile.pitch; column < tile.width; ++column, ++lane)
// A pitch is whole words of a mask, and most of those are 0.
INLINE u32 next_set(const Tile& tile, u32 mask, u32 lane) {
  while (lane < tile.height * tile.pitch) {
    const u32 bits = at<u32>(mask).GetValue(lane / 32) >> lane % 32;
    if ((bits & 1) != 0 && lane % tile.pitch < tile.width) return lane;
    lane += bits == 0 ? 32 - lane % 32 : 1;
  }
  return ~0u;
}
#define EACH_SET(lane, mask) \
  for (u32 lane = next_set(tile, mask, 0); lane != ~0u; lane = next_set(tile, mask, lane + 1))

// Lane i gets i * step. On A2 and A3, CreateVecIndex needs a TPipe, which these kernels cannot have.
INLINE void make_ramp(u32 table, u32 step, u32 n) {
  pass<HardEvent::V_S>();
  for (u32 lane = 0; lane < 8; ++lane) at<u32>(table).SetValue(lane, lane * step);
  pass<HardEvent::S_V>();
  for (u32 done = 8; done < n; done *= 2) v_adds<i32>(table + 4 * done, table, done * step, least(done, n - done));
}
// Where each lane finds its element, of `bytes`, among `lanes` that have arrived.
INLINE void make_table(u32 table, const Head& head, const Operand& x, u32 bytes) {
  v_fill<32>(table, 0, head.lanes);
  make_ramp(table, x.column_step * bytes, head.pitch);
  for (u32 done = 1; done < head.height; done *= 2) {
    v_adds<i32>(table + 4 * done * head.pitch, table, done * x.row_step * bytes,
                least(done, head.height - done) * head.pitch);
  }
  v_mins<i32>(table, table, (head.lanes - 1) * bytes, head.lanes);
}
// Takes the words of two planes by turns. The second is `apart` bytes after the first.
INLINE void make_weave(u32 table, u32 planes, u32 apart, i32 n) {
  make_ramp(table, 1, 2 * n);
  v_shr<i32>(planes, table, 1, 2 * n);
  v_muls<i32>(planes, planes, 4 - 2 * apart, 2 * n);
  v_muls<i32>(table, table, apart, 2 * n);
  v_add<i32>(table, table, planes, 2 * n);
}

template <bool kIsLoad, bool kIsBlock>
INLINE void copy_rows(u32 place, const Tile& tile, const Operand& x, u64 start, u32 bytes) {
  copy<kIsLoad, kIsBlock>(place, tile.pitch * bytes, start, x.row_stride, tile.height, tile.width * bytes);
}
// What is broadcast crosses once.
template <bool kIsBlock>
INLINE void load_runs(u32 place, const Tile& tile, const Operand& x, u64 start, u32 bytes) {
  const u32 width = x.column_step != 0 ? tile.width : 1;
  if (x.row_step == 0) return copy<true, kIsBlock>(place, 0, start, 0, 1, width * bytes);
  copy<true, kIsBlock>(place, x.column_step * bytes, start, x.column_stride, width, tile.height * bytes);
}
template <bool kIsLoad>
INLINE void copy_elements(u32 place, const Tile& tile, const Operand& x, u64 start, u32 bytes) {
  for (u32 row = 0; row < (x.row_step != 0 ? tile.height : 1); ++row) {
    copy<kIsLoad, false>(place + 32 * row * tile.pitch, 32, start + row * x.row_stride, x.column_stride,
                         x.column_step != 0 ? tile.width : 1, bytes);
  }
}
)";

}  // namespace lanewise::codegen::ascend
