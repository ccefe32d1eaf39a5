#include "python/arrays/operands.hpp"

#include <algorithm>
#include <cstring>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "python/arrays/numpy.hpp"
#include "python/launch/recorder.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

bool is_array(PyObject* object) {
  return framework_of(object).has_value();
}

bool is_plain_array(PyObject* object) {
  if (numpy::is_array(object)) return numpy::is_native(object);
  return torch::is_tensor(object) && !torch::installed()->needs_dispatcher(object);
}

Scalar integer_scalar(PyObject* object) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return Scalar::of(value);
  const unsigned long long large = PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred() == nullptr) return Scalar::of(large);
  PyErr_Clear();
  const double nearest = PyLong_AsDouble(object);
  if (PyErr_Occurred() == nullptr)
    return {DType::Float64, Scalar::Kind::Huge, Scalar::of(nearest).bits};
  PyErr_Clear();
  refuse(ErrorKind::Overflow, "is an integer too large for any dtype");
}

[[noreturn]] void refuse_type(PyObject* object, bool is_output) {
  const nb::handle type = nb::handle(object).type();
  for (const nb::handle base : type.attr("__mro__")) {
    const std::string name = nb::str("{0.__module__}.{0.__name__}").format(base).c_str();
    if (name != "numpy.ndarray" && name != "torch.Tensor") continue;
    refuse(ErrorKind::Type, "is a {}, a subclass of {}, whose meaning a kernel would not keep",
           nb::type_name(type).c_str(), name);
  }
  refuse(ErrorKind::Type, "is of type {}; expected a NumPy array{}", nb::type_name(type).c_str(),
         is_output ? " or a tensor" : ", a tensor or a number");
}

}  // namespace

std::optional<Scalar> to_scalar(PyObject* object) {
  if (PyFloat_CheckExact(object)) return Scalar::of(PyFloat_AS_DOUBLE(object));
  if (PyBool_Check(object)) return Scalar::of(object == Py_True);
  if (PyLong_Check(object)) return integer_scalar(object);
  if (const auto typed = numpy::to_scalar(object)) return typed;
  if (PyFloat_Check(object)) return Scalar::of(PyFloat_AS_DOUBLE(object));
  if (!PyComplex_Check(object)) return std::nullopt;
  const Py_complex value = PyComplex_AsCComplex(object);
  return Scalar{DType::Complex128, Scalar::Kind::Weak, Scalar::of(value.real).bits,
                Scalar::of(value.imag).bits};
}

std::optional<Framework> framework_of(PyObject* object) {
  if (numpy::is_array(object)) return Framework::NumPy;
  if (torch::is_tensor(object)) return Framework::PyTorch;
  return std::nullopt;
}

Operand describe_array(PyObject* object, Framework framework, bool is_output, bool is_deferred) {
  if (framework == Framework::NumPy) return numpy::describe(object);
  if (is_deferred) torch::installed()->check_unwatched(object);
  const Operand tensor = torch::installed()->describe(object, is_output);
  try {
    if (backends::traits_of(tensor.place).queues_launches) torch::follow(tensor.place);
  } catch (const Error& error) {
    refuse(error.kind(), "is on {}, but {}", tensor.place, error.what());
  }
  return tensor;
}

Operand describe_number(PyObject* object) {
  const auto scalar = to_scalar(object);
  if (!scalar) refuse_type(object, false);
  return Operand::scalar(*scalar);
}

bool same_selector(PyObject* kept, PyObject* given) {
  if (kept == given) return true;
  return kept != nullptr && given != nullptr && PyUnicode_CheckExact(kept) &&
         PyUnicode_CheckExact(given) && PyUnicode_Compare(kept, given) == 0;
}

bool is_selector(PyObject* object) {
  if (is_array(object) || PyFloat_CheckExact(object) || PyLong_Check(object)) return false;
  return object == Py_None || PyUnicode_Check(object) || PyType_Check(object) ||
         numpy::is_dtype(object) || std::strcmp(Py_TYPE(object)->tp_name, "torch.dtype") == 0;
}

