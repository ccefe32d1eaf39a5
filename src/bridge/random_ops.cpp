#include "bridge/random_ops.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/strides.h>
#include <torch/library.h>

#include "bridge/tensor_draw.hpp"
#include "bridge/tensors.hpp"

namespace lanewise::bridge {
namespace {

constinit TakeDraw take_draw = nullptr;

/// `numbers` are the arguments between the tensor and the generator.
Draw draw_of(Distribution distribution, c10::ArrayRef<c10::IValue> numbers) {
  Draw draw{distribution};
  if (distribution != Distribution::Integers) {
    if (numbers[0].isScalar()) draw.first = numbers[0].toScalar().toDouble();
    if (numbers.size() == 2) draw.second = numbers[1].toScalar().toDouble();
  } else if (!numbers.empty()) {
    draw.from = numbers.size() == 2 ? numbers[0].toInt() : 0;
    if (!numbers.back().isNone()) draw.to = numbers.back().toInt();
  }
  return draw;
}

/// `arguments` are the last four of both ops: the dtype, the distribution and its two numbers.
at::Tensor new_draw(c10::IntArrayRef shape, c10::DimVector strides,
                    c10::ArrayRef<c10::IValue> arguments) {
  const std::optional<DType> dtype = find_dtype(arguments[0].toScalarType());
  const std::int64_t distribution = arguments[1].toInt();
  TORCH_CHECK(dtype, "lanewise::draw: ", arguments[0].toScalarType(), " is not supported");
  TORCH_CHECK(distribution >= 0 && distribution < static_cast<std::int64_t>(Distribution::Count),
              "lanewise::draw: there is no distribution ", distribution);
  const Draw draw = draw_of(static_cast<Distribution>(distribution), arguments.slice(2));
  for (std::int64_t& stride : strides) stride *= itemsize(*dtype);
  at::Tensor tensor =
      new_tensor(*dtype, {shape.data(), shape.size()}, {strides.data(), strides.size()}, {});
  TensorDraw call(tensor, draw, {}, std::nullopt);
  if (take_draw(nullptr, call) != Outcome::Ran) draw_natively(tensor, draw, {}, std::nullopt);
  return tensor;
}

void draw_of_size(const c10::OperatorHandle& /*op*/, c10::Stack* stack) {
  const c10::ArrayRef<c10::IValue> given = torch::jit::last(*stack, 5);
  const c10::DimVector shape = given[0].toDimVector();
  at::Tensor made = new_draw(shape, c10::contiguous_strides(shape), given.slice(1));
  torch::jit::drop(*stack, given.size());
  stack->emplace_back(std::move(made));
}

/// Those of `empty_like`.
c10::DimVector strides_like(const at::Tensor& model, bool row_major) {
  if (row_major) return c10::contiguous_strides(model.sizes());
  if (model.is_non_overlapping_and_dense()) return c10::DimVector(model.strides());
  return c10::DimVector(c10::IntArrayRef(at::infer_dense_strides(model.sizes(), model.strides())));
}

void draw_like_model(const c10::OperatorHandle& /*op*/, c10::Stack* stack) {
  const c10::ArrayRef<c10::IValue> given = torch::jit::last(*stack, 6);
  const at::Tensor& model = given[0].toTensor();
  at::Tensor made = new_draw(model.sizes(), strides_like(model, given[1].toBool()), given.slice(2));
  torch::jit::drop(*stack, given.size());
  stack->emplace_back(std::move(made));
}

}  // namespace

void serve_draws(TakeDraw take) {
  take_draw = take;
  using torch::CppFunction;
  // Never destroyed, since a compiled graph may hold the ops.
  auto& library = *new torch::Library(torch::Library::FRAGMENT, "lanewise", std::nullopt, "", 0);
  const std::string rest =
      "ScalarType dtype, int distribution, Scalar first, Scalar second) -> Tensor";
  const std::vector<at::Tag> tags{at::Tag::nondeterministic_seeded};
  library.def(("draw(SymInt[] size, " + rest).c_str(), tags);
  library.def(("draw_like(Tensor model, bool row_major, " + rest).c_str(), tags);
  library.impl("draw", torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd,
                                       CppFunction::makeFromBoxedFunction<draw_of_size>()));
  library.impl("draw_like", torch::dispatch(c10::DispatchKey::CPU,
                                            CppFunction::makeFromBoxedFunction<draw_like_model>()));
}

Outcome offer_draw(Distribution distribution, c10::ArrayRef<c10::IValue> arguments,
                   const takeover::Scope& scope) {
  const c10::ArrayRef<c10::IValue> numbers = arguments.slice(1, arguments.size() - 2);
  const bool has_chances = !numbers.empty() && numbers[0].isTensor();
  TensorDraw call(arguments[0].toTensor(), draw_of(distribution, numbers),
                  has_chances ? numbers[0].toTensor() : at::Tensor(),
                  arguments.back().toOptional<at::Generator>());
  return take_draw(&scope, call);
}

}  // namespace lanewise::bridge
