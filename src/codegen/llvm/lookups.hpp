#pragma once

#include "codegen/llvm/writer.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// A Load, for the vector `index`. It reads the kernel's `%data` and `%uniforms`, and may overwrite
/// two registers' room at the offset `spare` of the workspace.
Name emit_load(Writer& writer, const ir::Program& program, const ir::Node& node, const Name& index,
               std::int64_t spare);

}  // namespace lanewise::codegen::llvm
