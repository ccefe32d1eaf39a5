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
template <template <class, Count> class Loop, class Rule, bool kIsAcross, Count kBytes>
void run_widest(const FoldBlock& block, std::uint64_t flip, char* states, char* work) {
  constexpr Count kSize = sizeof(typename Rule::Item);
  if constexpr (kBytes > kSize) {
    constexpr Count kNarrower = kBytes > 16 ? kBytes / 2 : kSize;
    if ((kIsAcross ? block.rows : block.length) * kSize < kBytes)
      return run_widest<Loop, Rule, kIsAcross, kNarrower>(block, flip, states, work);
  }
  Compiled<kBytes>::template run<Loop<Rule, kBytes>>(block, flip, states, work);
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
    return Folder::Functions{Compiled<kBytes>::template run<AlongInPairs<Rule, kBytes>>, across,
                             across};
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
  return {run_widest<AlongGreatest, Rule, false, kBytes>, across, across};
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
  // A vector past the end may be read or written.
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
