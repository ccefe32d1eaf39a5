#include "base/error.hpp"
#include "engine/call.hpp"
#include "lanewise/pointwise.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise {

struct ArgumentReader {
  static Operand read(const Argument& argument) {
    static constexpr std::int64_t kAdjacent = 1;
    switch (argument.kind_) {
      case Argument::Kind::Scalar: return Operand::scalar(argument.scalar_);
      case Argument::Kind::Range:
        return Operand::array(argument.data_, argument.dtype_, {&argument.size_, 1}, &kAdjacent,
                              itemsize(argument.dtype_), argument.writable_);
      case Argument::Kind::View: {
        const View& view = *argument.view_;
        return Operand::array(view.address(), view.dtype(), view.shape(), view.strides().data(),
                              itemsize(view.dtype()), view.writable());
      }
      default: return Operand::absent();
    }
  }
};

namespace {

using Operands = std::array<Operand, kMaxOperands>;

class ArrayFrontend final : public engine::Frontend {
 public:
  ArrayFrontend(const engine::Call& call, std::span<std::optional<Array>> made)
      : call_(call), made_(made) {}

  char* allocate(const engine::NewOutput& output) override {
    const std::size_t operand = call_.formula.parameters.size() + output.index;
    if (call_.operands[operand].is_array()) {
      refuse(ErrorKind::Value, "{} is empty and cannot be resized",
             call_.formula.operand_name(operand));
    }
    plan::Dims strides = output.layout.strides;
    for (std::int64_t& stride : strides) stride /= output.layout.itemsize;
    const std::shared_ptr<char> buffer = runtime::cpu::make_buffer(output.bytes);
    made_[output.index].emplace(
        View(buffer.get(), output.dtype, output.layout.shape, std::move(strides), true), buffer);
    return buffer.get();
  }

 private:
  const engine::Call& call_;
  std::span<std::optional<Array>> made_;
};

/// Outputs past the end of `outputs` are allocated. The call borrows `operands`.
engine::Call make_call(const ops::Formula& formula, const Config& config,
                       std::span<const Argument> inputs, std::span<const Argument> outputs,
                       Operands& operands) {
  std::size_t count = 0;
  for (const Argument& input : inputs) {
    operands[count] = ArgumentReader::read(input);
    if (operands[count].kind == Operand::Kind::Absent) {
      refuse(ErrorKind::Type, "{}: {} is missing", formula.name, formula.operand_name(count));
    }
    ++count;
  }
  for (std::size_t i = 0; i < formula.results.size(); ++i, ++count) {
    operands[count] = i < outputs.size() ? ArgumentReader::read(outputs[i]) : Operand::absent();
    if (operands[count].kind == Operand::Kind::Number) {
      refuse(ErrorKind::Type, "{}: {} is a number; expected an array", formula.name,
             formula.operand_name(count));
    }
  }
  return {formula,
          std::span(operands).first(count),
          {Framework::PyTorch, DType::Float32},
          config,
          engine::threads_for(config)};
}

}  // namespace

namespace detail {

void run(const ops::Formula& formula, const Config& config, std::span<const Argument> inputs,
         std::span<const Argument> outputs, std::span<std::optional<Array>> made) {
  Operands operands;
  const engine::Call call = make_call(formula, config, inputs, outputs, operands);
  ArrayFrontend frontend(call, made);
  engine::run(call, frontend);
}

Plan explain(const ops::Formula& formula, const Config& config, std::span<const Argument> inputs,
             Target target) {
  Operands operands;
  return engine::explain(make_call(formula, config, inputs, {}, operands), target);
}

}  // namespace detail
}  // namespace lanewise
