// Take the row as a matrix, whose columns are adjacent in memory. A vector holds neighbouring lines
// of that matrix, so the tree's additions are between whole vectors. But each line's first run
// starts at a column of its own, its phase. So at each level a lane adds its node either to the one
// before it or to the one after it, as one bit of the phase says. A run that passes the end of its
// line goes on in the first columns, one element further down.
#include "backends/cpu/rows/transposed_sums.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/item.hpp"
#include "base/arithmetic.hpp"

namespace lanewise::backends::cpu {
namespace {

// NOLINTBEGIN(*-avoid-c-arrays): std::array drops the attribute of a vector.
template <class Item, class Phase>
class TransposedAdder {
 public:
  // NOLINTNEXTLINE(*-member-init): each band writes the buffers before it reads them.
  TransposedAdder(const char* row, const Stripe& positions, char* sums)
      : row_(row),
        positions_(positions),
        sums_(sums),
        height_(positions.shape.back()),
        across_(positions.shape.first(positions.shape.size() - 1)) {
    for (const std::int64_t size : across_) width_ *= size;
  }

  void add() && {
    const std::int64_t end = positions_.first + positions_.count;
    // The runs of the last lines would reach past the matrix.
    const std::int64_t safe = height_ - (round_up(width_, kRun) + kRun - 2) / width_;
    const std::int64_t last = std::min(ceil_div(end, width_), safe);
    for (std::int64_t line = positions_.first / width_; line < last; line += kBand) {
      const std::int64_t first = std::min(line, last - kLanes);
      add_band(std::max<std::int64_t>(first, 0), std::clamp(last - first, kLanes, kBand));
    }
    for (std::int64_t at = std::max(positions_.first, round_up(safe * width_, kRun)); at < end;
         at += kRun)
      add_singly(at, std::min(kRun, end - at));
  }

 private:
  static constexpr std::int64_t kRun = TransposedSums::kRun;
  static constexpr std::int64_t kBand = TransposedSums::kBand;
  static constexpr std::int64_t kSize = sizeof(Item);
  static constexpr std::int64_t kLanes = 16 / kSize;
  /// Three levels at a time add eight nodes, from among fifteen.
  static constexpr std::size_t kEight = 8;
  static constexpr std::size_t kWindow = 2 * kEight - 1;

  // NOLINTBEGIN(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Item V __attribute__((vector_size(16)));
  typedef Phase Phases __attribute__((vector_size(16)));
  // NOLINTEND(modernize-use-using)
  using Band = std::array<Item, kBand>;
  using Window = std::array<const char*, kWindow>;

  /// Node `kPlace` of the level `kLevel` above the window, for each lane's phase.
  template <bool kIsSkewed, std::size_t kLevel, std::size_t kPlace>
  [[gnu::always_inline]] static V node(const Window& window, std::int64_t at,
                                       const Phases* is_late) {
    if constexpr (kLevel == 0) {
      V value;
      std::memcpy(&value, window[kPlace] + at, sizeof value);
      return value;
    } else {
      V other = node<kIsSkewed, kLevel - 1, 2 * kPlace>(window, at, is_late);
      if constexpr (kIsSkewed) {
        const V later = node<kIsSkewed, kLevel - 1, 2 * kPlace + 2>(window, at, is_late);
        other = is_late[kLevel - 1] ? later : other;
      }
      return other + node<kIsSkewed, kLevel - 1, 2 * kPlace + 1>(window, at, is_late);
    }
  }

  /// Three levels, by the bits of the phases from `bit` up. The last vector backs up.
  template <bool kIsSkewed>
  void add_levels(const Window& window, int bit, std::int64_t lines, Band& sums) const {
    for (std::int64_t next = 0; next < lines; next += kLanes) {
      const std::int64_t line = std::min(next, lines - kLanes);
      Phases phases;
      std::memcpy(&phases, phases_.data() + line, sizeof phases);
      phases >>= bit;
      const Phases is_late[] = {-(phases & 1), -(phases >> 1 & 1), -(phases >> 2 & 1)};
      const V sum = node<kIsSkewed, 3, 0>(window, line * kSize, is_late);
      std::memcpy(sums.data() + line, &sum, sizeof sum);
    }
  }

