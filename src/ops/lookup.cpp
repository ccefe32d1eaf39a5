#include "ops/lookup.hpp"

namespace lanewise::ops {
namespace {

using ir::Value;

/// An index that was widened from an unsigned dtype, as PyTorch asks, fills more lanes as it was.
Value unwidened(Value index) {
  const ir::Node& node = index.builder()[index.id()];
  if (node.primitive != ir::Primitive::Cast) return index;
  const Value source(index.builder(), node.args[0]);
  return is_unsigned(source.dtype()) && itemsize(source.dtype()) < itemsize(node.dtype) ? source
                                                                                        : index;
}

/// The index as an unsigned integer within the axis.
Value within(const Axis& axis, Bounds bounds) {
  Value index = unwidened(axis.index);
  if (is_signed(index.dtype())) {
    index = cast(index, DType::Int64);
    if (bounds == Bounds::FromEnd)
      index = select(index < 0, index + cast(axis.size, DType::Int64), index);
    index = cast(index, DType::UInt64);
  }
  const Value most = axis.size.constant_bits(integer_max(index.dtype()));
  const Value last = cast(select(most < axis.size, most, axis.size - 1), index.dtype());
  const Value is_outside = last < index;
  const Value clamped = select(is_outside, last, index);
  if (bounds == Bounds::Last) return clamped;
  return flag(is_outside, clamped,
              bounds == Bounds::Gather ? ir::Fault::GatherOutOfRange : ir::Fault::IndexOutOfRange);
}

}  // namespace

Value look_up(Value first, std::span<const Axis> axes, Bounds bounds) {
  Value index = within(axes.front(), bounds);
  Value stride = axes.front().stride;
  for (const Axis& axis : axes.subspan(1)) {
    const Value before = cast(index, DType::UInt64);
    index = (stride.is(1) ? before : before * stride) +
            cast(within(axis, bounds), DType::UInt64) * axis.stride;
    stride = stride.constant(1);
  }
  const DType part = part_dtype(first.dtype());
  const auto load = [&](int offset) {
    ir::Builder& builder = first.builder();
    const Value bits(builder, builder.apply(ir::Primitive::Load, unsigned_dtype(itemsize(part)),
                                            {first.id(), index.id(), stride.id()},
                                            static_cast<std::uint64_t>(offset)));
    return part == DType::Bool ? cast(bits, part) : bitcast(bits, part);
  };
  return is_complex(first.dtype()) ? complex(load(0), load(itemsize(part))) : load(0);
}

}  // namespace lanewise::ops
