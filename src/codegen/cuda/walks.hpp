#pragma once

#include <string>

#include "codegen/c/printer.hpp"
#include "codegen/cuda/operands.hpp"

// Each defines `u32 run(const Arguments& a, Index block)`, which is one block's work and returns a
// thread's faults. With tensor maps, it takes `const Maps& maps` first.
namespace lanewise::codegen::cuda {

/// For Flat, Rows and Elements.
std::string emit_rows(const Operands& operands, const Variant& variant, const Geometry& geometry);
std::string emit_tiles(const Operands& operands, const Variant& variant, const Geometry& geometry);
/// The others call the kernel's `element`. This prints a function for each part of it.
std::string emit_reduction(const ir::Program& kernel, const Operands& operands,
                           const Variant& variant, const c::Dialect& dialect);

}  // namespace lanewise::codegen::cuda
