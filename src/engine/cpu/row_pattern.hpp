#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace lanewise::engine::cpu {

/// Where an operand's elements lie in a row that was folded from several short dimensions. It moves
/// them to and from a dense row, which a kernel reads in whole vectors.
class RowPattern {
 public:
  /// `pack` may write this many bytes past the dense row.
  static constexpr std::int64_t kSlack = 16;

  RowPattern() = default;
  /// `offsets` are in bytes from the row's first element.
  RowPattern(std::vector<std::int64_t> offsets, std::int64_t itemsize);

  /// Both move the first `count` elements.
  void pack(const char* row, char* dense, std::int64_t count) const;
  void unpack(const char* dense, char* row, std::int64_t count) const;

  const std::vector<std::int64_t>& offsets() const { return offsets_; }
  std::size_t bytes_held() const;

  /// Consecutive elements that lie within 16 bytes, and so move by one load and one byte shuffle.
  struct Window {
    std::array<std::uint8_t, 16> shuffle;
    std::int64_t source;
    std::int64_t destination;
  };

 private:
  void find_windows();

  std::vector<std::int64_t> offsets_;
  std::int64_t itemsize_ = 1;
  /// Cover a whole row. Empty where moving each element alone is faster.
  std::vector<Window> windows_;
};

}  // namespace lanewise::engine::cpu
