#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/cuda/abi.hpp"

namespace lanewise::codegen::cuda {

/// A kernel's operands, and the lines of text that all walks have for them. In that text `a` is the
/// call's arguments, `pK` points to operand K, and `yK` holds what is to be stored there.
class Operands {
 public:
  struct One {
    std::size_t number;
    DType dtype;
    Access access;
    bool is_output;
  };
  /// Gives a pattern for an operand, in which `@` stands for its number and `$` for its type.
  using Pattern = const std::function<std::string_view(const One&)>&;

  Operands(const ir::Program& kernel, const Variant& variant);

  const std::vector<One>& all() const { return all_; }
  /// A line for each operand whose pattern is not empty.
  std::string lines(int depth, Pattern pattern) const;
  /// The statement that computes one element, from an expression for each operand.
  std::string compute(int depth, Pattern pattern) const;
  /// Declares `uniforms`, `pK` and the element `xK` of each Single, before any store could alias
  /// the arguments. For an index, `pK` is its first value.
  std::string declarations() const;
  /// An expression that is true if this launch's addresses allow vectors.
  std::string aligned(int lanes) const;

 private:
  std::vector<One> all_;
  ArgumentLayout layout_;
  bool has_tables_;
};

}  // namespace lanewise::codegen::cuda