  const char* column(std::int64_t index, std::int64_t line) const {
    return row_ + offset_at(across_, positions_.strides, index % width_) +
           (line + index / width_) * kSize;
  }

  /// The sums of eight columns from the phase's low bits on, counting from the column `index`.
  void add_columns(std::int64_t index, std::int64_t first, std::int64_t lines, Band& sums) const {
    const bool is_skewed = width_ % std::int64_t{kEight} != 0;
    Window window{};
    for (std::size_t i = 0; i < (is_skewed ? kWindow : kEight); ++i)
      window[i] = column(index + static_cast<std::int64_t>(i), first);
    // Each column is a few lines on a page of its own, which no hardware prefetcher foresees.
    for (std::int64_t ahead = 0; ahead < std::int64_t{kEight}; ++ahead) {
      const auto start =
          reinterpret_cast<std::intptr_t>(column((index + 16 + ahead) % width_, first));
      for (std::int64_t at = 0; at < lines * kSize; at += kCacheLine) prefetch_line(start + at);
    }
    is_skewed ? add_levels<true>(window, 0, lines, sums)
              : add_levels<false>(window, 0, lines, sums);
  }

  void add_band(std::int64_t first, std::int64_t lines) {
    for (std::int64_t i = 0; i < lines; ++i)
      phases_.data()[i] = static_cast<Phase>(-(first + i) * width_ & (kRun - 1));
    std::size_t done = 0;
    for (std::size_t run = 0; static_cast<std::int64_t>(run) * kRun < width_; ++run) {
      for (; done < run * kEight + kWindow; ++done)
        add_columns(static_cast<std::int64_t>(done * kEight), first, lines,
                    eights_[done % kWindow]);
      Window window{};
      for (std::size_t i = 0; i < kWindow; ++i)
        window[i] = reinterpret_cast<const char*>(eights_[(run * kEight + i) % kWindow].data());
      add_levels<true>(window, 3, lines, runs_);
      // A run that starts past the end of its line is the next line's first, with the same sum.
      std::int64_t start =
          first * width_ + static_cast<std::int64_t>(run) * kRun - positions_.first;
      for (std::int64_t i = 0; i < lines; ++i, start += width_) {
        const std::int64_t at = start + phases_.data()[i];
        if (at >= 0 && at < positions_.count)
          std::memcpy(sums_ + at / kRun * kSize, runs_.data() + i, kSize);
      }
    }
  }

  void add_singly(std::int64_t position, std::int64_t count) const {
    std::array<Item, kRun> nodes{};
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(nodes.data() + i, column(position + i, 0), kSize);
    for (std::size_t level = kRun / 2; level != 0; level /= 2) {
      for (std::size_t i = 0; i < level; ++i) nodes[i] = nodes[2 * i] + nodes[2 * i + 1];
    }
    std::memcpy(sums_ + (position - positions_.first) / kRun * kSize, nodes.data(), kSize);
  }

  const char* row_;
  Stripe positions_;
  char* sums_;
  std::int64_t height_;
  /// The dimensions of a line, and its length.
  std::span<const std::int64_t> across_;
  std::int64_t width_ = 1;

  std::array<Phase, kBand> phases_;
  /// The latest sums of eight, as a ring.
  std::array<Band, kWindow> eights_;
  Band runs_;
};
// NOLINTEND(*-avoid-c-arrays)

}  // namespace

void TransposedSums::take(const char* row, std::int64_t itemsize, const Stripe& positions,
                          char* sums) {
  itemsize == 4 ? TransposedAdder<float, std::int32_t>(row, positions, sums).add()
                : TransposedAdder<double, std::int64_t>(row, positions, sums).add();
}

}  // namespace lanewise::backends::cpu
