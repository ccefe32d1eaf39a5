#include "takeover/eligibility.hpp"

#include <algorithm>

namespace lanewise::takeover {
namespace {

bool are_uniform(std::span<const Operand> inputs) {
  return std::ranges::all_of(inputs, [&first = inputs.front()](const Operand& input) {
    return !input.is_array() ||
           (input.dtype == first.dtype && std::ranges::equal(input.shape(), first.shape()));
  });
}

/// What PyTorch makes of a float that the integer cannot hold is up to its compiler.
bool truncates_floats(std::span<const Operand> inputs, DType result) {
  return is_integer(result) && std::ranges::any_of(inputs, [](const Operand& input) {
           return input.is_array() && is_inexact(input.dtype);
         });
}

/// The planner follows the CPU, which converts an operand by a copy and so undoes its expansion.
/// A GPU converts as it loads, and its result may have other strides.
bool converts_expanded(std::span<const Operand> inputs, DType result) {
  const auto is_expanded = [](const Operand& x) {
    for (std::size_t i = 0; i < x.rank; ++i) {
      if (x.strides[i] == 0 && x.sizes[i] > 1) return true;
    }
    return false;
  };
  const DType common = std::max(result, leading_dtype(inputs));
  return std::ranges::any_of(
      inputs, [&](const Operand& input) { return input.dtype != common && is_expanded(input); });
}

/// A number counts only if it makes the call complex.
DType highest_dtype(std::span<const Operand> inputs) {
  const bool is_real = std::ranges::none_of(inputs, is_complex, &Operand::dtype);
  return std::max(leading_dtype(inputs), is_real ? DType::Bool : DType::Complex64);
}

/// For rows of one element PyTorch takes short cuts, or warns.
bool has_long_rows(const Operand& input, std::uint64_t axes) {
  for (std::size_t back = 0; back < input.rank; ++back) {
    if ((axes >> back & 1U) != 0 && input.sizes[input.rank - 1 - back] > 1) return true;
  }
  return false;
}

}  // namespace

const Variant* find_variant(const Overload& overload, const bridge::Entry& entry,
                            std::span<const Operand> inputs) {
  const auto is_left = [&](const Operand& input) {
    return overload.leaves[static_cast<std::size_t>(input.dtype)];
  };
  const bool has_left = std::ranges::any_of(inputs, is_left);
  const DType highest = highest_dtype(inputs);
  if (entry.axes != 0 && !has_long_rows(inputs.front(), entry.axes)) return nullptr;
  if (overload.uniform && !are_uniform(inputs)) return nullptr;
  const OnDevice served = entry.has_device_kernel() ? overload.on_device : OnDevice::All;
  const auto is_elsewhere = [&](const Operand& x) {
    return x.is_array() && x.place != entry.place();
  };
  if (served == OnDevice::None ||
      (served == OnDevice::WithoutHostTensors && std::ranges::any_of(inputs, is_elsewhere)))
    return nullptr;
  for (const Variant& variant : overload.variants) {
    bool accepted = variant.dtypes.none() ? !has_left
                                          : variant.dtypes[static_cast<std::size_t>(highest)] &&
                                                !entry.has_device_kernel();
    for (std::size_t i = 0; i < variant.accepts.size(); ++i)
      accepted = accepted && variant.accepts[i][(entry.codes >> (8 * i)) & 0xffU];
    if (accepted) return &variant;
  }
  return nullptr;
}

bool matches_native(const Variant& variant, const bridge::Entry& entry,
                    std::span<const Operand> inputs, DType result) {
  return (variant.dtypes.any() || !truncates_floats(inputs, result)) &&
         !(entry.has_device_kernel() && converts_expanded(inputs, result));
}

DType leading_dtype(std::span<const Operand> inputs) {
  DType leading = DType::Bool;
  for (const Operand& input : inputs) {
    if (input.is_array()) leading = std::max(leading, input.dtype);
  }
  return leading;
}

}  // namespace lanewise::takeover
