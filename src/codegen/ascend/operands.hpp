#pragma once

#include "codegen/ascend/abi.hpp"
#include "codegen/ascend/primitives.hpp"

namespace lanewise::codegen::ascend {

/// Writes how a kernel's operands travel between global memory and lanes. Room on the core is
/// counted in bytes for each lane of a tile.
class Operands {
 public:
  Operands(Vectors& vectors, const Variant& variant) : v_(vectors), variant_(variant) {}

  Lanes read(std::size_t k, DType dtype);
  void write(std::size_t k, DType dtype, const Lanes& value);

  /// Statements before the first tile, and those that move each tile.
  std::string setup;
  std::string loads;
  std::string stores;
  /// Of tables, and of the buffers of one side.
  std::int64_t table_bytes = 0;
  std::int64_t side_bytes = 0;

 private:
  std::string new_buffer(std::int64_t bytes);
  std::string new_table(std::int64_t bytes);
  Lanes read_single(std::size_t k, DType dtype);
  Lanes read_index(std::size_t k);
  Lanes read_array(std::size_t k, DType dtype);
  void write_pairs(const std::string& buffer, const Lanes& value);

  Vectors& v_;
  const Variant& variant_;
  /// For results of 64 bits: two planes side by side, and the table that weaves them.
  std::string pair_;
  std::string weave_;
};

}  // namespace lanewise::codegen::ascend
