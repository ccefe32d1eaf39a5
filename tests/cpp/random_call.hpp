#pragma once

#include <cmath>
#include <cstring>

#include "plan/iteration.hpp"
#include "random_program.hpp"

namespace lanewise::trial {

using plan::Dims;

/// What a trial's layouts are drawn to be like.
enum class Style : std::uint8_t { Dense, Broadcast, Transposed, Preferred, Any, Deep, Count };

inline Dims random_shape(Random& random, Style style) {
  const auto side = [&] { return random.pick({16L, 17L, 48L, 64L, 80L, 96L, 131L}); };
  switch (style) {
    case Style::Dense: return {random.pick({1L, 7L, 2048L, 4096L, 4099L, 9000L})};
    case Style::Broadcast:
      return {random.between(1, 3), random.between(2, 40), random.pick({16L, 64L, 3L})};
    case Style::Deep: return {2, 3, 2, 2, 3, 2, random.pick({5L, 16L})};
    case Style::Any: return {random.between(1, 5), random.between(1, 20), random.between(1, 40)};
    default: return {random.between(1, 2), side(), side()};
  }
}

inline plan::Layout random_layout(Random& random, Style style, Dims shape, std::int64_t itemsize,
                                  bool is_output) {
  const bool is_wild = style >= Style::Any;
  for (std::int64_t& size : shape) {
    if (!is_output && (is_wild || style == Style::Broadcast || style == Style::Transposed) &&
        random.one_in(style == Style::Transposed ? 12 : 3))
      size = 1;
  }
  std::vector<std::size_t> order = plan::row_major_order(shape.size());
  if (style == Style::Any) std::ranges::shuffle(order, random.engine());
  if (style == Style::Transposed && random.one_in(is_output ? 6 : 2)) std::swap(order[0], order[1]);
  plan::Layout layout{shape, Dims(shape.size()), itemsize};
  std::int64_t stride = itemsize * (style == Style::Any && random.one_in(4) ? 2 : 1);
  for (const std::size_t dim : order) {
    layout.strides[dim] = style == Style::Any && random.one_in(4) ? -stride : stride;
    stride *= shape[dim] + (style != Style::Dense && random.one_in(is_wild ? 2 : 12) ? 16 : 0);
  }
  return layout;
}

inline std::uint64_t part_at(const std::vector<char>& bytes, std::int64_t at, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + at, static_cast<std::size_t>(itemsize(dtype)));
  return bits;
}

/// Writes a result of the interpreter's into `expected`. Of two NaNs, it takes the one `found`.
inline void write_result(const ir::Program& program, std::size_t number,
                         const std::vector<std::uint64_t>& values, std::int64_t at,
                         const std::vector<char>& found, std::vector<char>& expected) {
  const ir::Node& result = program.nodes[program.results[number]];
  const DType dtype = part_dtype(result.dtype);
  const auto is_nan = [&](std::uint64_t bits) {
    return is_float(dtype) && !is_float8(dtype) && std::isnan(ir::to_double(bits, dtype));
  };
  for (int part = 0; part < (is_complex(result.dtype) ? 2 : 1); ++part, at += itemsize(dtype)) {
    std::uint64_t bits = values[part == 0 ? program.results[number] : result.args[1]];
    if (is_nan(bits) && is_nan(part_at(found, at, dtype))) bits = part_at(found, at, dtype);
    std::memcpy(expected.data() + at, &bits, static_cast<std::size_t>(itemsize(dtype)));
  }
}

/// A program on random layouts, and what the interpreter makes of it. `Access` is a device's.
template <class Access>
class RandomCall {
 protected:
  /// One operand on the host. An index has no memory.
  struct Mirror {
    DType dtype{};
    plan::Layout layout;
    Access fixed{};
    std::vector<char> bytes{};
    /// Of its first element.
    std::int64_t first = 0;
  };

