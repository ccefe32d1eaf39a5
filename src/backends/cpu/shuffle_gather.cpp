#include "backends/cpu/shuffle_gather.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include "base/arithmetic.hpp"

namespace lanewise::backends::cpu {

/// An instruction that moves lanes within a vector.
struct Shuffle {
  std::int64_t vector_bytes;
  std::int64_t lane_bytes;
  /// It picks from two vectors, of which the first is what earlier windows gave. Otherwise a lane
  /// that is left to other windows has the top bit of its pick set.
  bool has_two_sources;
  /// It can load less than a vector.
  bool masks_loads;
  bool (*runs_here)();
  /// For one window to a vector, for two, and for any number.
  std::array<ShuffleGather::Gather*, 3> gathers;

  std::int64_t lanes() const { return vector_bytes / lane_bytes; }

  template <class Lanes, int kPerVector>
  static void gather(const ShuffleGather& windows, const char* source, char* dense,
                     std::int64_t first, std::int64_t repeats, std::int64_t advance) {
    const std::int64_t count = kPerVector != 0 ? kPerVector : windows.per_vector_;
    const std::int64_t skipped = first / Lanes::kBytes;
    const ShuffleGather::Window* const first_window = windows.windows_.data() + skipped * count;
    const std::uint8_t* const first_picks = windows.picks_.data() + skipped * count * Lanes::kLanes;
    const std::int64_t bytes = windows.dense_bytes_;
    for (; repeats > 0; --repeats, source += advance, dense += bytes) {
      const ShuffleGather::Window* next = first_window;
      const std::uint8_t* picks = first_picks;
      for (std::int64_t byte = skipped * Lanes::kBytes; byte < bytes; byte += Lanes::kBytes) {
        Lanes::merge(source, next, picks, count, dense + byte);
        next += count;
        picks += count * Lanes::kLanes;
      }
    }
  }

  template <class Lanes>
  static constexpr Shuffle of(bool (*runs_here)()) {
    return {Lanes::kBytes,
            Lanes::kBytes / Lanes::kLanes,
            Lanes::kBytes == 64,
            Lanes::kBytes != 16,
            runs_here,
            {Lanes::template gather<1>, Lanes::template gather<2>, Lanes::template gather<0>}};
  }
};

namespace {

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics)

// Each `merge` makes one vector from `count` windows. No vector
// is passed, so a build that inlines nothing agrees with itself on where arguments are.

template <int kLaneBytes>
struct Avx512 {
  static constexpr std::int64_t kBytes = 64;
  static constexpr std::int64_t kLanes = kBytes / kLaneBytes;

  [[gnu::target("avx512bw")]] static void merge(const char* source,
                                                const ShuffleGather::Window* windows,
                                                const std::uint8_t* picks, std::int64_t count,
                                                char* dense) {
    __m512i all = _mm512_setzero_si512();
    for (std::int64_t i = 0; i < count; ++i, picks += kLanes) {
      const auto mask = static_cast<std::uint32_t>(windows[i].loaded);
      if constexpr (kLaneBytes == 4) {
        const __m128i order = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(picks));
        all = _mm512_permutex2var_epi32(
            all, _mm512_maskz_cvtepu8_epi32(0xFFFF, order),
            _mm512_maskz_loadu_epi32(static_cast<__mmask16>(mask), source + windows[i].start));
      } else {
        const __m256i order = _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(picks));
        all = _mm512_permutex2var_epi16(all, _mm512_cvtepu8_epi16(order),
                                        _mm512_maskz_loadu_epi16(mask, source + windows[i].start));
      }
    }
    _mm512_storeu_si512(dense, all);
  }
  template <int kPerVector>
  [[gnu::target("avx512bw"), gnu::flatten]] static void gather(const ShuffleGather& windows,
                                                               const char* source, char* dense,
                                                               std::int64_t first,
                                                               std::int64_t repeats,
                                                               std::int64_t advance) {
    Shuffle::gather<Avx512, kPerVector>(windows, source, dense, first, repeats, advance);
  }
};

