#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace lanewise::backends::cpu {

/// Gathers elements whose offsets are known beforehand. Each vector of the result is merged from
/// a few windows of the source, and a window takes one load and one shuffle. A window may cover
/// a gap between elements, but touches no page that has none.
class ShuffleGather {
 public:
  /// `gather` may write this many bytes past the last element.
  static constexpr std::int64_t kSlack = 64;

  /// How many vectors a run of elements has, and the windows that each is given.
  struct Size {
    std::int64_t vector_bytes;
    std::int64_t per_vector;
  };

  // `offsets` are in bytes, and `vector_bytes` is the widest that may be used. There is nothing if
  // this processor has no shuffle for them.
  static std::optional<Size> size_for(std::span<const std::int64_t> offsets, std::int64_t itemsize,
                                      std::int64_t vector_bytes);
  static std::optional<ShuffleGather> make(std::span<const std::int64_t> offsets,
                                           std::int64_t itemsize, std::int64_t vector_bytes);

  /// Gathers all the elements `repeats` times, each from `advance` bytes after the last.
  void gather(const char* source, char* dense, std::int64_t repeats, std::int64_t advance) const {
    gather_(*this, source, dense, 0, repeats, advance);
  }
  /// Gathers them once, and may leave out those before the byte `first` of `dense`.
  void gather_from(const char* source, char* dense, std::int64_t first) const {
    gather_(*this, source, dense, first, 1, 0);
  }

  std::size_t bytes_held() const;

  struct Window {
    std::int64_t start;
    /// A bit for each lane that is loaded, up to the last that is picked.
    std::uint64_t loaded;
  };

 private:
  using Gather = void(const ShuffleGather&, const char* source, char* dense, std::int64_t first,
                      std::int64_t repeats, std::int64_t advance);
  friend struct Shuffle;

  Gather* gather_ = nullptr;
  std::int64_t dense_bytes_ = 0;
  std::int64_t per_vector_ = 0;
  std::vector<Window> windows_;
  /// For each window and each lane of a vector, which of the window's lanes it takes.
  std::vector<std::uint8_t> picks_;
};

}  // namespace lanewise::backends::cpu
