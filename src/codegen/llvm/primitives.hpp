#pragma once

#include <array>

#include "codegen/llvm/writer.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// Emits one vector of a node that is not a leaf, a Call or a Carry. `argument_dtype` is that of
/// its first argument. No instruction carries a fast-math flag, so LLVM neither fuses nor reorders
/// them.
Name emit_primitive(Writer& writer, const ir::Node& node, DType argument_dtype,
                    const std::array<Name, 3>& args);

/// Emits a vector with a Uniform node's value in each lane, from the function's `%uniforms`.
Name emit_uniform(Writer& writer, const ir::Node& node);

}  // namespace lanewise::codegen::llvm