struct Avx512Bytes {
  static constexpr std::int64_t kBytes = 64;
  static constexpr std::int64_t kLanes = 64;

  [[gnu::target("avx512bw,avx512vbmi")]] static void merge(const char* source,
                                                           const ShuffleGather::Window* windows,
                                                           const std::uint8_t* picks,
                                                           std::int64_t count, char* dense) {
    __m512i all = _mm512_setzero_si512();
    for (std::int64_t i = 0; i < count; ++i, picks += kLanes) {
      all = _mm512_permutex2var_epi8(
          all, _mm512_loadu_si512(picks),
          _mm512_maskz_loadu_epi8(windows[i].loaded, source + windows[i].start));
    }
    _mm512_storeu_si512(dense, all);
  }
  template <int kPerVector>
  [[gnu::target("avx512bw,avx512vbmi"), gnu::flatten]] static void gather(
      const ShuffleGather& windows, const char* source, char* dense, std::int64_t first,
      std::int64_t repeats, std::int64_t advance) {
    Shuffle::gather<Avx512Bytes, kPerVector>(windows, source, dense, first, repeats, advance);
  }
};

struct Avx2 {
  static constexpr std::int64_t kBytes = 32;
  static constexpr std::int64_t kLanes = 8;

  [[gnu::target("avx2")]] static void merge(const char* source,
                                            const ShuffleGather::Window* windows,
                                            const std::uint8_t* picks, std::int64_t count,
                                            char* dense) {
    __m256 all = _mm256_setzero_ps();
    for (std::int64_t i = 0; i < count; ++i, picks += kLanes) {
      const __m256i order =
          _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i_u*>(picks)));
      const __m256i mask = _mm256_sllv_epi32(_mm256_set1_epi32(static_cast<int>(windows[i].loaded)),
                                             _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
      const __m256 picked = _mm256_permutevar8x32_ps(
          _mm256_maskload_ps(reinterpret_cast<const float*>(source + windows[i].start), mask),
          order);
      all = i == 0 ? picked : _mm256_blendv_ps(picked, all, _mm256_castsi256_ps(order));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(dense), _mm256_castps_si256(all));
  }
  template <int kPerVector>
  [[gnu::target("avx2"), gnu::flatten]] static void gather(const ShuffleGather& windows,
                                                           const char* source, char* dense,
                                                           std::int64_t first, std::int64_t repeats,
                                                           std::int64_t advance) {
    Shuffle::gather<Avx2, kPerVector>(windows, source, dense, first, repeats, advance);
  }
};

struct Ssse3 {
  static constexpr std::int64_t kBytes = 16;
  static constexpr std::int64_t kLanes = 16;

  [[gnu::target("ssse3")]] static void merge(const char* source,
                                             const ShuffleGather::Window* windows,
                                             const std::uint8_t* picks, std::int64_t count,
                                             char* dense) {
    __m128i all = _mm_setzero_si128();
    for (std::int64_t i = 0; i < count; ++i, picks += kLanes) {
      const __m128i window =
          _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(source + windows[i].start));
      const __m128i order = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(picks));
      all = _mm_or_si128(all, _mm_shuffle_epi8(window, order));
    }
    _mm_storeu_si128(reinterpret_cast<__m128i_u*>(dense), all);
  }
  template <int kPerVector>
  [[gnu::target("ssse3"), gnu::flatten]] static void gather(const ShuffleGather& windows,
                                                            const char* source, char* dense,
                                                            std::int64_t first,
                                                            std::int64_t repeats,
                                                            std::int64_t advance) {
    Shuffle::gather<Ssse3, kPerVector>(windows, source, dense, first, repeats, advance);
  }
};

// NOLINTEND(portability-simd-intrinsics)

