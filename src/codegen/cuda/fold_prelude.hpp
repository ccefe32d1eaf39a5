#pragma once

#include <string_view>

// The text that a kernel which reduces has after its `Arguments`. It needs the constants kOperands,
// kRun, kPlaces and kLevels.
//
// The threads that share a row are its lanes. A lane folds a run of kRun adjacent positions at each
// step. The lanes of one warp have adjacent runs, and each warp has a stretch of the row to itself.
// All those lengths are powers of two, so each is a subtree of the row's pairwise tree.
//
// Each state is one number, and a run is loaded into its caller's variable. Where a branch chose
// between structs that functions had returned, NVRTC 13.0 was seen to compile without end.
namespace lanewise::codegen::cuda {

/// A fold says how to `lift` an element to a State, to `combine` two, and to `drop` the last.
inline constexpr std::string_view kFolds = R"(
template <class T, bool kMultiplies>
struct Arithmetic {
  typedef T State;
  static constexpr bool kIsOrdered = (T)0.5 != 0;
  INLINE T identity() { return kMultiplies ? 1 : 0; }
  INLINE T lift(T x, Index) { return x; }
  INLINE T combine(T a, T b) { return kMultiplies ? a * b : a + b; }
  // Adding 0 makes it all one whether a sum of -0 was padded.
  INLINE T drop(T x) { return kMultiplies ? x : x + identity(); }
};

// Compares unsigned keys. A float's key runs from 0 for minus infinity up to the NaNs of both
// signs, of which each sign has kNans. With kFlip, one order serves minima and signed integers.
template <class T, class Key, Key kFlip, Key kNans>
struct Greatest {
  typedef Key State;
  static constexpr bool kIsOrdered = false;
  static constexpr Key kSign = (Key)1 << (8 * sizeof(T) - 1);
  INLINE Key identity() { return 0; }
  INLINE Key lift(T x, Index) {
    if constexpr (kNans == 0) {
      return ((Key)x ^ kFlip) & (kSign | (kSign - 1));
    } else {
      const Key bits = bit_cast<Key>(x) ^ kFlip;
      return (bits ^ (bits & kSign ? ~(Key)0 : kSign)) - kNans;
    }
  }
  INLINE Key combine(Key a, Key b) { return a > b ? a : b; }
  INLINE T drop(Key key) {
    if constexpr (kNans == 0) {
      return (T)(key ^ kFlip);
    } else {
      key += kNans;
      return bit_cast<T>((Key)(key ^ (key & kSign ? kSign : ~(Key)0) ^ kFlip));
    }
  }
};

template <bool kIsWide> struct PairOf { typedef u64 Type; };
template <> struct PairOf<true> { typedef unsigned __int128 Type; };

// The state has the key in its high half and the position's complement in its low half.
template <class T, class Key, Key kFlip, Key kNans>
struct FirstGreatest {
  typedef typename PairOf<sizeof(Key) == 8 || sizeof(Index) == 8>::Type State;
  typedef Greatest<T, Key, kFlip, kNans> Order;
  static constexpr bool kIsOrdered = false;
  INLINE State identity() { return 0; }
  // The two zeros get one key, and so do all NaNs.
  INLINE State lift(T x, Index position) {
    constexpr Key kZero = Order::kSign - kNans, kNan = 0 - 2 * kNans;
    Key key = Order::lift(x, 0);
    if (kNans != 0) key = key == kZero - 1 ? kZero : key < kNan ? key : kNan;
    return (State)key << 4 * sizeof(State) | ~position;
  }
  INLINE State combine(State a, State b) { return a > b ? a : b; }
  INLINE i64 drop(State x) { return ~(Index)x; }
};

// The pairwise tree over kCount states.
template <class Fold, int kCount, class Each>
INLINE typename Fold::State tree(Each each, int first = 0) {
  if constexpr (kCount == 1) {
    return each(first);
  } else {
    return Fold::combine(tree<Fold, kCount / 2>(each, first),
                         tree<Fold, kCount / 2>(each, first + kCount / 2));
  }
}
)";

/// Where a thread works, and how it reaches its elements.
inline constexpr std::string_view kSeats = R"(
struct Seat {
  // 0 if the thread has no row. It then has no elements, but takes part in shuffles and barriers.
  Index row;
  bool has_row;
  Index chunk;
  u32 lane;
  // The low bits of `lane`, which differ within a warp.
  u32 near_bits;
};

INLINE Seat seat_of(const Folding& f, Index block) {
  const Index chunk = divide(block, f.tiles), tile = block - chunk * (Index)f.tiles.size;
  const u32 own = (threadIdx.x & ((1u << f.lane_shift) - 1)) |
                  threadIdx.x >> (f.lane_shift + f.lane_bits);
  const Index row = tile * (kThreads >> f.lane_bits) + own;
  const bool has_row = row < (Index)f.rows;
  const u32 room = f.lane_shift < 5 ? 5 - f.lane_shift : 0;
  return {has_row ? row : 0, has_row, chunk,
          threadIdx.x >> f.lane_shift & ((1u << f.lane_bits) - 1),
          room < f.lane_bits ? room : f.lane_bits};
}

