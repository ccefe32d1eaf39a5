#pragma once

#include <algorithm>
#include <vector>

#include "base/dtype.hpp"
#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/writer.hpp"

namespace lanewise::codegen::llvm {

inline constexpr int kCacheLine = 64;

inline int streaming_alignment(DType dtype, int lanes) {
  return std::min(lanes * itemsize(part_dtype(dtype)), kCacheLine);
}

/// A place in a row of one operand, from which loads and stores are emitted. A `part` counts whole
/// vectors from that place. No alignment is assumed.
class Cursor {
 public:
  /// `address` is a pointer. `stride` is in bytes, and is read only for Access::Strided.
  Cursor(Writer& writer, DType dtype, Access access, Name address, Name stride = "")
      : writer_(&writer),
        dtype_(dtype),
        access_(access),
        address_(std::move(address)),
        stride_(std::move(stride)) {}

  Access access() const { return access_; }
  const Name& address() const { return address_; }
  /// Bytes from one element to the next.
  Name stride() const;
  /// The place `elements` further on.
  Cursor advanced(const Name& elements) const;

  Name load(int part) const;
  /// The first `parts` vectors. For a strided operand this ends the block, since it tests whether
  /// the stride is two elements, which whole vectors can serve.
  std::vector<Name> load_parts(int parts) const;
  /// `streaming` needs a contiguous operand, aligned to its vector.
  void store(int part, const Name& value, bool streaming = false) const;

  /// The place `bytes` higher in memory.
  Cursor shifted(const Name& bytes) const;
  /// Asks the cache for `parts` vectors, or if they are strided, for the first line of each. It
  /// cannot fault.
  void prefetch(int parts) const;

  /// Copies one element from here to there.
  void copy_element(const Cursor& to) const;
  /// Copies the lanes of `mask` between contiguous operands, and touches no others at `to`.
  void store_masked(const Name& mask, const Cursor& to) const;
  /// Copies the lanes of `mask` between contiguous operands, and reads no others here. At `to`,
  /// those get the element at `filler`.
  void load_masked(const Name& mask, const Cursor& to, const Cursor& filler) const;
  /// Fills one vector with the element at `filler`.
  void fill(const Cursor& filler) const;

 private:
  /// How an element is held in memory: a bool is a byte.
  DType stored() const { return dtype_ == DType::Bool ? DType::UInt8 : dtype_; }
  Name vector_pointer(int part) const;
  std::vector<Name> lane_pointers(int part) const;
  Name from_stored(const Name& value) const;
  Name load_stored(int part) const;
  Name load_every_other(int part) const;
  Name load_repeated() const;
  Name reverse(const Name& value) const;

  Writer* writer_;
  DType dtype_;
  Access access_;
  Name address_;
  Name stride_;
};

}  // namespace lanewise::codegen::llvm
