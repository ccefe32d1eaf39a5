#pragma once

#include <bit>

#include "base/dtype.hpp"
#include "codegen/llvm/writer.hpp"

namespace lanewise::codegen::llvm {

/// Instructions on vectors of one dtype.
class Instructions {
 public:
  Instructions(Writer& writer, DType dtype)
      : writer_(writer), dtype_(dtype), type_(writer.type(dtype)) {}

  Name binary(std::string_view opcode, const Name& a, const Name& b) const {
    return writer_.value("{} {} {}, {}", opcode, type_, a, b);
  }
  /// For AArch64, LLVM turns a choice between two floats that were compared into `fmax` or `fmin`,
  /// which can give the other zero, or a NaN that was not chosen. So there it chooses between bits.
  Name select(const Name& condition, const Name& a, const Name& b) const {
    if (!is_float(dtype_) || is_narrow(dtype_) || !writer_.isa().triple.starts_with("aarch64"))
      return plain_select(condition, a, b);
    const Instructions word(writer_, unsigned_dtype(itemsize(dtype_)));
    const Name first = convert("bitcast", a, word.type_);
    const Name second = convert("bitcast", b, word.type_);
    return word.convert("bitcast", word.plain_select(condition, first, second), type_);
  }
  Name convert(std::string_view opcode, const Name& a, std::string_view to) const {
    return writer_.value("{} {} {} to {}", opcode, type_, a, to);
  }
  Name convert(std::string_view opcode, const Name& a, DType to) const {
    return convert(opcode, a, writer_.type(to));
  }
  Name bits(std::uint64_t value) const { return writer_.constant(dtype_, value); }
  Name real(double value) const {
    return bits(dtype_ == DType::Float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                         : std::bit_cast<std::uint64_t>(value));
  }

 private:
  Name plain_select(const Name& condition, const Name& a, const Name& b) const {
    return writer_.value("select {} {}, {} {}, {} {}", writer_.type(DType::Bool), condition, type_,
                         a, type_, b);
  }

  Writer& writer_;
  DType dtype_;
  std::string type_;
};

}  // namespace lanewise::codegen::llvm
