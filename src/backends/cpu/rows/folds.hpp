#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace lanewise::backends::cpu {

/// Part of some rows, to be folded into one state for each row.
struct FoldBlock {
  const char* data;
  /// Bytes from one run of adjacent elements to the next.
  std::int64_t pitch;
  std::int64_t rows;
  /// At least 1.
  std::int64_t length;
  /// Of the first element in its row.
  std::int64_t position = 0;
  /// Bytes after the last row that may be read.
  std::int64_t spare = 0;
  /// It may not be in the cache, and what follows it comes next, so a fold prefetches.
  bool is_far = false;

  /// Whether the bytes between two rows of adjacent elements are too few to hold another page.
  bool has_close_rows(std::int64_t itemsize) const {
    return pitch > 0 && pitch - length * itemsize < 1024;
  }
};

/// Precompiled code for one fold of one dtype. The states of aligned blocks whose length is one
/// power of two merge to the state of the whole, whichever way each was folded.
class Folder {
 public:
  /// `flip` is XORed into each element, which lets one function serve the maximum and the minimum
  /// of signed and unsigned numbers.
  using Function = void(const FoldBlock& block, std::uint64_t flip, char* states, char* work);

  struct Functions {
    Function* along;
    Function* across;
    Function* merge;
  };

  /// For vectors of at most `vector_bytes`.
  Folder(ir::Fold fold, DType dtype, int vector_bytes);

  std::int64_t state_bytes() const { return gives_position() ? 16 : itemsize(dtype_); }
  /// Of the `work` that a block with so many elements of this size needs.
  static std::int64_t work_bytes(std::int64_t elements, std::int64_t size);

  /// For a block in which each row's elements are adjacent. `states` needs 64 bytes of room more.
  void along(const FoldBlock& block, char* states, char* work) const {
    functions_.along(block, flip_, states, work);
  }
  /// For a block in which the rows' elements at one position are adjacent.
  void across(const FoldBlock& block, char* states, char* work) const {
    functions_.across(block, flip_, states, work);
  }
  /// As `across`, for a block of states.
  void merge(const FoldBlock& block, char* states, char* work) const {
    functions_.merge(block, flip_, states, work);
  }
  /// The states of empty rows.
  void clear(std::int64_t rows, char* states) const;
  /// Turns states into adjacent results, in place.
  void finish(std::int64_t rows, char* states) const;

 private:
  bool gives_position() const { return fold_ >= ir::Fold::ArgMax; }

  ir::Fold fold_;
  DType dtype_;
  std::uint64_t flip_ = 0;
  Functions functions_{};
};

}  // namespace lanewise::backends::cpu
