#include "bridge/autograd.hpp"

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/dynamo/compiled_autograd.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "bridge/releases.hpp"
#include "bridge/tensors.hpp"

namespace lanewise::bridge {
namespace {

using torch::autograd::variable_list;

/// Nothing unless it is one of Python's own numbers, and an IValue can hold it.
std::optional<c10::IValue> held_number(PyObject* object) {
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (PyComplex_CheckExact(object))
    return c10::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  if (!PyLong_CheckExact(object)) return std::nullopt;
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0 ? std::optional<c10::IValue>(integer) : std::nullopt;
}

/// New references for the length of one backward, which holds the GIL.
class PythonObjects {
 public:
  explicit PythonObjects(const variable_list& tensors) {
    for (const at::Tensor& tensor : tensors) add(THPVariable_Wrap(tensor));
  }
  explicit PythonObjects(const std::vector<c10::IValue>& numbers) {
    for (const c10::IValue& number : numbers) add(to_python(number));
  }

  Objects all() const { return {borrowed_.data(), borrowed_.size()}; }

 private:
  /// Compiled autograd traces with symbols.
  static PyObject* to_python(const c10::IValue& number) {
    if (number.isDouble()) return PyFloat_FromDouble(number.toDouble());
    if (number.isInt()) return PyLong_FromLongLong(number.toInt());
    if (number.isBool()) return PyBool_FromLong(number.toBool() ? 1 : 0);
    if (number.isSymInt()) return pybind11::cast(number.toSymInt()).release().ptr();
    if (number.isSymFloat()) return pybind11::cast(number.toSymFloat()).release().ptr();
    return PyComplex_FromDoubles(number.toComplexDouble().real(), number.toComplexDouble().imag());
  }

  void add(PyObject* made) {
    if (made == nullptr) throw pybind11::error_already_set();
    owned_.push_back(pybind11::reinterpret_steal<pybind11::object>(made));
    borrowed_.push_back(made);
  }

  c10::SmallVector<pybind11::object, 8> owned_;
  c10::SmallVector<PyObject*, 8> borrowed_;
};

variable_list gradients_of(Derivatives& derivatives, const variable_list& tensors,
                           const std::vector<c10::IValue>& numbers, const variable_list& seeds,
                           const std::vector<bool>& is_wanted) {
  const pybind11::gil_scoped_acquire gil;
  const auto found = pybind11::reinterpret_steal<pybind11::list>(
      derivatives.backward(PythonObjects(tensors).all(), PythonObjects(numbers).all(),
                           PythonObjects(seeds).all(), is_wanted));
  if (!found) throw pybind11::error_already_set();
  variable_list gradients;
  gradients.reserve(tensors.size());
  for (const pybind11::handle gradient : found)
    gradients.push_back(gradient.is_none() ? at::Tensor() : THPVariable_Unpack(gradient.ptr()));
  return gradients;
}

/// It saves the inputs, since the backward computes the formula again.
class FormulaNode final : public torch::autograd::Node {
 public:
  FormulaNode(std::shared_ptr<Derivatives> derivatives, Objects operands)
      : derivatives_(std::move(derivatives)) {
    saved_.reserve(operands.size());
    next_edges_.reserve(operands.size());
    for (PyObject* operand : operands) {
      if (THPVariable_CheckExact(operand)) {
        add_next_edge(torch::autograd::impl::gradient_edge(THPVariable_Unpack(operand)));
      } else {
        numbers_.push_back(held_number(operand).value());
      }
    }
  }

  /// Apart from the constructor, since it runs the user's hooks, which may throw.
  void save(Objects operands) {
    for (PyObject* operand : operands) {
      if (THPVariable_CheckExact(operand))
        saved_.emplace_back(THPVariable_Unpack(operand), /*is_output=*/false);
    }
  }

  std::string name() const override { return derivatives_->facts.name; }

  void release_variables() override {
    const std::scoped_lock lock(mutex_);
    for (torch::autograd::SavedVariable& saved : saved_) saved.reset_data();
  }

  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs& args) const override {
    args.collect(derivatives_->facts.id);
    args.collect(saved_, /*is_output=*/false);
    for (const bool is_wanted : wanted()) args.collect(is_wanted);
    for (const c10::IValue& number : numbers_) {
      // An integer or a float becomes an input of the graph, so a new value compiles nothing.
      args.collect(number.isInt());
      args.collect(number.isDouble());
      if (number.isInt() || number.isDouble()) {
        args.collect(number);
      } else {
        args.collect(number.toScalar());
      }
    }
  }