/// The best come first.
constexpr std::array kShuffles{
    Shuffle::of<Avx512<4>>([] { return static_cast<bool>(__builtin_cpu_supports("avx512bw")); }),
    Shuffle::of<Avx512<2>>([] { return static_cast<bool>(__builtin_cpu_supports("avx512bw")); }),
    Shuffle::of<Avx512Bytes>(
        [] { return static_cast<bool>(__builtin_cpu_supports("avx512vbmi")); }),
    Shuffle::of<Avx2>([] { return static_cast<bool>(__builtin_cpu_supports("avx2")); }),
    Shuffle::of<Ssse3>([] { return static_cast<bool>(__builtin_cpu_supports("ssse3")); }),
};
#else
struct Neon {
  static constexpr std::int64_t kBytes = 16;
  static constexpr std::int64_t kLanes = 16;

  /// A pick with its top bit set lies outside the window, and so gives 0.
  static void merge(const char* source, const ShuffleGather::Window* windows,
                    const std::uint8_t* picks, std::int64_t count, char* dense) {
    uint8x16_t all = vdupq_n_u8(0);
    for (std::int64_t i = 0; i < count; ++i, picks += kLanes) {
      const uint8x16_t window =
          vld1q_u8(reinterpret_cast<const std::uint8_t*>(source + windows[i].start));
      all = vorrq_u8(all, vqtbl1q_u8(window, vld1q_u8(picks)));
    }
    vst1q_u8(reinterpret_cast<std::uint8_t*>(dense), all);
  }
  template <int kPerVector>
  [[gnu::flatten]] static void gather(const ShuffleGather& windows, const char* source, char* dense,
                                      std::int64_t first, std::int64_t repeats,
                                      std::int64_t advance) {
    Shuffle::gather<Neon, kPerVector>(windows, source, dense, first, repeats, advance);
  }
};

constexpr std::array kShuffles{Shuffle::of<Neon>([] { return true; })};
#endif

/// Finds the windows of each vector.
class Cover {
 public:
  Cover(std::span<const std::int64_t> offsets, std::int64_t itemsize, std::int64_t vector_bytes)
      : offsets_(offsets), itemsize_(itemsize) {
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    const std::int64_t span = highest + itemsize - lowest;
    std::int64_t bits = itemsize;
    for (const std::int64_t offset : offsets) bits |= offset;
    const auto* found = std::ranges::find_if(kShuffles, [&](const Shuffle& each) {
      return each.vector_bytes <= vector_bytes && bits % each.lane_bytes == 0 && each.runs_here() &&
             (each.masks_loads || (span >= each.vector_bytes && !may_skip_a_page()));
    });
    if (found == kShuffles.end()) return;
    shuffle_ = found;
    last_start_ = highest + (shuffle_->masks_loads ? 0 : itemsize - shuffle_->vector_bytes);
  }

  /// Null if there is none, and then nothing else may be asked.
  const Shuffle* shuffle() const { return shuffle_; }
  std::int64_t vectors() const { return ceil_div(std::ssize(offsets_), per_vector()); }

  std::span<const std::int64_t> elements(std::int64_t vector) const {
    const auto rest = offsets_.subspan(static_cast<std::size_t>(vector * per_vector()));
    return rest.first(std::min(rest.size(), static_cast<std::size_t>(per_vector())));
  }

  /// Appends the starts of the fewest windows that hold the vector's elements, in rising order.
  void add_starts(std::int64_t vector, std::vector<std::int64_t>& starts) const {
    const auto first = std::ssize(starts);
    const auto own = elements(vector);
    starts.insert(starts.end(), own.begin(), own.end());
    std::sort(starts.begin() + first, starts.end());
    auto kept = starts.begin() + first;
    for (auto next = kept; next != starts.end(); ++next) {
      if (!holds(*kept, *next)) *++kept = *next;
    }
    *kept = std::min(*kept, last_start_);
    starts.erase(kept + 1, starts.end());
  }

  bool holds(std::int64_t start, std::int64_t offset) const {
    return start <= offset && offset + itemsize_ <= start + shuffle_->vector_bytes;
  }