  RandomCall(Random& random, Style style, ir::Program program)
      : random_(random),
        program_(std::move(program)),
        style_(style),
        shape_(random_shape(random, style)) {
    const std::vector<DType> dtypes = program_.operand_dtypes();
    inputs_ = dtypes.size() - program_.results.size();
    std::vector<plan::Layout> layouts;
    layouts.reserve(dtypes.size());
    for (const DType dtype : dtypes) layouts.push_back(add_operand(dtype).layout);
    iteration_ = plan::make_iteration(shape_, layouts, inputs_);
    for (std::size_t k = 0; k < inputs_; ++k)
      iteration_.operands[k].is_index = operands_[k].fixed == Access::Index;
  }

  std::vector<Access> fixed() const {
    std::vector<Access> all;
    all.reserve(operands_.size());
    for (const Mirror& operand : operands_) all.push_back(operand.fixed);
    return all;
  }

  void fill(Mirror& operand, bool is_aligned) {
    const plan::Extent extent = plan::extent_of(operand.layout).value();
    operand.first = -extent.low + (is_aligned || random_.one_in(2) ? 0 : operand.layout.itemsize);
    operand.bytes.resize(static_cast<std::size_t>(operand.first + extent.high));
    const auto part = static_cast<std::size_t>(itemsize(part_dtype(operand.dtype)));
    for (std::size_t at = 0; at < operand.bytes.size(); at += part) {
      const std::uint64_t bits = random_bits(random_, part_dtype(operand.dtype));
      std::memcpy(&operand.bytes[at], &bits, part);
    }
  }

  /// `results` has the bytes that the device left for each output. The gaps count too.
  void expect(const std::vector<std::vector<char>>& results) {
    interpret_all(results);
    for (std::size_t k = inputs_; k < operands_.size(); ++k)
      EXPECT_TRUE(results[k] == operands_[k].bytes) << "output " << k - inputs_;
  }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  Random& random_;
  ir::Program program_;
  Style style_;
  Dims shape_;
  std::size_t inputs_ = 0;
  std::vector<Mirror> operands_;
  plan::Iteration iteration_;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  const Mirror& add_operand(DType dtype) {
    const bool is_output = operands_.size() >= inputs_;
    Mirror made{dtype, random_layout(random_, style_, shape_, itemsize(dtype), is_output),
                Access::Strided};
    if (!is_output && dtype == DType::Int64 && random_.one_in(2)) made.fixed = Access::Index;
    if (!is_output && style_ != Style::Preferred && random_.one_in(8))
      made = {dtype, {{}, {}, itemsize(dtype)}, Access::Single};
    return operands_.emplace_back(std::move(made));
  }

  /// Writes what is expected into the host's copies.
  void interpret_all(const std::vector<std::vector<char>>& results) {
    std::vector<Dims> strides;
    for (const Mirror& each : operands_) strides.push_back(broadcast_strides(each.layout, shape_));
    std::vector<std::uint64_t> inputs(2 * inputs_);
    std::vector<std::uint64_t> values(program_.nodes.size());
    for (std::int64_t element = 0; element < iteration_.elements; ++element) {
      for (std::size_t k = 0; k < operands_.size(); ++k) {
        std::int64_t offset = 0;
        std::int64_t rest = element;
        for (std::size_t dim = shape_.size(); dim-- > 0; rest /= shape_[dim])
          offset += rest % shape_[dim] * strides[k][dim];
        if (k == inputs_) ir::interpret(program_, inputs, {}, values);
        k < inputs_ ? read(k, offset, inputs)
                    : write_result(program_, k - inputs_, values, operands_[k].first + offset,
                                   results[k], operands_[k].bytes);
      }
    }
  }

  void read(std::size_t k, std::int64_t offset, std::vector<std::uint64_t>& inputs) const {
    const Mirror& input = operands_[k];
    const DType part = part_dtype(input.dtype);
    const std::int64_t at = input.first + offset;
    inputs[k] = input.fixed == Access::Index ? static_cast<std::uint64_t>(offset / 8)
                                             : part_at(input.bytes, at, part);
    if (is_complex(input.dtype))
      inputs[inputs_ + k] = part_at(input.bytes, at + itemsize(part), part);
  }
};

}  // namespace lanewise::trial
