#pragma once

#include "takeover/decision.hpp"

// A compile costs thousands of small calls, and a plan a dozen. So where both kernels give the
// same bits, PyTorch runs a kind of call until the work, in elements, has reached its price. No
// clock takes part, so a program makes the same choices in every run.
namespace lanewise::takeover {

/// Counts this call's work toward its kernels, for the dtype that leads it, and toward the plan of
/// the decision with this hash. Returns whether both are now paid for.
bool earn_compile(const Question& question, DType dtype, std::uint64_t hash);

}  // namespace lanewise::takeover
