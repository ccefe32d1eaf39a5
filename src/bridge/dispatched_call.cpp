#include "bridge/dispatched_call.hpp"

#include <ATen/Context.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/Parallel.h>
#include <ATen/ops/fill_ops.h>
#include <c10/core/InferenceMode.h>

#include "bridge/scopes.hpp"
#include "bridge/tensors.hpp"

namespace lanewise::bridge {
namespace {

/// A Python number reaches an op that wants a tensor as one with a mark.
bool is_wrapped_number(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

Argument unwrapped(const at::Tensor& tensor) {
  const void* data = tensor.const_data_ptr();
  const auto as = [&]<class T>(T /*model*/) {
    return Argument::of(c10::Scalar(*static_cast<const T*>(data)));
  };
  switch (tensor.scalar_type()) {
    case c10::ScalarType::Double: return as(double{});
    case c10::ScalarType::Long: return as(std::int64_t{});
    case c10::ScalarType::Bool: return as(bool{});
    case c10::ScalarType::ComplexDouble: return as(c10::complex<double>{});
    default: return {.code = kUnknown};
  }
}

/// A Number or a Choice, or a Tensor that is no Python number.
Argument for_entry(const Argument& argument, std::size_t entry) {
  if (argument.kind == Argument::Kind::List)
    return for_entry(Argument::of(argument.list[entry], '?'), entry);
  const bool wrapped = argument.kind == Argument::Kind::Tensor &&
                       has_plain_keys(*argument.tensor) && is_wrapped_number(*argument.tensor);
  return wrapped ? unwrapped(*argument.tensor) : argument;
}

bool describe_tensor(const at::Tensor& tensor, bool is_output, Operand& operand) {
  const std::optional<DType> dtype = find_dtype(tensor.scalar_type());
  if (!dtype || !has_plain_keys(tensor) || storage_was_freed(tensor)) return false;
  if (tensor.is_privateuseone() && obstacle_of(tensor) != NpuObstacle::None) return false;
  operand = to_operand(tensor, *dtype, is_output);
  return true;
}

/// PyTorch refuses some overlaps that are harmless, and a resize could move an input.
bool clashes(const at::Tensor& written, const at::Tensor& read) {
  return !written.is_same(read) && written.storage().is_alias_of(read.storage()) &&
         (written.numel() == 0 ||
          at::get_overlap_status(written, read) == at::MemOverlapStatus::Partial);
}

/// Of the same dtype, and 0-d only if the model is. It has two elements, since `fill_` checks no
/// number that it writes to a single one.
at::Tensor one_like(const at::Tensor& model, bool is_out) {
  if (is_wrapped_number(model)) return model;
  const DType dtype = find_dtype(model.scalar_type()).value();
  const std::array<std::int64_t, 1> shape{is_out ? 0 : 2};
  const std::array<std::int64_t, 1> strides{itemsize(dtype)};
  const std::size_t rank = is_out || model.dim() != 0 ? 1 : 0;
  at::Tensor one = new_tensor(dtype, {shape.data(), rank}, {strides.data(), rank}, place_of(model));
  // Not zero in any dtype, so that it can divide.
  if (!is_out && one.is_cpu()) std::memset(one.mutable_data_ptr(), 1, one.nbytes());
  if (!is_out && !one.is_cpu()) at::_ops::fill__Scalar::call(one, 1);
  return one;
}

/// A device with no number may be another than the tensor's.
bool is_on(const Argument& first, c10::Device device) {
  if (first.kind != Argument::Kind::Tensor) return false;
  return device.is_cpu() ? first.tensor->is_cpu() : first.tensor->device() == device;
}

class KeptWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override { kept.push_back(warning); }

  std::vector<c10::Warning> kept;
};

bool clashes_with_any(std::span<const at::Tensor* const> outputs, const at::Tensor& input) {
  return std::any_of(outputs.begin(), outputs.end(),
                     [&](const at::Tensor* out) { return out != nullptr && clashes(*out, input); });
}

}  // namespace

Convention::Convention(const c10::FunctionSchema& schema) : spelling(spell(schema)) {
  for (const c10::Argument& argument : schema.arguments()) inputs += argument.is_out() ? 0 : 1;
  if (const auto place = schema.argumentIndexWithName("dim")) dim = *place;
  if (const auto place = schema.argumentIndexWithName("keepdim")) keepdim = *place;
  if (const auto place = schema.argumentIndexWithName("normalized_shape"))
    normalized_shape = *place;
  const std::size_t first = spelling.find_first_of("WM");
  if (first != std::string::npos) written = first;
  takes_lists = spelling.find_first_of("LM") != std::string::npos;
  results = std::max<std::size_t>(1, schema.returns().size());
  TORCH_CHECK(schema.arguments().size() <= kMostArguments && results <= kMostResults,
              "Lanewise cannot take over ", schema);
}

AtenCall::State DispatchedCall::state() const {
  return {default_dtype(), at::get_num_threads(), at::globalContext().deterministicAlgorithms(),
          c10::WarningUtils::get_warnAlways()};
}

std::size_t DispatchedCall::entries() const {
  std::optional<std::size_t> length;
  for (const Argument& argument : arguments_) {
    if (argument.kind != Argument::Kind::List) continue;
    if (length.value_or(argument.list.size()) != argument.list.size()) return 0;
    length = argument.list.size();
  }
  return length.value_or(1);
}

const at::Tensor* DispatchedCall::destination(std::size_t entry, std::size_t result) const {
  if (!convention_.written) return nullptr;
  const Argument& argument = arguments_[*convention_.written + result];
  return convention_.takes_lists ? &argument.list[entry].toTensor() : argument.tensor;
}

Outcome DispatchedCall::describe_output(std::size_t entry, std::size_t result,
                                        Operand& described) const {
  const at::Tensor* out = destination(entry, result);
  if (out == nullptr) {
    described = Operand::absent();
    return convention_.written ? Outcome::Refused : Outcome::Ran;
  }
  if (!describe_tensor(*out, true, described) || is_wrapped_number(*out))
    return Outcome::Unsupported;
  const bool is_refused = (result > 0 && out->is_alias_of(*destination(entry, 0))) ||
                          (out->is_inference() && !c10::InferenceMode::is_enabled());
  return is_refused ? Outcome::Refused : Outcome::Ran;
}

Outcome DispatchedCall::describe_input(const Argument& argument,
                                       std::span<const at::Tensor* const> written,
                                       Entry& described) const {
  if (argument.kind == Argument::Kind::Tensor) {
    const at::Tensor& tensor = *argument.tensor;
    if (!describe_tensor(tensor, false, described.operands[described.count++]))
      return Outcome::Unsupported;
    if (tensor.numel() == 0) return Outcome::Empty;
    if (clashes_with_any(written, tensor)) return Outcome::Refused;
  } else if (argument.kind == Argument::Kind::Number) {
    described.operands[described.count++] = Operand::scalar(argument.number);
  } else if (argument.code == kUnknown ||
             (argument.device && !is_on(arguments_[0], *argument.device))) {
    return Outcome::Settings;
  }
  return Outcome::Ran;
}

Outcome DispatchedCall::describe_rows(Entry& described) const {
  const std::int64_t rank = described.operands[0].rank;
  if (rank == 0 || rank > 64) return Outcome::Settings;
  const Argument& given = arguments_[convention_.dim.value()];
  c10::DimVector dims(given.integers);
  for (const c10::IValue& item : given.list) dims.push_back(item.toInt());
  if (given.kind == Argument::Kind::Number)
    dims.push_back(static_cast<std::int64_t>(given.number.bits));
  for (const std::int64_t dim : dims) {
    if (dim < -rank || dim >= rank) return Outcome::Refused;
    const std::uint64_t axis = std::uint64_t{1} << (dim < 0 ? -1 - dim : rank - 1 - dim);
    if ((described.axes & axis) != 0) return Outcome::Refused;
    described.axes |= axis;
  }
  if (dims.empty()) described.axes = ~std::uint64_t{0} >> (64 - rank);
  described.codes |= std::uint64_t{dims.empty() ? kNone : kDimensions} << (8 * *convention_.dim);
  described.keeps_dims = !convention_.keepdim || arguments_[*convention_.keepdim].number.bits != 0;
  return Outcome::Ran;
}

/// PyTorch broadcasts neither the weight nor the bias. They have one dtype, which is the input's,
/// or float32 beside an input in half precision.
Outcome DispatchedCall::describe_normalized_rows(Entry& described) const {
  const std::size_t place = convention_.normalized_shape.value();
  c10::DimVector sizes;
  for (const c10::IValue& item : arguments_[place].list) {
    if (!item.isInt()) return Outcome::Settings;
    sizes.push_back(item.toInt());
  }
  const Operand& input = described.operands[0];
  if (arguments_[0].kind != Argument::Kind::Tensor || sizes.empty() || sizes.size() > input.rank ||
      sizes.size() > 64 || !std::ranges::equal(sizes, input.shape().last(sizes.size())))
    return Outcome::Refused;
  const bool is_half = input.dtype == DType::Float16 || input.dtype == DType::BFloat16;
  const DType shared = described.operands[1].dtype;
  for (const Operand& term :
       described.all().subspan(1, described.count - 1 - convention_.results)) {
    if (!term.is_array()) continue;
    if (!std::ranges::equal(sizes, term.shape()) || term.dtype != shared ||
        (shared != input.dtype && !(is_half && shared == DType::Float32)))
      return Outcome::Refused;
  }
  described.axes = ~std::uint64_t{0} >> (64 - sizes.size());
  described.codes |= std::uint64_t{kDimensions} << (8 * place);
  return Outcome::Ran;
}

Outcome DispatchedCall::describe(std::size_t entry, Entry& described) {
  // Outputs go first: making a tensor writable can move the memory of an input that shares it.
  std::array<Operand, kMostResults> outputs;  // NOLINT(*-member-init)
  std::array<const at::Tensor*, kMostResults> written{};
  for (std::size_t i = 0; i < convention_.results; ++i) {
    const Outcome outcome = describe_output(entry, i, outputs[i]);
    if (outcome != Outcome::Ran) return outcome;
    written[i] = destination(entry, i);
  }

  bool any_tensor = false;
  for (std::size_t i = 0; i < convention_.inputs; ++i) {
    if (i == convention_.dim || i == convention_.keepdim || i == convention_.normalized_shape)
      continue;
    const Argument argument = for_entry(arguments_[i], entry);
    const Outcome outcome = describe_input(argument, written, described);
    if (outcome != Outcome::Ran) return outcome;
    const bool is_tensor = argument.kind == Argument::Kind::Tensor;
    any_tensor = any_tensor || is_tensor;
    described.codes |= std::uint64_t{is_tensor ? kTensor : argument.code} << (8 * i);
  }
  for (std::size_t i = 0; i < convention_.results; ++i)
    described.operands[described.count++] = outputs[i];
  if (!any_tensor) return Outcome::Unsupported;
  if (convention_.normalized_shape) return describe_normalized_rows(described);
  return convention_.dim ? describe_rows(described) : Outcome::Ran;
}

c10::Stack DispatchedCall::small_arguments(std::size_t entry) const {
  c10::Stack stack = box_();
  for (std::size_t i = 0; i < stack.size(); ++i) {
    c10::IValue& value = stack[i];
    if (value.isTensor() && value.toTensor().defined()) {
      value = one_like(value.toTensor(), i >= convention_.inputs);
    } else if (value.isList()) {
      const c10::IValue item = value.toListRef()[entry];
      c10::impl::GenericList one(value.toList().elementType());
      one.push_back(item.isTensor() ? one_like(item.toTensor(), false) : item);
      value = one;
    }
  }
  return stack;
}

std::optional<ResultDTypes> DispatchedCall::rehearse(std::size_t entry) {
  const Rehearsing unseen;
  c10::Stack stack;
  const auto warnings_of_a_run = [&] {
    KeptWarnings warnings;
    const c10::WarningUtils::WarningHandlerGuard guard(&warnings);
    stack = small_arguments(entry);
    native_.call_boxed(c10::DispatchKeySet(native_.key()), stack);
    return std::move(warnings.kept);
  };
  try {
    const std::vector<c10::Warning> warnings = warnings_of_a_run();
    if (!warnings.empty()) {
      // One that PyTorch gives only once is now used up, and the caller is owed it.
      if (warnings_of_a_run().empty()) std::for_each(warnings.begin(), warnings.end(), c10::warn);
      return std::nullopt;
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }

  ResultDTypes dtypes{};
  for (std::size_t i = 0; i < convention_.results; ++i) {
    const at::Tensor* result = destination(entry, i);
    if (result == nullptr)
      result = &(stack[i].isList() ? stack[i].toListRef()[0] : stack[i]).toTensor();
    const std::optional<DType> dtype = find_dtype(result->scalar_type());
    if (!dtype) return std::nullopt;
    dtypes[i] = *dtype;
  }
  return dtypes;
}

char* DispatchedCall::allocate(std::size_t entry, std::size_t result, DType dtype,
                               std::span<const std::int64_t> shape,
                               std::span<const std::int64_t> strides, Place place) {
  const at::Tensor* tensor = destination(entry, result);
  if (tensor == nullptr) {
    tensor = &made.emplace_back(new_tensor(dtype, shape, strides, place));
  } else {
    const c10::IntArrayRef sizes(shape.data(), shape.size());
    const Suspension native_only;
    tensor->resize_(sizes);
    tensor->unsafeGetTensorImpl()->set_sizes_and_strides(sizes, in_elements(strides, dtype));
  }
  return static_cast<char*>(tensor->mutable_data_ptr());
}

void* DispatchedCall::current_stream(Place place) const {
  return bridge::current_stream(place);
}

void DispatchedCall::raise_zero_division() const {
  TORCH_CHECK(false, "ZeroDivisionError");
}

}  // namespace lanewise::bridge
