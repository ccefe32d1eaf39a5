#include "bridge/tensor_draw.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <mutex>
#include <typeinfo>

#include "bridge/scopes.hpp"
#include "bridge/tensors.hpp"

namespace lanewise::bridge {
namespace {

/// PyTorch's `left_` is one more than the words that are left. A new seed has none.
bool read_state(const at::mt19937_data_pod& data, TwisterState& state) {
  state.words = data.state_;
  state.used = data.left_ == 1 ? TwisterState::kWords : data.next_;
  return static_cast<std::size_t>(data.left_) + state.used == TwisterState::kWords + 1;
}

void write_state(const TwisterState& state, at::mt19937 engine, at::CPUGeneratorImpl& generator) {
  engine.set_data({.seed_ = engine.seed(),
                   .left_ = static_cast<int>(TwisterState::kWords + 1 - state.used),
                   .seeded_ = true,
                   .next_ = static_cast<std::uint32_t>(state.used),
                   .state_ = state.words});
  generator.set_engine(engine);
}

/// Whether each dimension steps over all of those with smaller strides. PyTorch then draws the
/// elements in the order of their addresses.
bool has_nested_strides(const at::Tensor& tensor) {
  c10::SmallVector<std::pair<std::int64_t, std::int64_t>, 6> dimensions;
  for (std::int64_t i = 0; i < tensor.dim(); ++i)
    dimensions.emplace_back(tensor.stride(i), tensor.size(i));
  std::sort(dimensions.begin(), dimensions.end());
  std::int64_t last = 0;
  for (const auto& [stride, size] : dimensions) {
    if (stride == 0 || (size > 1 && stride <= last)) return false;
    last += stride * (size - 1);
  }
  return true;
}

/// A new tensor whose elements are in the same order in memory, with no gaps.
at::Tensor packed_like(const at::Tensor& model, DType dtype) {
  std::vector<std::int64_t> strides = at::infer_dense_strides(model.sizes(), model.strides());
  for (std::int64_t& stride : strides) stride *= itemsize(dtype);
  return new_tensor(dtype, {model.sizes().data(), strides.size()}, strides, {});
}

bool is_plain_memory(const at::Tensor& tensor) {
  return tensor.is_cpu() && has_plain_keys(tensor) && find_dtype(tensor.scalar_type()) &&
         !storage_was_freed(tensor);
}

}  // namespace

void draw_natively(at::Tensor& tensor, const Draw& draw, const at::Tensor& chances,
                   const std::optional<at::Generator>& generator) {
  namespace ops = at::_ops;
  const Suspension native_only;
  const c10::DispatchKeySet cpu(c10::DispatchKey::CPU);
  if (chances.defined()) {
    ops::bernoulli__Tensor::redispatch(cpu, tensor, chances, generator);
  } else if (draw.distribution == Distribution::Bernoulli) {
    ops::bernoulli__float::redispatch(cpu, tensor, draw.first, generator);
  } else if (draw.distribution == Distribution::Uniform) {
    ops::uniform_::redispatch(cpu, tensor, draw.first, draw.second, generator);
  } else if (draw.distribution == Distribution::Normal) {
    ops::normal_::redispatch(cpu, tensor, draw.first, draw.second, generator);
  } else if (draw.from) {
    ops::random__from::redispatch(cpu, tensor, *draw.from, draw.to, generator);
  } else {
    ops::random_::redispatch(cpu, tensor, generator);
  }
}

int TensorDraw::threads() const {
  return at::get_num_threads();
}

Outcome TensorDraw::describe(Draw& described) {
  if (!is_plain_memory(tensor_)) return Outcome::Unsupported;
  if (tensor_.numel() == 0) return Outcome::Empty;
  if (!generator_ || !generator_->defined()) generator_ = at::detail::getDefaultCPUGenerator();
  const c10::GeneratorImpl& generator = *generator_->unsafeGetGeneratorImpl();
  if (typeid(generator) != typeid(at::CPUGeneratorImpl)) return Outcome::Unsupported;
  if (!tensor_.is_contiguous() || chances_.defined()) {
    // There PyTorch's normals come from another method, one at a time.
    if (draw_.distribution == Distribution::Normal) return Outcome::Settings;
    if (!has_nested_strides(tensor_)) return Outcome::Refused;
  }
  described = draw_;
  described.dtype = find_dtype(tensor_.scalar_type()).value();
  described.count = tensor_.numel();
  return chances_.defined() ? describe_chances(described) : Outcome::Ran;
}

Outcome TensorDraw::describe_chances(Draw& described) {
  if (!is_plain_memory(chances_)) return Outcome::Unsupported;
  const c10::ScalarType type = chances_.scalar_type();
  if (!c10::isFloatingType(type) || c10::isFloat8Type(type) || chances_.is_alias_of(tensor_) ||
      !at::is_expandable_to(chances_.sizes(), tensor_.sizes()))
    return Outcome::Refused;
  described.chance_dtype = type == c10::kDouble ? DType::Float64 : DType::Float32;
  if (c10::isReducedFloatingType(type) || chances_.sizes() != tensor_.sizes() ||
      chances_.strides() != tensor_.strides() || !tensor_.is_non_overlapping_and_dense()) {
    const Suspension native_only;
    chances_ = packed_like(tensor_, described.chance_dtype).copy_(chances_);
  }
  described.chances = chances_.const_data_ptr();
  return Outcome::Ran;
}

bool TensorDraw::rehearse(const Draw& draw, TwisterState& state, char* elements) const {
  const Rehearsing unseen;
  const auto vector_of = [&](DType dtype) {
    const std::int64_t stride = itemsize(dtype);
    return new_tensor(dtype, {&draw.count, 1}, {&stride, 1}, {});
  };
  at::Tensor tensor = vector_of(draw.dtype);
  at::Tensor chances;
  if (draw.chances != nullptr) {
    chances = vector_of(draw.chance_dtype);
    std::memcpy(chances.mutable_data_ptr(), draw.chances, chances.nbytes());
  }
  const at::Generator generator = at::detail::createCPUGenerator();
  auto& own = *generator.get<at::CPUGeneratorImpl>();
  write_state(state, own.engine(), own);
  try {
    draw_natively(tensor, draw, chances, generator);
  } catch (const c10::Error&) {
    return false;
  }
  std::memcpy(elements, tensor.const_data_ptr(), tensor.nbytes());
  return read_state(own.engine().data(), state);
}

bool TensorDraw::fill(FunctionRef<void(TwisterState& state, char* elements)> write) {
  const at::Tensor packed = tensor_.is_non_overlapping_and_dense()
                                ? tensor_
                                : packed_like(tensor_, find_dtype(tensor_.scalar_type()).value());
  char* const elements = static_cast<char*>(packed.mutable_data_ptr());
  auto& generator = *generator_.value().get<at::CPUGeneratorImpl>();
  {
    const std::lock_guard lock(generator.mutex_);
    const at::mt19937 engine = generator.engine();
    TwisterState state;  // NOLINT(*-member-init)
    if (!read_state(engine.data(), state)) return false;
    write(state, elements);
    write_state(state, engine, generator);
  }
  if (!packed.is_same(tensor_)) {
    const Suspension native_only;
    at::_ops::copy_::redispatch(c10::DispatchKeySet(c10::DispatchKey::CPU),
                                const_cast<at::Tensor&>(tensor_), packed, false);
  }
  return true;
}

}  // namespace lanewise::bridge
