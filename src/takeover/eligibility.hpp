#pragma once

#include "takeover/overload.hpp"

// Which of ATen's calls a formula may stand for. Both `enable` and the compile backend ask here.
// `inputs` are those of the entry's operands that are not results.
namespace lanewise::takeover {

/// Null if the call must stay with PyTorch.
const Variant* find_variant(const Overload& overload, const bridge::Entry& entry,
                            std::span<const Operand> inputs);

/// For a call that has a variant, and whose first result PyTorch gives this dtype: whether the
/// formula gives PyTorch's values and strides.
bool matches_native(const Variant& variant, const bridge::Entry& entry,
                    std::span<const Operand> inputs, DType result);

/// The highest dtype of the tensors.
DType leading_dtype(std::span<const Operand> inputs);

}  // namespace lanewise::takeover
