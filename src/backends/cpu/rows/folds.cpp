#include "backends/cpu/rows/folds.hpp"

#include <bit>

#include "backends/cpu/rows/fold_loops.hpp"
#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace lanewise::backends::cpu {
namespace {

using namespace folding;

/// A loop, compiled for the instruction set that has vectors of its width.
template <Count kBytes>
struct Compiled {
  template <class Loop>
  [[gnu::noinline]] static void run(const FoldBlock& block, std::uint64_t flip, char* states,
                                    char* work) {
    Loop::run(block, flip, states, work);
  }
};

#if defined(__x86_64__)
template <>
struct Compiled<32> {
  template <class Loop>
  [[gnu::target("avx2")]] static void run(const FoldBlock& block, std::uint64_t flip, char* states,
                                          char* work) {
    Loop::run(block, flip, states, work);
  }
};

template <>
struct Compiled<64> {
  template <class Loop>
  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] static void run(const FoldBlock& block,
                                                                        std::uint64_t flip,
                                                                        char* states, char* work) {
    Loop::run(block, flip, states, work);
  }
};
#endif

/// Runs a loop with the widest vectors that a run of adjacent elements fills.
template <template <class, Count> class Loop, class Rule, bool kIsAcross, Count kWidest,
          Count kBytes = kWidest>
void run_widest(const FoldBlock& block, std::uint64_t flip, char* states, char* work) {
  constexpr Count kSize = sizeof(typename Rule::Item);
  if constexpr (kBytes > kSize) {
    constexpr Count kNarrower = kBytes > kLeastVector ? kBytes / 2 : kSize;
    if ((kIsAcross ? block.rows : block.length) * kSize < kBytes)
      return run_widest<Loop, Rule, kIsAcross, kWidest, kNarrower>(block, flip, states, work);
  }
  Compiled<kWidest>::template run<Loop<Rule, kBytes>>(block, flip, states, work);
}

/// Folds along rows, level by level. It chooses among InPairs' loops, and keeps their reads within
/// what may be read.
template <class Rule, Count kWidest, Count kBytes = kWidest>
class AlongInPairs {
 public:
  static void run(const FoldBlock& block, std::uint64_t flip, char* states, char* work) {
    if constexpr (kBytes > kLeastVector) {
      const bool fills_only_half =
          block.length <= kLanes / 2 ||
          (block.rows >= kLeastVector / kSize && block.rows < kLanes && block.length <= 2 * kLanes);
      if (fills_only_half)
        return AlongInPairs<Rule, kWidest, kBytes / 2>::run(block, flip, states, work);
    }
    const Count safe = safe_rows(block);
    if (safe != 0)
      fold_rows({block.data, block.pitch, safe, block.length, 0, 0, block.is_far}, flip, states,
                work);
    for (Count row = safe; row < block.rows; ++row)
      fold_with_care(block.data + row * block.pitch, block.length, flip, states + row * kSize,
                     work);
  }

 private:
  using Loops = InPairs<Rule, kBytes>;
  static constexpr Count kSize = Loops::kSize;
  static constexpr Count kLanes = Loops::kLanes;

  /// How many of the first rows have a last vector that may be read whole.
  static Count safe_rows(const FoldBlock& block) {
    const Count reach = (round_up(block.length, kLanes) - block.length) * kSize;
    if (reach == 0) return block.rows;
    if (block.rows > 1 && !block.has_close_rows(kSize)) return 0;
    Count safe = block.rows;
    for (Count spare = block.spare; safe != 0 && spare < reach; spare += block.pitch) --safe;
    return safe;
  }

  static void fold_level(const FoldBlock& block, std::uint64_t flip, char* level) {
    Compiled<kWidest>::template run<typename Loops::OneLevel>(block, flip, level, nullptr);
  }

  static void fold_rows(FoldBlock block, std::uint64_t flip, char* states, char* work) {
    Levels levels(work, block.rows * block.length, kSize);
    fold_upper_levels(block, flip, states, levels);
  }

  static void fold_upper_levels(FoldBlock block, std::uint64_t flip, char* states, Levels& levels) {
    while (block.length > Loops::kLongestShortRow || block.rows < kLanes) {
      const Count length = ceil_div(block.length, kLanes);
      char* const level = length == 1 ? states : levels.next();
      fold_level(block, flip, level);
      if (length == 1) return;
      block = {level, Loops::level_pitch(block.length), block.rows, length};
    }
    Compiled<kWidest>::template run<typename Loops::ShortRows>(block, flip, states, nullptr);
  }

  /// Takes the row's last vector from a copy.
  static void fold_with_care(const char* row, Count length, std::uint64_t flip, char* state,
                             char* work) {
    const Count whole = length / kLanes;
    std::array<char, std::size_t{kBytes}> last{};
    std::memcpy(last.data(), row + whole * kBytes,
                static_cast<std::size_t>(length % kLanes * kSize));
    if (whole == 0) return fold_level({last.data(), 0, 1, length}, flip, state);
    Levels levels(work, length, kSize);
    char* const level = levels.next();
    fold_level({row, 0, 1, whole * kLanes, 0, 0, true}, flip, level);
    fold_level({last.data(), 0, 1, length % kLanes}, flip, level + whole * kSize);
    fold_upper_levels({level, 0, 1, whole + 1}, flip, state, levels);
  }
};

/// An extreme can be taken lane by lane, which pays unless a row is a vector or two.
template <class Rule, Count kBytes>
void run_along_greatest(const FoldBlock& block, std::uint64_t flip, char* states, char* work) {
  if constexpr (constexpr Count kSize = sizeof(typename Rule::Item); kSize >= 4) {
    if (block.length * kSize <= 2 * kBytes && block.rows * kSize >= 2 * kBytes &&
        block.has_close_rows(kSize))
      return AlongInPairs<Rule, kBytes>::run(block, flip, states, work);
  }
  run_widest<AlongGreatest, Rule, false, kBytes>(block, flip, states, work);
}

