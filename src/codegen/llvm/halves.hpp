#pragma once

#include "codegen/llvm/writer.hpp"

namespace lanewise::codegen::llvm {

// Conversions between vectors of float32 and the bits of float16 or bfloat16, as base/half.hpp
// defines them. No conversion calls a library: the names of LLVM's routines for float16, and the
// registers that they take, differ between its releases.

Name widen_half(Writer& writer, const Name& value, DType from);
Name narrow_to_half(Writer& writer, const Name& value, DType to);

}  // namespace lanewise::codegen::llvm
