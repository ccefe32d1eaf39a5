#pragma once

#include "backends/registry.hpp"
#include "base/text.hpp"
#include "ir/canonical.hpp"
#include "ir/printer.hpp"
#include "ir/row_interpreter.hpp"
#include "random_call.hpp"

namespace lanewise::trial {

inline ir::Value random_fold(Random& random, ir::Value x) {
  const auto fold = static_cast<ir::Fold>(random.between(0, static_cast<int>(ir::Fold::Length)));
  if (is_complex(x.dtype())) x = real(x);
  const bool needs_width =
      fold <= ir::Fold::Product || (fold >= ir::Fold::ArgMax && itemsize(x.dtype()) < 4);
  if (needs_width && !is_float(x.dtype())) x = as(x, random.pick({DType::Int64, DType::UInt64}));
  // A product of such factors stays away from 0 and from infinity.
  if (fold == ir::Fold::Product) x = is_float(x.dtype()) ? x * 0.001 + 1 : x | x.constant(1);
  return ir::reduce(fold, x);
}

/// One to three passes. Its first result is a plain sum of floats, which shows any other order.
inline ir::Program random_reduction(Random& random, std::vector<bool>& is_reduced) {
  ir::Builder builder;
  std::vector<ir::Value> values;
  for (std::uint64_t i = 0; i < 3; ++i) {
    const DType dtype =
        i == 0 ? random.pick({DType::Float32, DType::Float64}) : random_dtype(random);
    values.push_back(ops::from_stored({builder, builder.leaf(ir::Primitive::Input, dtype, i)}));
  }
  const auto any_of = [&](const auto& some) { return some[random.bits() % some.size()]; };
  std::vector of_rows{ir::reduce(ir::Fold::Sum, values[0])};
  std::vector results{of_rows[0].id()};
  const auto add_result = [&](ir::Value x) { results.push_back(stored_as(x, x.dtype()).id()); };
  for (auto folds = random.between(1, 4); folds > 0; --folds) {
    add_result(of_rows.emplace_back(random_fold(random, any_of(values))));
    of_rows.push_back(random_operation(random, of_rows.back(), any_of(of_rows), any_of(of_rows)));
    values.push_back(random_operation(random, any_of(values),
                                      any_of(random.one_in(3) ? values : of_rows), any_of(values)));
  }
  add_result(of_rows.back());
  is_reduced.assign(results.size(), true);
  if (random.one_in(2)) add_result(values.back());
  is_reduced.resize(results.size());
  return ir::split(std::move(builder).finish(results), 0).kernel;
}

/// A program that reduces, on random layouts, through a back end and through the interpreter.
class RowTrial {
 public:
  struct Form {
    Dims shape;
    /// As in ops::Rows.
    std::uint64_t axes;
    Style style = Style::Dense;
  };

  /// Along and across rows that are short, that a block or a cache holds, and that need chunks.
  static Form form_for(Random& random, int seed) {
    const auto some = [&](std::int64_t low, std::int64_t high) {
      return random.between(low, high);
    };
    switch (seed % 10) {
      case 0: return {{some(1, 600), some(1, 4)}, 1};
      case 1: return {{some(2, 9), random.pick({16L, 64L, 100L, 333L, 512L})}, 1, Style::Broadcast};
      case 2: return {{some(1, 2), some(4100, 7000)}, 1};
      case 3: return {{some(33'000, 36'000)}, 1};
      case 4: return {{some(2, 30), some(33, 300)}, 2};
      case 5: return {{some(1030, 1100), random.pick({32L, 35L})}, 2};
      case 6: return {{some(100, 5000), some(2, 9)}, 2};
      case 7: return {{some(2, 9), some(2, 9), random.pick({16L, 48L})}, 5};
      case 8:
        return {{some(2, 7), some(2, 20), some(2, 40)}, std::uint64_t(some(1, 7)), Style::Any};
      default: return {{2, 3, 2, 2, 3, 2, 2, 5}, random.pick({0x55U, 0xaaU}), Style::Deep};
    }
  }

  RowTrial(Random& random, Form form, Place place)
      : random_(random), form_(std::move(form)), opened_(backends::open_device(place)) {
    rows_.axes = form_.axes;
    program_ = std::make_shared<const ir::Program>(random_reduction(random, rows_.is_reduced));
    const std::vector<DType> dtypes = program_->operand_dtypes();
    inputs_ = dtypes.size() - program_->results.size();
    for (const DType dtype : dtypes) add_operand(dtype);
  }

  /// Returns how the back end describes its last stage.
  std::string run() {
    SCOPED_TRACE(
        fmt::format("{} over {:#x}\n{}", tuple_text(form_.shape), form_.axes, print(*program_)));
    const backends::RowStages made = make_stages();
    std::vector<std::shared_ptr<char>> memory;
    std::vector<char*> data;
    for (Mirror& operand : operands_) {
      memory.push_back(backends::make_buffer(opened_.place, operand.bytes.size()));
      copy(memory.back().get(), operand.bytes.data(), operand.bytes.size());
      data.push_back(memory.back().get() + operand.first);
    }
    const auto scratch =
        backends::make_buffer(opened_.place, std::size_t(made.temporary_bytes) + 1);
    data.push_back(scratch.get());
    for (const auto& stage : made.stages) {
      stage->load(backends::Reach::Compiler);
      stage->launch({data.data(), nullptr, false}, {});
    }
    for (std::size_t k = inputs_; k < operands_.size(); ++k)
      copy(operands_[k].found.data(), memory[k].get(), operands_[k].found.size());
    std::string described = made.stages.back()->describe().tiles;
    const std::int64_t rows = plan::element_count(plan::reduced_shape(form_.shape, rows_)).value();
    for (std::int64_t row = 0; row < rows; ++row) expect_row(row);
    for (std::size_t k = inputs_; k < operands_.size(); ++k)
      EXPECT_TRUE(operands_[k].found == operands_[k].bytes)
          << "output " << k - inputs_ << described;
    return described;
  }

