#pragma once

#include <cstdint>
#include <span>

#include "ir/program.hpp"

namespace lanewise::ir {

// The definition of each primitive, in plain C++. It folds constants, computes a call's scalars on
// the host, and is what the tests hold generated code to.

/// The value of a node that is not a leaf, a Call, a Carry, a Load or a Flag. `argument_dtype` is
/// the dtype of its first argument.
std::uint64_t evaluate(const Node& node, DType argument_dtype,
                       const std::array<std::uint64_t, 3>& arguments);

/// Computes every node for one element into `values`, which has a place for each, and returns the
/// faults. For a routine, `uniforms` are the state after its first pass.
/// A complex node's value is its real part. If an input is complex, the second half of `inputs` has
/// the imaginary parts. If it has a Load, `tables` has the address of each input.
std::uint64_t interpret(const Program& program, std::span<const std::uint64_t> inputs,
                        std::span<const std::uint64_t> uniforms, std::span<std::uint64_t> values,
                        std::span<char* const> tables = {});

/// The result of a routine. Allocates nothing.
std::uint64_t call(const Program& routine, std::uint64_t a, std::uint64_t b);

/// The value of an integer or bool, extended to 64 bits by its sign.
std::int64_t to_int64(std::uint64_t bits, DType dtype);
/// The value of a float of any precision.
double to_double(std::uint64_t bits, DType dtype);

}  // namespace lanewise::ir
