#pragma once

#include <string>

#include "codegen/cuda/variant.hpp"

namespace lanewise::codegen::cuda {

/// The most primitives of a kernel. NVRTC's time grows faster than their number.
inline constexpr std::size_t kMostPrimitives = 20'000;

/// CUDA C++ that defines kKernelSymbol, for a variant that is settled. Its parameter is a Table if
/// the launch is shared. Otherwise it is the call's arguments, after its tensor maps if it has any.
std::string emit_kernel(const ir::Program& kernel, const Variant& variant);

/// The source of the kernels with which binder/cuda/ uploads a program's arguments.
std::string emit_upload();

}  // namespace lanewise::codegen::cuda
