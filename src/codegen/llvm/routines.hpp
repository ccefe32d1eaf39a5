#pragma once

#include "base/function_ref.hpp"
#include "codegen/llvm/writer.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// Emits each routine of `program` as a function. `prefix` sets their names apart from those of
/// another program's.
void emit_routines(Writer& writer, const ir::Program& program, const std::string& prefix);

/// Emits a Call node for `parts` vectors, behind one branch, and leaves a new block open. `use`
/// gives a node's vector for one part.
std::vector<Name> emit_call(Writer& writer, const ir::Program& program, const ir::Node& node,
                            const std::string& prefix, int parts,
                            FunctionRef<Name(ir::Id, int)> use);

}  // namespace lanewise::codegen::llvm
