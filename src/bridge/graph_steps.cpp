#include "bridge/graph_steps.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>
#include <ATen/ScalarOps.h>
#include <ATen/TensorUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <c10/util/strides.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <map>

#include "bridge/graph_values.hpp"
#include "bridge/tensors.hpp"
#include "lanewise/error.hpp"

namespace lanewise::bridge {
namespace {

using ValueRefs = std::vector<ValueRef>;

c10::DimVector integers_at(const GraphFrame& frame, std::span<const ValueRef> refs) {
  c10::DimVector integers;
  for (const ValueRef ref : refs) integers.push_back(frame[ref].toInt());
  return integers;
}

/// A view that autograd does not know of.
at::Tensor untracked_view(const at::Tensor& base, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                          std::int64_t offset) {
  if (!has_plain_keys(base)) return base.as_strided(sizes, strides, offset);
  at::Tensor view = at::detail::make_tensor<c10::TensorImpl>(
      c10::TensorImpl::VIEW, c10::Storage(base.storage()), base.key_set(), base.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  return view;
}

/// Calls an op through the dispatcher. A result that is a list gives a value for each item.
class OpStep final : public GraphStep {
 public:
  OpStep(const pybind11::tuple& action, const pybind11::list& arguments, const GraphFrame& frame)
      : op_(c10::Dispatcher::singleton().findSchemaOrThrow(action[0].cast<std::string>().c_str(),
                                                           action[1].cast<std::string>().c_str())),
        skipped_(action[2].cast<bool>() ? kAboveKernels : c10::autocast_dispatch_keyset) {
    for (const pybind11::handle given : arguments) {
      Argument argument{op_.schema().arguments().at(arguments_.size()).type()};
      if (const auto* optional = argument.type->castRaw<c10::OptionalType>())
        argument.type = c10::TypePtr(optional->getElementType());
      argument.is_list = pybind11::isinstance<pybind11::list>(given);
      argument.refs =
          argument.is_list ? given.cast<ValueRefs>() : ValueRefs{given.cast<ValueRef>()};
      if (std::ranges::all_of(argument.refs, [](ValueRef ref) { return ref < 0; }))
        argument.constant = argument.value_in(frame);
      arguments_.push_back(std::move(argument));
    }
  }

  void run(GraphFrame& frame, std::span<c10::IValue> results) const override {
    std::vector<c10::IValue>& stack = frame.stack;
    for (const Argument& argument : arguments_)
      stack.push_back(argument.constant ? *argument.constant : argument.value_in(frame));
    {
      const c10::impl::ExcludeDispatchKeyGuard guard(skipped_);
      op_.callBoxed(stack);
    }
    std::size_t count = 0;
    const auto keep = [&](c10::IValue value) {
      if (count < results.size()) results[count] = std::move(value);
      ++count;
    };
    for (c10::IValue& returned : stack) {
      if (!returned.isList()) {
        keep(std::move(returned));
        continue;
      }
      for (const c10::IValue& item : returned.toListRef()) keep(item);
    }
    stack.clear();
    TORCH_CHECK(count == results.size(), op_.operator_name(), " gave ", count,
                " results, and was traced with ", results.size());
  }

 private:
  /// The graph has its casts and its backward already.
  static constexpr c10::DispatchKeySet kAboveKernels =
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

  struct Argument {
    c10::TypePtr type;
    bool is_list = false;
    ValueRefs refs{};
    std::optional<c10::IValue> constant{};

    c10::IValue value_in(const GraphFrame& frame) const {
      if (!is_list) return converted(frame[refs[0]], *type);
      const c10::TypePtr& element = type->containedType(0);
      c10::impl::GenericList list(element);
      list.reserve(refs.size());
      for (const ValueRef ref : refs) list.push_back(converted(frame[ref], *element));
      return list;
    }
  };

  /// A number takes the parameter's type, as it does in a call from Python.
  static c10::IValue converted(const c10::IValue& value, const c10::Type& type) {
    if (!value.isScalar()) return value;
    switch (type.kind()) {
      case c10::TypeKind::FloatType: return value.toScalar().toDouble();
      case c10::TypeKind::IntType: return value.toScalar().toLong();
      case c10::TypeKind::BoolType: return value.toScalar().toBool();
      case c10::TypeKind::TensorType: return at::native::wrapped_scalar_tensor(value.toScalar());
      default: return value;
    }
  }

  c10::OperatorHandle op_;
  c10::DispatchKeySet skipped_;
  std::vector<Argument> arguments_;
};

/// Makes a view with no dispatch. Its arguments are those of `TensorGraph::ViewKind`.
class ViewStep final : public GraphStep {
 public:
  ViewStep(const std::string& kind, ValueRefs arguments) : arguments_(std::move(arguments)) {
    static const std::map<std::string, Change> kChanges{{"reshape", reshape},
                                                        {"permute", permute},
                                                        {"expand", expand},
                                                        {"slice", slice},
                                                        {"select", select}};
    change_ = kChanges.at(kind);
  }

  void run(GraphFrame& frame, std::span<c10::IValue> results) const override {
    results[0] = change_(frame[arguments_[0]].toTensor(),
                         integers_at(frame, std::span(arguments_).subspan(1)));
  }

 private:
  using Change = at::Tensor (*)(const at::Tensor& base, const c10::DimVector& given);

  static at::Tensor reshape(const at::Tensor& base, const c10::DimVector& shape) {
    const auto strides = at::detail::computeStride(base.sizes(), base.strides(), shape);
    if (!strides || c10::multiply_integers(shape) != base.numel()) return base.reshape(shape);
    return untracked_view(base, shape, *strides, base.storage_offset());
  }

  static at::Tensor permute(const at::Tensor& base, const c10::DimVector& order) {
    c10::DimVector sizes;
    c10::DimVector strides;
    for (const std::int64_t dim : order) {
      sizes.push_back(base.size(dim));
      strides.push_back(base.stride(dim));
    }
    return untracked_view(base, sizes, strides, base.storage_offset());
  }

  static at::Tensor expand(const at::Tensor& base, const c10::DimVector& shape) {
    const auto made = at::inferExpandGeometry_dimvector(base.sizes(), base.strides(), shape);
    return untracked_view(base, made.sizes, made.strides, base.storage_offset());
  }

  static at::Tensor slice(const at::Tensor& base, const c10::DimVector& given) {
    const auto dim = static_cast<std::size_t>(c10::maybe_wrap_dim(given[0], base.dim()));
    c10::DimVector sizes(base.sizes());
    c10::DimVector strides(base.strides());
    const auto clipped = [size = sizes[dim]](std::int64_t end) {
      return std::clamp<std::int64_t>(end < 0 ? end + size : end, 0, size);
    };
    const std::int64_t start = clipped(given[1]);
    const std::int64_t length = clipped(given[2]) - start;
    const std::int64_t offset = base.storage_offset() + start * strides[dim];
    TORCH_CHECK(given[3] > 0, "slice step must be positive");
    sizes[dim] = length > 0 ? (length - 1) / given[3] + 1 : 0;
    strides[dim] *= std::min(given[3], std::max<std::int64_t>(length, 1));
    return untracked_view(base, sizes, strides, offset);
  }

  static at::Tensor select(const at::Tensor& base, const c10::DimVector& given) {
    const std::int64_t dim = c10::maybe_wrap_dim(given[0], base.dim());
    const std::int64_t index = given[1] < 0 ? given[1] + base.size(dim) : given[1];
    if (index < 0 || index >= base.size(dim)) return base.select(dim, given[1]);
    c10::DimVector sizes(base.sizes());
    c10::DimVector strides(base.strides());
    sizes.erase(sizes.begin() + dim);
    strides.erase(strides.begin() + dim);
    return untracked_view(base, sizes, strides, base.storage_offset() + index * base.stride(dim));
  }

  ValueRefs arguments_;
  Change change_;
};

/// Makes a row-major tensor on the CPU, from Lanewise's pool, for an op to write.
class EmptyStep final : public GraphStep {
 public:
  EmptyStep(pybind11::handle dtype, ValueRefs shape)
      : dtype_(find_dtype(to_op_constant(dtype).toScalarType()).value()),
        shape_(std::move(shape)) {}

  void run(GraphFrame& frame, std::span<c10::IValue> results) const override {
    const c10::DimVector shape = integers_at(frame, shape_);
    c10::DimVector strides = c10::contiguous_strides(shape);
    for (std::int64_t& stride : strides) stride *= itemsize(dtype_);
    results[0] = new_tensor(dtype_, shape, strides, {});
  }

 private:
  DType dtype_;
  ValueRefs shape_;
};

/// Computes a size from two integers, or from a tensor and a dimension, by Python's rules.
class SizeStep final : public GraphStep {
 public:
  SizeStep(const std::string& name, ValueRefs arguments) : arguments_(std::move(arguments)) {
    using Int = std::int64_t;
    static const std::map<std::string, Function> kFunctions{
        {"size", nullptr},
        {"add", [](Int a, Int b, Int& c) { return __builtin_add_overflow(a, b, &c); }},
        {"sub", [](Int a, Int b, Int& c) { return __builtin_sub_overflow(a, b, &c); }},
        {"mul", [](Int a, Int b, Int& c) { return __builtin_mul_overflow(a, b, &c); }},
        {"floordiv", floor_divide},
        {"mod", modulo},
        {"sym_max", [](Int a, Int b, Int& c) { return c = std::max(a, b), false; }},
        {"sym_min", [](Int a, Int b, Int& c) { return c = std::min(a, b), false; }}};
    function_ = kFunctions.at(name);
  }

  void run(GraphFrame& frame, std::span<c10::IValue> results) const override {
    const c10::IValue& first = frame[arguments_[0]];
    const std::int64_t second = frame[arguments_[1]].toInt();
    std::int64_t result = 0;
    if (function_ == nullptr) {
      result = first.toTensor().size(second);
    } else if (function_(first.toInt(), second, result)) {
      throw Error(ErrorKind::Overflow, "an integer of a compiled graph does not fit 64 bits");
    }
    results[0] = result;
  }

 private:
  /// Returns whether the result overflows.
  using Function = bool (*)(std::int64_t a, std::int64_t b, std::int64_t& result);

  static bool modulo(std::int64_t a, std::int64_t b, std::int64_t& result) {
    if (b == 0) throw Error(ErrorKind::ZeroDivision, "integer division or modulo by zero");
    result = b == -1 ? 0 : a % b;
    if (result != 0 && (result < 0) != (b < 0)) result += b;
    return false;
  }

  static bool floor_divide(std::int64_t a, std::int64_t b, std::int64_t& result) {
    if (b == -1) return __builtin_mul_overflow(a, b, &result);
    modulo(a, b, result);
    result = a / b - (result != 0 && (a < 0) != (b < 0) ? 1 : 0);
    return false;
  }

  ValueRefs arguments_;
  Function function_;
};

class KernelStep final : public GraphStep {
 public:
  KernelStep(std::shared_ptr<const GraphKernel> kernel, const pybind11::tuple& action,
             ValueRefs inputs)
      : kernel_(std::move(kernel)),
        label_(action[1].cast<std::string>()),
        is_last_use_(action[2].cast<std::vector<bool>>()),
        inputs_(std::move(inputs)) {}

  void run(GraphFrame& frame, std::span<c10::IValue> results) const override {
    RECORD_FUNCTION(label_.c_str(), c10::ArrayRef<const c10::IValue>{});
    frame.operands.clear();
    for (const ValueRef ref : inputs_) frame.operands.push_back(operand_of(frame[ref]));
    Call call(*this, frame, results);
    kernel_->run(call);
    frame.stack.clear();
  }

 private:
  class Call final : public KernelCall {
   public:
    Call(const KernelStep& step, GraphFrame& frame, std::span<c10::IValue> results)
        : step_(step), frame_(frame), results_(results) {
      inputs = frame.operands;
      default_float = default_dtype();
      threads = at::get_num_threads();
    }

    char* allocate(DType dtype, std::span<const std::int64_t> shape,
                   std::span<const std::int64_t> strides, Place place,
                   std::optional<std::size_t> donor) override {
      at::Tensor made = donor && is_spare(*donor)
                            ? untracked_view(input(*donor), {shape.data(), shape.size()},
                                             in_elements(strides, dtype), 0)
                            : new_tensor(dtype, shape, strides, place);
      void* data = made.mutable_data_ptr();
      // Temporaries are tensors too, so that PyTorch's allocator orders their reuse on a device.
      (count_ < results_.size() ? results_[count_++] : frame_.stack.emplace_back()) =
          std::move(made);
      return static_cast<char*>(data);
    }

   private:
    const at::Tensor& input(std::size_t index) const {
      return frame_[step_.inputs_[index]].toTensor();
    }

    /// Whether nothing else can reach its memory, and it fills all of that.
    bool is_spare(std::size_t index) const {
      const at::Tensor& tensor = input(index);
      const c10::Storage& storage = tensor.storage();
      return step_.is_last_use_[index] && tensor.is_cpu() && tensor.use_count() == 1 &&
             storage.use_count() == 1 && storage.resizable() && storage.nbytes() == tensor.nbytes();
    }

    const KernelStep& step_;
    GraphFrame& frame_;
    std::span<c10::IValue> results_;
    std::size_t count_ = 0;
  };

  static Operand operand_of(const c10::IValue& value) {
    if (value.isInt()) return Operand::scalar(Scalar::of(value.toInt()));
    const at::Tensor& tensor = value.toTensor();
    const std::optional<DType> dtype = find_dtype(tensor.scalar_type());
    TORCH_CHECK_TYPE(dtype && has_plain_keys(tensor), "a tensor of dtype ", tensor.scalar_type(),
                     " with ", tensor.key_set(), " was traced as a plain strided tensor");
    TORCH_CHECK(!storage_was_freed(tensor), "a tensor has elements, but its storage was freed");
    return to_operand(tensor, *dtype, false);
  }

  std::shared_ptr<const GraphKernel> kernel_;
  std::string label_;
  std::vector<bool> is_last_use_;
  ValueRefs inputs_;
};

class PythonStep final : public GraphStep {
 public:
  PythonStep(Py_ssize_t function, ValueRefs arguments)
      : function_(function), arguments_(std::move(arguments)) {}

  void run(GraphFrame& frame, std::span<c10::IValue> results) const override {
    const pybind11::gil_scoped_acquire gil;
    pybind11::list given;
    for (const ValueRef ref : arguments_) given.append(from_graph_value(frame[ref]));
    const pybind11::handle function = PyTuple_GET_ITEM(frame.functions.ptr(), function_);
    results[0] = to_graph_value(function(given));
  }

 private:
  Py_ssize_t function_;
  ValueRefs arguments_;
};

}  // namespace

std::unique_ptr<const GraphStep> read_step(
    const std::string& kind, const pybind11::tuple& action, const pybind11::list& arguments,
    const GraphFrame& frame, std::span<const std::shared_ptr<const GraphKernel>> kernels) {
  if (kind == "op") return std::make_unique<OpStep>(action, arguments, frame);
  auto refs = arguments.cast<ValueRefs>();
  if (kind == "view") return std::make_unique<ViewStep>(action[0].cast<std::string>(), refs);
  if (kind == "size") return std::make_unique<SizeStep>(action[0].cast<std::string>(), refs);
  if (kind == "empty") return std::make_unique<EmptyStep>(action[0], refs);
  if (kind == "python") return std::make_unique<PythonStep>(action[0].cast<Py_ssize_t>(), refs);
  return std::make_unique<KernelStep>(kernels[action[0].cast<std::size_t>()], action, refs);
}

}  // namespace lanewise::bridge