// A lane's runs in one chunk. All threads of a warp take as many steps, as their shuffles need.
struct Sweep {
  __device__ __forceinline__ Sweep(const Folding& f, const Seat& seat, Index chunk, u32 most,
                                   Index length)
      : stride(kRun << seat.near_bits), end(seat.has_row ? length : 0) {
    const Index warp = (chunk << (f.lane_bits - seat.near_bits)) + (seat.lane >> seat.near_bits);
    const Index start = warp * most * stride;
    const Index left = start < length ? (length - start + stride - 1) / kRun >> seat.near_bits : 0;
    steps = left < most ? (u32)left : most;
    own = start + (seat.lane * kRun & (stride - 1));
  }
  __device__ __forceinline__ Index first(u32 step) const { return own + (Index)step * stride; }
  __device__ __forceinline__ int count(u32 step) const {
    return first(step) >= end ? 0 : end - first(step) < kRun ? (int)(end - first(step)) : kRun;
  }

  u32 stride, steps;
  Index own, end;
};

template <int kCount> struct Offsets { Offset at[kCount][kOperands]; };

// Of kCount positions from `first`, in the dimensions [from, to). From `live` on they are 0.
template <int kCount>
INLINE Offsets<kCount> locate(const Arguments& a, u32 from, u32 to, Index first, int live) {
  Offsets<kCount> offsets = {};
  Index rest[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) rest[i] = i < live ? first + i : 0;
#pragma unroll 1
  for (u32 d = from; d + 1 < to; ++d) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const Index quotient = divide(rest[i], a.sizes[d]);
      const Offset coordinate = rest[i] - quotient * (Index)a.sizes[d].size;
      rest[i] = quotient;
#pragma unroll
      for (int k = 0; k < kOperands; ++k) offsets.at[i][k] += coordinate * (Offset)a.strides[d][k];
    }
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
#pragma unroll
    for (int k = 0; k < kOperands; ++k)
      offsets.at[i][k] += (Offset)rest[i] * (Offset)a.strides[to - 1][k];
  }
  return offsets;
}

// With one place, the run lies within the fastest dimension.
struct Run {
  __device__ __forceinline__ Run(const Arguments& a, const Sweep& sweep, u32 step)
      : first(sweep.first(step)), count(sweep.count(step)),
        places(locate<kPlaces>(a, 0, a.folding.position_rank, first, count)) {}
  __device__ __forceinline__ Offset offset(const Arguments& a, int k, int i) const {
    if (kPlaces > 1) return places.at[i % kPlaces][k];
    return (Offset)((Index)places.at[0][k] + i * (Index)a.strides[0][k]);
  }

  Index first;
  int count;
  Offsets<kPlaces> places;
};

template <class T, bool kPacks> struct CellOf { typedef T Type; };
template <class T> struct CellOf<T, true> { typedef u32 Type; };

// A run of elements, as the widest vectors that it fills. Narrow ones stay in whole words until
// they are used.
template <class T>
struct Vectors {
  static constexpr int kBytes = sizeof(T) * kRun < 16 ? sizeof(T) * kRun : 16;
  typedef typename CellOf<T, (sizeof(T) < 4 && kBytes >= 4)>::Type Cell;
  static constexpr int kParts = sizeof(T) * kRun / kBytes, kLanes = kRun / kParts,
                       kInCell = sizeof(Cell) / sizeof(T), kBits = 8 * sizeof(T);
  struct alignas(kBytes) Part { Cell at[kLanes / kInCell]; };

  __device__ __forceinline__ T operator[](int i) const {
    const Cell cell = parts[i / kLanes].at[i % kLanes / kInCell];
    if constexpr (kInCell > 1) return (T)(cell >> i % kInCell * kBits); else return cell;
  }
  // Once for each element, which starts as 0.
  __device__ __forceinline__ void set(int i, T x) {
    Cell& cell = parts[i / kLanes].at[i % kLanes / kInCell];
    if constexpr (kInCell > 1) cell |= (x & ((1u << kBits) - 1)) << i % kInCell * kBits;
    else cell = x;
  }
  INLINE bool fit(const Arguments& a, const Run& run, int k, const T* row) {
    return kPlaces == 1 && run.count == kRun && a.strides[0][k] == 1 &&
           (u64)(row + run.offset(a, k, 0)) % kBytes == 0;
  }

  Part parts[kParts];
};

template <class T>
INLINE void load_run(const Arguments& a, const Run& run, int k, const T* row, Vectors<T>& x) {
  x = {};
  if (x.fit(a, run, k, row)) {
    const auto* from = (const typename Vectors<T>::Part*)(row + run.offset(a, k, 0));
#pragma unroll
    for (int j = 0; j < x.kParts; ++j) x.parts[j] = from[j];
  } else {
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      T each = {};
      if (i < run.count) each = row[run.offset(a, k, i)];
      x.set(i, each);
    }
  }
}

