#include <algorithm>

#include "api/arguments.hpp"
#include "api/current_stream.hpp"
#include "api/deferral.hpp"
#include "backends/registry.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "lanewise/pointwise.hpp"
#include "program/preparation.hpp"
#include "runtime/retirement.hpp"

namespace lanewise {

namespace {

using detail::ArgumentReader;
using Operands = std::array<Operand, kMaxOperands>;

class ArrayFrontend final : public call::Frontend {
 public:
  ArrayFrontend(const call::Call& call, std::span<const Argument> inputs,
                std::span<const Argument> outputs, std::span<std::optional<Array>> made)
      : call_(call), given_{inputs, outputs}, made_(made) {}

  char* allocate(const call::NewOutput& output) override {
    const std::size_t operand = call_.formula.parameters.size() + output.index;
    if (call_.operands[operand].is_array()) {
      refuse(ErrorKind::Value, "{} is empty and cannot be resized",
             call_.formula.operand_name(operand));
    }
    if (program::Preparation* recorder = program::Preparation::current()) {
      const Operand temporary = recorder->add_temporary(output);
      made_[output.index].emplace(ArgumentReader::view_of(temporary, recorder->id()), nullptr);
      return temporary.data;
    }
    const std::shared_ptr<char> buffer = backends::make_buffer(output.place, output.bytes);
    const Operand array = Operand::array(buffer.get(), output.dtype, output.layout.shape,
                                         output.layout.strides.data(), 1, true, output.place);
    made_[output.index].emplace(ArgumentReader::view_of(array, 0), buffer);
    return buffer.get();
  }

  std::shared_ptr<const void> hold() override {
    std::vector<std::shared_ptr<void>> owners;
    const auto add = [&](const Argument& argument) {
      ArgumentReader::check_lasts(argument);
      if (auto owner = ArgumentReader::owner_of(argument)) owners.push_back(std::move(owner));
    };
    for (const std::span<const Argument> arguments : given_) std::ranges::for_each(arguments, add);
    for (const std::optional<Array>& array : made_) {
      if (array) add(*array);
    }
    return owners.empty() ? nullptr : std::make_shared<decltype(owners)>(std::move(owners));
  }

 private:
  const call::Call& call_;
  std::array<std::span<const Argument>, 2> given_;
  std::span<std::optional<Array>> made_;
};

bool is_double(DType dtype) {
  return dtype == DType::Float64 || dtype == DType::Complex128;
}

/// What an integer becomes where it meets a float number, as in `index() * 0.1`. Code that works in
/// double gets no float32 that it did not ask for.
DType default_float_for(const ops::Formula& formula, std::span<const Operand> operands) {
  // Of the arrays with dimensions, of those with none, and of the numbers.
  std::array<std::optional<bool>, 3> has_double;
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::Absent || !is_inexact(operand.dtype)) continue;
    std::optional<bool>& found = has_double[!operand.is_array() ? 2 : operand.rank == 0 ? 1 : 0];
    found = found.value_or(false) || is_double(operand.dtype);
  }
  const bool only_numbers = std::ranges::none_of(operands, &Operand::is_array);
  const bool given = has_double[0].value_or(has_double[1].value_or(only_numbers && has_double[2]));
  const auto casts_to_double = [](const ops::Step& step) {
    return step.kind == ops::Step::Kind::Cast && is_double(step.dtype);
  };
  return given || std::ranges::any_of(formula.steps, casts_to_double) ? DType::Float64
                                                                      : DType::Float32;
}

/// Outputs past the end of `outputs` are allocated. The call borrows `operands`.
call::Call make_call(const ops::Formula& formula, const Config& config,
                     std::span<const Argument> inputs, std::span<const Argument> outputs,
                     Operands& operands, bool touches_elements) {
  std::size_t count = 0;
  const auto read = [&](const Argument& argument) {
    try {
      return touches_elements ? ArgumentReader::read(argument) : ArgumentReader::peek(argument);
    } catch (const Error& error) {
      refuse(error.kind(), "{}: {} {}", formula.name, formula.operand_name(count), error.what());
    }
  };
  for (const Argument& input : inputs) {
    operands[count] = read(input);
    if (operands[count].kind == Operand::Kind::Absent) {
      refuse(ErrorKind::Type, "{}: {} is missing", formula.name, formula.operand_name(count));
    }
    ++count;
  }
  for (std::size_t i = 0; i < formula.results.size(); ++i, ++count) {
    operands[count] = i < outputs.size() ? read(outputs[i]) : Operand::absent();
    if (operands[count].kind == Operand::Kind::Number) {
      refuse(ErrorKind::Type, "{}: {} is a number; expected an array", formula.name,
             formula.operand_name(count));
    }
  }
  return {formula,
          std::span(operands).first(count),
          {Framework::PyTorch, default_float_for(formula, std::span(operands).first(count))},
          config,
          call::threads_for(config)};
}

}  // namespace

namespace detail {

void run(const ops::Formula& formula, const Config& config, std::span<const Argument> inputs,
         std::span<const Argument> outputs, std::span<std::optional<Array>> made) {
  Operands operands;
  Deferral* deferral = Deferral::current;
  const bool defers = deferral != nullptr && current_stream == nullptr &&
                      call::this_thread.recorder == nullptr && deferral->watches(inputs) &&
                      deferral->watches(outputs);
  const call::Call call =
      call::send_to(current_stream, make_call(formula, config, inputs, outputs, operands, !defers));
  if (call.sink != nullptr) runtime::collect();
  ArrayFrontend frontend(call, inputs, outputs, made);
  defers ? deferral->add(call, frontend, inputs, outputs, made) : call::run(call, frontend);
}

Plan explain(const ops::Formula& formula, const Config& config, std::span<const Argument> inputs,
             std::optional<Target> target) {
  Operands operands;
  return call::explain(make_call(formula, config, inputs, {}, operands, false), target);
}

}  // namespace detail
}  // namespace lanewise