  /// Puts the backward in compiled autograd's graph, as a function that TorchDynamo then traces.
  variable_list apply_with_saved(const variable_list& seeds,
                                 torch::dynamo::autograd::SwapSavedVariables& swapped) override {
    namespace compiled = torch::dynamo::autograd;
    swapped.before(saved_);
    swapped.before(numbers_);
    std::vector<c10::IValue> arguments = numbers_;
    std::vector<at::TypePtr> schema;
    for (const c10::IValue& number : numbers_) schema.push_back(number.type());
    arguments.emplace_back(unpacked());
    schema.emplace_back(at::ListType::ofTensors());
    const auto backward = [derivatives = derivatives_, is_wanted = wanted()](
                              const variable_list& given, const std::vector<c10::IValue>& rest) {
      return gradients_of(*derivatives, rest.back().toTensorVector(),
                          {rest.begin(), rest.end() - 1}, given, is_wanted);
    };
    const auto& compiler = compiled::getPyCompilerInterface();
    const std::string bound =
        compiler->bind_function(swapped.get_py_compiler(), "LanewiseBackward", backward, schema,
                                /*is_custom_function=*/true, /*is_traceable=*/true);
    using Metadata = std::vector<std::optional<torch::autograd::InputMetadata>>;
    variable_list gradients = compiler->call_function(
        swapped.get_py_compiler(), "apply_functional", bound, seeds, arguments,
        compiled::IValuePacker<Metadata>::pack(compiled::get_input_metadata(next_edges())));
    swapped.after(saved_);
    swapped.after(numbers_);
    return gradients;
  }

 private:
  variable_list apply(variable_list&& seeds) override {
    std::unique_lock lock(mutex_);
    const variable_list tensors = unpacked();
    lock.unlock();
    return gradients_of(*derivatives_, tensors, numbers_, seeds, wanted());
  }

  /// Throws if a tensor has been written since, or released.
  variable_list unpacked() const {
    variable_list tensors;
    tensors.reserve(saved_.size());
    for (const torch::autograd::SavedVariable& saved : saved_) tensors.push_back(saved.unpack());
    return tensors;
  }

  std::vector<bool> wanted() const {
    std::vector<bool> is_wanted(num_outputs());
    for (std::size_t i = 0; i < is_wanted.size(); ++i) is_wanted[i] = task_should_compute_output(i);
    return is_wanted;
  }

  std::shared_ptr<Derivatives> derivatives_;
  std::vector<torch::autograd::SavedVariable> saved_;
  std::vector<c10::IValue> numbers_;
};

class InstalledAutograd final : public Autograd {
 public:
  Follower follower_of(Objects operands) const override {
    using c10::DispatchKey;
    constexpr c10::DispatchKeySet kFollowers{DispatchKey::Tracer, DispatchKey::PreDispatch,
                                             DispatchKey::Python,
                                             DispatchKey::FuncTorchDynamicLayerFrontMode};
    if (c10::impl::tls_local_dispatch_key_set().included_.has_any(kFollowers))
      return Follower::Dispatcher;
    bool requires_grad = false;
    for (PyObject* operand : operands) {
      if (!THPVariable_CheckExact(operand)) {
        if (!held_number(operand)) return Follower::Dispatcher;
        continue;
      }
      const at::Tensor& tensor = THPVariable_Unpack(operand);
      if (!has_plain_keys(tensor) || tensor._fw_grad(0).defined()) return Follower::Dispatcher;
      requires_grad = requires_grad || tensor.requires_grad();
    }
    if (!requires_grad || !c10::GradMode::is_enabled()) return Follower::Nothing;
    return c10::InferenceMode::is_enabled() ? Follower::Dispatcher : Follower::Node;
  }

  Outline outline_of(PyObject* object) const override {
    const at::Tensor& tensor = THPVariable_Unpack(object);
    const c10::IntArrayRef sizes = tensor.sizes();
    const c10::IntArrayRef strides = tensor.strides();
    Outline outline{.rank = sizes.size()};
    std::int64_t last = std::numeric_limits<std::int64_t>::max();
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      if (sizes[dim] == 1) outline.units |= std::uint64_t{1} << dim % 64;
      if (sizes[dim] <= 1 || strides[dim] == 0) continue;
      outline.is_row_major = outline.is_row_major && strides[dim] <= last;
      last = strides[dim];
    }
    return outline;
  }

  bool record(std::shared_ptr<Derivatives> derivatives, Objects operands,
              Objects results) const override {
    try {
      const std::vector<bool>& is_tracked = derivatives->facts.is_tracked;
      const auto node = make_node<FormulaNode>(std::move(derivatives), operands);
      node->save(operands);
      for (std::size_t i = 0; i < results.size(); ++i) {
        const at::Tensor& result = THPVariable_Unpack(results[i]);
        if (is_tracked[i] && (result.is_floating_point() || result.is_complex())) {
          torch::autograd::impl::set_gradient_edge(result,
                                                   {node, node->add_input_metadata(result)});
        } else {
          node->add_input_metadata(torch::autograd::Node::undefined_input());
        }
      }
      return true;
    } catch (const std::exception&) {
      torch::translate_exception_to_python(std::current_exception());
      return false;
    }
  }
};

}  // namespace

Autograd& installed_autograd() {
  static auto* const autograd = new InstalledAutograd;
  return *autograd;
}

}  // namespace lanewise::bridge