void merge_leaders(const FoldBlock& block, std::uint64_t /*flip*/, char* states, char* /*work*/) {
  for (Count at = 0; at < block.rows * Count{sizeof(Leader)}; at += Count{sizeof(Leader)}) {
    const char* best = block.data + at;
    auto key = load<std::int64_t>(best);
    for (Count i = 1; i < block.length; ++i) {
      const char* other = block.data + i * block.pitch + at;
      best = load<std::int64_t>(other) > key ? other : best;
      key = std::max(key, load<std::int64_t>(other));
    }
    store(states + at, load<Leader>(best));
  }
}

template <class Number, Count kBytes>
Folder::Functions arithmetic_functions(ir::Fold fold) {
  const auto of = []<class Rule>(Rule /*rule*/) {
    Folder::Function* across = run_widest<Across, Rule, true, kBytes>;
    return Folder::Functions{AlongInPairs<Rule, kBytes>::run, across, across};
  };
  return fold == ir::Fold::Sum ? of(Arithmetic<Number, false>{}) : of(Arithmetic<Number, true>{});
}

template <class Rule, Count kBytes>
Folder::Functions extreme_functions(ir::Fold fold) {
  if constexpr (sizeof(typename Rule::Item) >= 4) {
    if (fold >= ir::Fold::ArgMax) {
      return {run_widest<AlongLeader, Rule, false, kBytes>,
              run_widest<AcrossLeader, Rule, true, kBytes>, merge_leaders};
    }
  }
  ensure(fold < ir::Fold::ArgMax, "a position is sought among narrow elements");
  Folder::Function* across = run_widest<Across, Rule, true, kBytes>;
  return {run_along_greatest<Rule, kBytes>, across, across};
}

template <Count kBytes>
Folder::Functions functions_for(ir::Fold fold, DType dtype) {
  if (fold <= ir::Fold::Product) {
    if (dtype == DType::Float32) return arithmetic_functions<float, kBytes>(fold);
    ensure(itemsize(dtype) == 8, "a sum is of narrow elements");
    return dtype == DType::Float64 ? arithmetic_functions<double, kBytes>(fold)
                                   : arithmetic_functions<std::uint64_t, kBytes>(fold);
  }
  if (dtype == DType::Float32) return extreme_functions<Greatest<std::int32_t, true>, kBytes>(fold);
  if (dtype == DType::Float64) return extreme_functions<Greatest<std::int64_t, true>, kBytes>(fold);
  switch (itemsize(dtype)) {
    case 1: return extreme_functions<Greatest<std::int8_t, false>, kBytes>(fold);
    case 2: return extreme_functions<Greatest<std::int16_t, false>, kBytes>(fold);
    case 4: return extreme_functions<Greatest<std::int32_t, false>, kBytes>(fold);
    default: return extreme_functions<Greatest<std::int64_t, false>, kBytes>(fold);
  }
}

std::uint64_t float_bits(double value, DType dtype) {
  return dtype == DType::Float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                 : std::bit_cast<std::uint64_t>(value);
}

std::uint64_t sign_bit_of(DType dtype) {
  return std::uint64_t{1} << (8 * itemsize(dtype) - 1);
}

}  // namespace

Folder::Folder(ir::Fold fold, DType dtype, [[maybe_unused]] int vector_bytes)
    : fold_(fold), dtype_(dtype), functions_(functions_for<16>(fold, dtype)) {
#if defined(__x86_64__)
  if (vector_bytes >= 32)
    functions_ =
        vector_bytes == 32 ? functions_for<32>(fold, dtype) : functions_for<64>(fold, dtype);
#endif
  if (fold <= ir::Fold::Product) return;
  if (!is_float(dtype) && !is_signed(dtype)) flip_ = sign_bit_of(dtype);
  if (fold == ir::Fold::Min || fold == ir::Fold::ArgMin)
    flip_ ^= is_float(dtype) ? sign_bit_of(dtype) : ~std::uint64_t{0};
}

std::int64_t Folder::work_bytes(std::int64_t elements, std::int64_t size) {
  // A vector past the end may be read or written. A level pads its rows to whole vectors, which is
  // no longer than the rows that it folds.
  return 2 * (round_up(elements * size, 64) + 128);
}

void Folder::clear(std::int64_t rows, char* states) const {
  std::array<std::uint64_t, 2> bits{};
  if (fold_ == ir::Fold::Product) bits[0] = is_float(dtype_) ? float_bits(1, dtype_) : 1;
  if (fold_ == ir::Fold::Max || fold_ == ir::Fold::Min) {
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    bits[0] = (is_float(dtype_) ? float_bits(kLowest, dtype_) : sign_bit_of(dtype_)) ^ flip_;
  }
  for (Count row = 0; row < rows; ++row)
    std::memcpy(states + row * state_bytes(), bits.data(), static_cast<std::size_t>(state_bytes()));
}

void Folder::finish(std::int64_t rows, char* states) const {
  if (gives_position()) {
    for (Count row = 0; row < rows; ++row)
      store(states + 8 * row, load<Leader>(states + row * Count{sizeof(Leader)}).position);
  } else if (dtype_ == DType::Bool) {  // An array may hold any byte for true.
    for (Count row = 0; row < rows; ++row) states[row] = states[row] != 0 ? 1 : 0;
  }
}

}  // namespace lanewise::backends::cpu