  std::int64_t most_windows() const {
    std::vector<std::int64_t> starts;
    std::int64_t most = 0;
    for (std::int64_t vector = 0; vector < vectors(); ++vector, starts.clear()) {
      add_starts(vector, starts);
      most = std::max(most, std::ssize(starts));
    }
    return most;
  }

 private:
  std::int64_t per_vector() const { return shuffle_->vector_bytes / itemsize_; }

  bool may_skip_a_page() const {
    constexpr std::int64_t kPage = 4096;  // The least of any system, so never too large.
    std::vector sorted(offsets_.begin(), offsets_.end());
    std::ranges::sort(sorted);
    const auto are_apart = [](std::int64_t low, std::int64_t high) { return high - low > kPage; };
    return std::ranges::adjacent_find(sorted, are_apart) != sorted.end();
  }

  std::span<const std::int64_t> offsets_;
  std::int64_t itemsize_;
  const Shuffle* shuffle_ = nullptr;
  std::int64_t last_start_ = 0;
};

}  // namespace

std::optional<ShuffleGather::Size> ShuffleGather::size_for(std::span<const std::int64_t> offsets,
                                                           std::int64_t itemsize,
                                                           std::int64_t vector_bytes) {
  const Cover cover(offsets, itemsize, vector_bytes);
  if (cover.shuffle() == nullptr) return std::nullopt;
  return Size{cover.shuffle()->vector_bytes, cover.most_windows()};
}

std::optional<ShuffleGather> ShuffleGather::make(std::span<const std::int64_t> offsets,
                                                 std::int64_t itemsize, std::int64_t vector_bytes) {
  const Cover cover(offsets, itemsize, vector_bytes);
  if (cover.shuffle() == nullptr) return std::nullopt;
  const Shuffle& shuffle = *cover.shuffle();
  ShuffleGather made;
  made.per_vector_ = cover.most_windows();
  made.gather_ =
      shuffle.gathers[std::min<std::size_t>(static_cast<std::size_t>(made.per_vector_), 3) - 1];
  made.dense_bytes_ = std::ssize(offsets) * itemsize;
  std::vector<std::int64_t> starts;
  for (std::int64_t vector = 0; vector < cover.vectors(); ++vector) {
    cover.add_starts(vector, starts);
    // A vector that needs fewer windows repeats its last, so that the loop has no surprises.
    const std::int64_t last = starts.back();
    starts.resize(static_cast<std::size_t>((vector + 1) * made.per_vector_), last);
  }

  const std::int64_t lanes = shuffle.lanes();
  const std::int64_t lanes_of_item = itemsize / shuffle.lane_bytes;
  made.picks_.resize(starts.size() * static_cast<std::size_t>(lanes));
  std::uint8_t* picks = made.picks_.data();
  std::int64_t window = 0;
  for (const std::int64_t start : starts) {
    for (std::int64_t lane = 0; lane < lanes; ++lane)
      picks[lane] = static_cast<std::uint8_t>(shuffle.has_two_sources ? lane : 0x80);
    std::uint64_t& loaded = made.windows_.emplace_back(Window{start, 0}).loaded;
    std::uint8_t* item = std::exchange(picks, picks + lanes);
    for (const std::int64_t offset : cover.elements(window++ / made.per_vector_)) {
      if (cover.holds(start, offset)) {
        const std::int64_t lowest = (offset - start) / shuffle.lane_bytes;
        loaded |= ~std::uint64_t{0} >> (64 - lowest - lanes_of_item);
        std::iota(item, item + lanes_of_item,
                  static_cast<std::uint8_t>(lowest + (shuffle.has_two_sources ? lanes : 0)));
      }
      item += lanes_of_item;
    }
  }
  return made;
}

std::size_t ShuffleGather::bytes_held() const {
  return windows_.capacity() * sizeof(Window) + picks_.capacity();
}

}  // namespace lanewise::backends::cpu