 private:
  struct Mirror {
    DType dtype;
    plan::Layout layout;
    /// Broadcast to the call's shape.
    Dims strides;
    /// Of its first element.
    std::int64_t first;
    /// For an output, what is expected and what the back end left. The gaps count too.
    std::vector<char> bytes;
    std::vector<char> found{};
  };

  void add_operand(DType dtype) {
    const std::size_t k = operands_.size();
    const bool is_reduced = k >= inputs_ && rows_.is_reduced[k - inputs_];
    const plan::Layout layout = random_layout(
        random_, form_.style, is_reduced ? plan::reduced_shape(form_.shape, rows_) : form_.shape,
        itemsize(dtype), k == 0 || k >= inputs_);
    const plan::Extent extent = plan::extent_of(layout).value();
    const std::int64_t first = -extent.low + (random_.one_in(4) ? layout.itemsize : 0);
    std::vector<char> bytes(static_cast<std::size_t>(first + extent.high));
    const DType part = part_dtype(dtype);
    // One NaN or infinity would hide all the rest of a row.
    const bool is_tame = is_float(part) && !is_narrow(part) && (k == 0 || random_.one_in(2));
    for (std::size_t at = 0; at < bytes.size(); at += std::size_t(itemsize(part))) {
      const double tame = std::uniform_real_distribution(-2.0, 2.0)(random_.engine());
      const std::uint64_t bits = is_tame ? ir::evaluate({ir::Primitive::Cast, part}, DType::Float64,
                                                        {std::bit_cast<std::uint64_t>(tame)})
                                         : random_bits(random_, part);
      std::memcpy(&bytes[at], &bits, std::size_t(itemsize(part)));
    }
    operands_.push_back(
        {dtype, layout, broadcast_strides(layout, form_.shape), first, bytes, bytes});
  }

  backends::RowStages make_stages() const {
    std::vector<plan::Layout> layouts;
    for (const Mirror& operand : operands_) layouts.push_back(operand.layout);
    const plan::Iteration whole = plan::make_iteration(form_.shape, layouts, inputs_);
    return opened_.backend.make_row_stages(
        {program_,
         ir::digest(*program_),
         whole,
         {},
         std::vector(layouts.size(), backends::Role::Array),
         &rules_of(Framework::NumPy),
         2,
         opened_.place.target,
         opened_.place,
         false},
        make_row_loops(form_.shape, layouts, rows_, whole, true));
  }

  void copy(char* to, const char* from, std::size_t bytes) const {
    if (opened_.backend.traits.is_addressable) return void(std::memcpy(to, from, bytes));
    StreamHandle stream = opened_.device.default_stream();
    EXPECT_EQ(opened_.device.copy(stream, to, from, bytes), Status::Ok);
    EXPECT_EQ(opened_.device.synchronize_stream(stream, runtime::kForever), Status::Ok);
  }

  std::int64_t place_of(const Mirror& operand, std::int64_t row, std::int64_t position) const {
    std::int64_t at = operand.first;
    for (std::size_t dim = form_.shape.size(); dim-- > 0;) {
      std::int64_t& rest = rows_.has(dim, form_.shape.size()) ? position : row;
      at += rest % form_.shape[dim] * operand.strides[dim];
      rest /= form_.shape[dim];
    }
    return at;
  }

  void expect_row(std::int64_t row) {
    const std::int64_t length =
        plan::element_count(form_.shape).value() /
        plan::element_count(plan::reduced_shape(form_.shape, rows_)).value();
    std::vector<std::vector<std::uint64_t>> inputs;
    for (std::int64_t position = 0; position < length; ++position) {
      std::vector<std::uint64_t>& own = inputs.emplace_back(2 * inputs_);
      for (std::size_t k = 0; k < inputs_; ++k) {
        const DType part = part_dtype(operands_[k].dtype);
        const std::int64_t at = place_of(operands_[k], row, position);
        own[k] = part_at(operands_[k].bytes, at, part);
        if (is_complex(operands_[k].dtype))
          own[inputs_ + k] = part_at(operands_[k].bytes, at + itemsize(part), part);
      }
    }
    const ir::RowValues values = interpret_row(*program_, inputs, {});
    for (std::size_t i = 0; i < program_->results.size(); ++i) {
      Mirror& output = operands_[inputs_ + i];
      for (std::int64_t position = 0; position < (rows_.is_reduced[i] ? 1 : length); ++position) {
        write_result(*program_, i, values.elements[std::size_t(position)],
                     place_of(output, row, position), output.found, output.bytes);
      }
    }
  }

  Random& random_;
  Form form_;
  backends::OpenDevice opened_;
  ops::Rows rows_;
  std::shared_ptr<const ir::Program> program_;
  std::size_t inputs_ = 0;
  std::vector<Mirror> operands_;
};

/// Returns the descriptions of all the trials, one after another.
inline std::string hold_rows_to_the_interpreter(Place place, int trials) {
  std::string described;
  for (int seed = 0; seed < trials && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    described += RowTrial(random, RowTrial::form_for(random, seed), place).run() + '\n';
  }
  return described;
}

}  // namespace lanewise::trial
