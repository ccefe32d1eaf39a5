#pragma once

#include <string>

#include "call/call.hpp"

namespace lanewise::call {

// Other ways to carry out a call, for the tests and the benchmark. No input may need a copy.

/// Computes the outputs with the IR interpreter, an element at a time and straight from the
/// operands' own strides. It shares no addressing with the kernels that it is the oracle for.
void interpret(const Call& call, Frontend& frontend);

/// Binds the call once, launches it `repeats` times, and returns the seconds that each took.
double time_launch(const Call& call, Frontend& frontend, int repeats);

/// The assembly of the call's kernels for any instruction set, whether or not it runs here.
std::string assembly(const Call& call, std::string_view instruction_set);

}  // namespace lanewise::call
