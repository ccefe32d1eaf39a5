// Holds each op's kernels to the interpreter. With the compiler it makes the record, and then
// without it, on another architecture, it runs the bundle. Run with `make test-aarch64`.

#include <cstring>
#include <iostream>
#include <map>
#include <random>

#include "base/dtype.hpp"
#include "base/text.hpp"
#include "call/probes.hpp"
#include "lanewise/stats.hpp"

namespace {

using namespace lanewise;

constexpr std::int64_t kRows = 3;
constexpr std::int64_t kColumns = 67;
constexpr std::int64_t kElements = kRows * kColumns;

class Result final : public call::Frontend {
 public:
  char* allocate(const call::NewOutput& output) override {
    dtype = output.dtype;
    bytes.resize(output.bytes);
    return bytes.data();
  }
  std::shared_ptr<const void> hold() override { return nullptr; }

  /// The parts of each element, with all NaNs alike.
  std::vector<std::uint64_t> values() const {
    const DType part = part_dtype(dtype);
    const auto size = static_cast<std::size_t>(itemsize(part));
    const std::uint64_t magnitude = value_mask(part) >> 1U;
    const unsigned fraction = size == 8 ? 52 : size == 4 ? 23 : part == DType::Float16 ? 10 : 7;
    std::vector<std::uint64_t> found(bytes.size() / size);
    for (std::size_t i = 0; i < found.size(); ++i) {
      std::memcpy(&found[i], &bytes[i * size], size);
      if (is_float(part) && (found[i] & magnitude) > magnitude >> fraction << fraction)
        found[i] = magnitude;
    }
    return found;
  }

  DType dtype = DType::Bool;
  std::string bytes;
};

/// Every operand is an input, and every setting is 2.
std::shared_ptr<const ops::Formula> formula_of(const ops::Op& op) {
  const auto parameters = std::span(op.parameters).first(op.arity());
  const auto inputs = parameters.size() - static_cast<std::size_t>(std::ranges::count_if(
                                              parameters, &ops::Parameter::is_setting));
  ops::FormulaBuilder builder(std::string(op.name), std::vector<std::string>(inputs, "x"));
  std::vector<ops::StepId> args;
  ops::StepId next = 0;
  for (const ops::Parameter& parameter : parameters)
    args.push_back(parameter.is_setting() ? builder.constant(Scalar::of(2)) : next++);
  const ops::StepId result = builder.apply(op, args);
  return std::move(builder).finish({result});
}

/// Small numbers of both signs, none of which is 0.
std::string numbers_of(DType dtype) {
  std::mt19937 random(0);  // NOLINT(*-msc51-cpp)
  std::vector<float> numbers(4 * kElements);
  for (float& number : numbers) {
    const auto drawn = static_cast<float>(random() % 4096);
    number = (drawn / 512 + (is_inexact(dtype) ? 0.01F : 1)) * (random() % 4 == 0 ? -1.0F : 1.0F);
  }
  ops::FormulaBuilder builder("cast", {"x"});
  const ops::StepId cast = builder.cast(0, dtype);
  const std::array<std::int64_t, 2> layout{std::ssize(numbers), 1};
  const std::array operands{
      Operand::array(numbers.data(), DType::Float32, {layout.data(), 1}, &layout[1], 4, false),
      Operand::absent()};
  Result result;
  call::interpret(
      {*std::move(builder).finish({cast}), operands, {Framework::PyTorch, DType::Float32}, {}, 1},
      result);
  return result.bytes;
}

/// Nothing if the op does not take the dtype.
std::optional<bool> agrees(const ops::Formula& formula, DType dtype, const std::string& numbers,
                           std::array<std::int64_t, 2> strides) {
  const std::array shape{kRows, kColumns};
  std::vector<Operand> operands;
  for (std::size_t i = 0; i < formula.parameters.size(); ++i) {
    const char* first = &numbers[(kColumns + 7 * i) * static_cast<std::size_t>(itemsize(dtype))];
    operands.push_back(Operand::array(first, dtype, shape, strides.data(), itemsize(dtype), false));
  }
  operands.push_back(Operand::absent());
  const call::Call call{formula, operands, {Framework::PyTorch, DType::Float32}, {}, 2};
  Result expected;
  try {
    call::interpret(call, expected);
  } catch (const Error&) {
    return std::nullopt;
  }
  Result ours;
  call::run(call, ours);
  return ours.values() == expected.values();
}

}  // namespace

/// With an argument, it adds layouts that the record has not seen.
int main(int count, char** /*arguments*/) {
  std::vector<std::array<std::int64_t, 2>> layouts{{kColumns, 1}};
  if (count > 1) layouts.insert(layouts.end(), {{2 * kColumns, 2}, {kColumns, -1}, {1, 0}});
  std::map<std::optional<bool>, int> counts;
  for (const DType dtype : {DType::UInt8, DType::Int32, DType::Int64, DType::Float16,
                            DType::BFloat16, DType::Float32, DType::Float64, DType::Complex64}) {
    const std::string numbers = numbers_of(dtype);
    for (const ops::Family& family : ops::op_table()) {
      for (const ops::Op& op : family.ops) {
        for (const auto& strides : layouts) {
          const std::optional<bool> same = agrees(*formula_of(op), dtype, numbers, strides);
          ++counts[same];
          if (same == false) std::cout << fmt::format("{} differs in {}\n", op.name, dtype);
        }
      }
    }
  }
  std::cout << fmt::format("{} calls agree with the interpreter, and {} differ; {} compiles\n",
                           counts[true], counts[false], stats().compiles);
  return counts[false] == 0 && counts[true] > 0 ? 0 : 1;
}