// NOLINTNEXTLINE(*-member-init): the arrays are written as far as they are used.
Operands::Operands(const ops::Formula& formula, std::span<PyObject* const> inputs, PyObject* out,
                   bool is_deferred)
    : formula_(formula), is_deferred_(is_deferred) {
  find_outputs(out);
  // Outputs go first: making a tensor writable can move the memory of an input that shares it.
  for (std::size_t i = 0, place = inputs.size(); i < formula.results.size(); ++i, ++place)
    operands_[place] = outputs_[i] != nullptr ? describe(outputs_[i], place) : Operand::absent();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    PyObject* input = inputs[i];
    operands_[i] = PyFloat_CheckExact(input) ? Operand::scalar(Scalar::of(PyFloat_AS_DOUBLE(input)))
                                             : describe(input, i);
  }
}

bool Operands::are_plain(std::span<PyObject* const> inputs, PyObject* out) {
  bool any_array = false;
  for (PyObject* object : inputs) {
    if (PyFloat_CheckExact(object) || PyLong_Check(object)) continue;
    if (is_plain_array(object)) {
      any_array = true;
    } else if (!PyFloat_Check(object) && !numpy::is_scalar(object) && !PyComplex_Check(object)) {
      return false;
    }
  }
  if (out == nullptr || !PyTuple_Check(out))
    return any_array && (out == nullptr || is_plain_array(out));
  for (const nb::handle item : nb::borrow<nb::tuple>(out)) {
    if (!item.is_none() && !is_plain_array(item.ptr())) return false;
  }
  return any_array;
}

void Operands::find_outputs(PyObject* out) {
  const std::size_t results = formula_.results.size();
  const bool is_tuple = out != nullptr && PyTuple_Check(out);
  const auto given = is_tuple ? static_cast<std::size_t>(PyTuple_GET_SIZE(out)) : 1;
  if (out != nullptr && given != results) {
    refuse(ErrorKind::Type, "{}: 'out' has {} output{}, but the formula returns {}; pass a tuple",
           formula_.name, given, given == 1 ? "" : "s", results);
  }
  for (std::size_t i = 0; i < results; ++i) {
    PyObject* item = is_tuple ? PyTuple_GET_ITEM(out, static_cast<Py_ssize_t>(i)) : out;
    outputs_[i] = item != Py_None ? item : nullptr;
    // Two empty tensors that are one would pass the check of their memory, and then be resized.
    const auto* same = std::find(outputs_.data(), &outputs_[i], item);
    if (item == nullptr || same == &outputs_[i]) continue;
    refuse(ErrorKind::Value, "{}: {} overlaps 'out[{}]'; each output needs memory of its own",
           formula_.name, formula_.operand_name(formula_.parameters.size() + i),
           same - outputs_.data());
  }
}

Operand Operands::describe(PyObject* object, std::size_t index) {
  try {
    return describe_unnamed(object, index);
  } catch (const Error& error) {
    refuse(error.kind(), "{}: {} {}", formula_.name, formula_.operand_name(index), error.what());
  }
}

Operand Operands::describe_unnamed(PyObject* object, std::size_t index) {
  const bool is_output = index >= formula_.parameters.size();
  if (const auto framework = framework_of(object)) {
    join(*framework, index);
    return describe_array(object, *framework, is_output, is_deferred_);
  }
  if (const auto scalar = is_output ? std::nullopt : to_scalar(object))
    return Operand::scalar(*scalar);
  const StandIn* stand_in = find_stand_in(object);
  if (stand_in == nullptr || (is_output && !stand_in->framework)) refuse_type(object, is_output);
  if (stand_in->framework) join(*stand_in->framework, index);
  return stand_in->operand;
}

void Operands::join(Framework framework, std::size_t index) {
  if (!framework_) {
    framework_ = framework;
    first_array_ = index;
  } else if (*framework_ != framework) {
    refuse(ErrorKind::Type, "is from {}, but {} is from {}; convert one of them",
           rules_of(framework).name, formula_.operand_name(first_array_),
           rules_of(*framework_).name);
  }
}

}  // namespace lanewise::python