template <class T>
INLINE void store_run(const Arguments& a, const Run& run, int k, T* row, Lanes<T, kRun> y) {
  Vectors<T> packed = {};
  if (packed.fit(a, run, k, row)) {
#pragma unroll
    for (int i = 0; i < kRun; ++i) packed.set(i, y.at[i]);
    auto* to = (typename Vectors<T>::Part*)(row + run.offset(a, k, 0));
#pragma unroll
    for (int j = 0; j < packed.kParts; ++j) to[j] = packed.parts[j];
  } else {
#pragma unroll
    for (int i = 0; i < kRun; ++i)
      if (i < run.count) row[run.offset(a, k, i)] = y.at[i];
  }
}
)";

/// From the runs' states to the row's. Every lane ends with the same bits, since `combine`
/// commutes.
inline constexpr std::string_view kTrees = R"(
template <class T>
INLINE T exchange(T x, int mask) { return __shfl_xor_sync(0xffffffffu, x, mask); }
INLINE unsigned __int128 exchange(unsigned __int128 x, int mask) {
  return (unsigned __int128)exchange((u64)(x >> 64), mask) << 64 | exchange((u64)x, mask);
}

template <class Fold, class Each>
INLINE typename Fold::State over_run(const Run& run, Each each) {
  return tree<Fold, kRun>([&](int i) {
    const typename Fold::State state = Fold::lift(each(i), run.first + i);
    return i < run.count ? state : Fold::identity();
  });
}

template <class Fold, class State>
INLINE State over_warp(const Folding& f, State state) {
  const u32 lanes = ((1u << f.lane_bits) - 1) << f.lane_shift;
#pragma unroll
  for (int mask = 1; mask < 32; mask *= 2)
    if (lanes & mask) state = Fold::combine(state, exchange(state, mask));
  return state;
}

template <class State>
INLINE State* shared_states() {
  __shared__ State states[kThreads];
  return states;
}

template <class Fold, class State>
INLINE State over_block(const Folding& f, State state) {
  const u32 shift = f.lane_shift > 5 ? f.lane_shift : 5, end = f.lane_shift + f.lane_bits;
  if (end <= shift) return state;
  State* states = shared_states<State>();
  states[threadIdx.x] = state;
  __syncthreads();
  const u32 warps = 1u << (end - shift), first = threadIdx.x & ~((warps - 1) << shift);
  state = tree<Fold, kThreads / 32>([&](int i) {
    State other = Fold::identity();
    if (i < warps) other = states[first + (i << shift)];
    return other;
  });
  __syncthreads();
  return state;
}

// A fold over the steps of a sweep. Where the order is free, no step needs a shuffle.
template <class Fold>
struct Tally {
  typedef typename Fold::State State;
  __device__ __forceinline__ void add(const Folding& f, State state) {
    if constexpr (Fold::kIsOrdered) {
      state = over_warp<Fold>(f, state);
#pragma unroll
      for (int level = 0; level < kLevels; ++level) {
        const State left = waiting[level];
        waiting[level] = state;
        if ((steps >> level & 1) == 0) break;
        state = Fold::combine(left, state);
      }
      ++steps;
    } else {
      running = Fold::combine(running, state);
    }
  }
  __device__ __forceinline__ State total(const Folding& f) const {
    State state = running;
    if constexpr (Fold::kIsOrdered) {
#pragma unroll
      for (int level = 0; level < kLevels; ++level)
        if (steps >> level & 1) state = Fold::combine(waiting[level], state);
    } else {
      state = over_warp<Fold>(f, state);
    }
    return over_block<Fold>(f, state);
  }

  State running = Fold::identity();
  // If bit l of `steps` is set, level l has a subtree of 2^l steps that waits for its right half.
  State waiting[Fold::kIsOrdered ? kLevels : 1] = {};
  u32 steps = 0;
};

// In scratch: the state of a chunk of the seat's row, for the fold with this number.
template <class State>
INLINE State* partial(const Arguments& a, const Seat& seat, int number, Index chunk) {
  static_assert(sizeof(State) <= kStateBytes, "");
  const Folding& f = a.folding;
  return global<State>(a.data[kOperands] + number * f.chunks * f.rows * kStateBytes) +
         chunk * f.rows + seat.row;
}

template <class Fold>
INLINE void add_chunks(const Arguments& a, const Seat& seat, int number, Tally<Fold>& tally) {
  typedef typename Fold::State State;
  const Sweep sweep(a.folding, seat, 0, a.folding.steps_over_chunks, a.folding.chunks);
#pragma unroll 1
  for (u32 step = 0; step < sweep.steps; ++step) {
    tally.add(a.folding, tree<Fold, kRun>([&](int i) {
      State state = Fold::identity();
      if (i < sweep.count(step)) state = *partial<State>(a, seat, number, sweep.first(step) + i);
      return state;
    }));
  }
}
)";

}  // namespace lanewise::codegen::cuda
