#include "python/formula/reads.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "python/arrays/numpy.hpp"
#include "python/arrays/operands.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

PyObject* or_missing(PyObject* borrowed) {
  return Py_NewRef(borrowed != nullptr ? borrowed : Reads::missing().ptr());
}

/// It changes with each write to the dictionary (PEP 509). 0 where Python no longer keeps it.
std::uint64_t version_of([[maybe_unused]] PyObject* dictionary) {
#if PY_VERSION_HEX < 0x030E0000
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return reinterpret_cast<PyDictObject*>(dictionary)->ma_version_tag;
#pragma GCC diagnostic pop
#else
  return 0;
#endif
}

/// A float is equal only to one with its bits, so -0.0 is not 0.0, and a NaN is itself.
bool is_equal(PyObject* value, PyObject* expected) {
  if (Py_TYPE(value) != Py_TYPE(expected)) return false;
  if (PyFloat_Check(value)) {
    return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(value)) ==
           std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(expected));
  }
  return PyObject_RichCompareBool(value, expected, Py_EQ) == 1;
}

}  // namespace

nb::handle Reads::missing() {
  static PyObject* const only =
      PyObject_CallNoArgs(reinterpret_cast<PyObject*>(&PyBaseObject_Type));
  return only;
}

std::uint64_t Reads::form_of(PyObject* object) {
  if (numpy::is_array(object)) return numpy::form_of(object);
  return torch::is_tensor(object) ? torch::installed()->form_of(object) : 0;
}

Reads::Reads(nb::handle steps) {
  for (const nb::handle step : steps) {
    const auto field = [&](Py_ssize_t index) { return PyTuple_GET_ITEM(step.ptr(), index); };
    const auto number = [&](Py_ssize_t index) {
      return nb::cast<std::uint64_t>(nb::handle(field(index)));
    };
    steps_.push_back({static_cast<Kind>(number(0)),
                      static_cast<Expect>(number(1)),
                      field(2),
                      field(3),
                      field(4),
                      number(5),
                      number(6),
                      nb::cast<std::vector<std::uint32_t>>(nb::handle(field(7))),
                      {}});
  }
}

PyObject* Reads::call(Step& step, const Values& values) {
  const std::size_t count = step.sources.size();
  const auto is_as_before = [&] {
    for (std::size_t i = 0; i < count; ++i) {
      if (step.last[i].ptr() != values[step.sources[i]]) return false;
    }
    return true;
  };
  if (!step.last.empty() && is_as_before()) return Py_NewRef(step.last.back().ptr());

  std::array<PyObject*, 8> nearby;  // NOLINT(*-member-init)
  std::vector<PyObject*> spilled(count > nearby.size() ? count : 0);
  PyObject** given = spilled.empty() ? nearby.data() : spilled.data();
  for (std::size_t i = 0; i < count; ++i) given[i] = values[step.sources[i]];
  PyObject* result = PyObject_Vectorcall(step.owner, given, count, nullptr);
  // Only what the collector need not see is kept, such as numbers, whose release runs no code.
  const auto is_simple = [](PyObject* object) { return PyObject_IS_GC(object) == 0; };
  if (result != nullptr && step.kind == Kind::PureCall && is_simple(result) &&
      std::all_of(given, given + count, is_simple)) {
    step.last.resize(count + 1);
    for (std::size_t i = 0; i < count; ++i) step.last[i] = nb::borrow(given[i]);
    step.last.back() = nb::borrow(result);
  }
  return result;
}

inline PyObject* Reads::global(Step& step) {
  const std::uint64_t version = version_of(step.owner);
  if (version == 0 || version != step.version) {
    step.found = PyDict_GetItemWithError(step.owner, step.name);
    step.version = version;
  }
  return step.found;
}

inline PyObject* Reads::take(Step& step, std::span<PyObject* const> arguments,
                             const Values& values) {
  switch (step.kind) {
    case Kind::Argument: return Py_NewRef(arguments[step.place]);
    case Kind::Constant: return Py_NewRef(step.owner);
    case Kind::Global: return or_missing(global(step));
    case Kind::Cell: return or_missing(PyCell_GET(step.owner));
    case Kind::Attribute: {
      PyObject* value = PyObject_GetAttr(values[step.sources[0]], step.name);
      if (value != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return value;
      PyErr_Clear();
      return or_missing(nullptr);
    }
    default: return call(step, values);
  }
}

inline bool Reads::holds(const Step& step, PyObject* value) {
  const auto has_type = [&] {
    return reinterpret_cast<PyObject*>(Py_TYPE(value)) == step.expected;
  };
  switch (step.expect) {
    case Expect::Same: return value == step.expected;
    case Expect::Equal: return value == step.expected || is_equal(value, step.expected);
    case Expect::Type: return has_type();
    case Expect::Form: return has_type() && form_of(value) == step.form;
    case Expect::Operand: return !is_selector(value);
    default: return true;
  }
}

std::size_t Reads::follow(std::span<PyObject* const> arguments, Values& values) {
  values.clear();
  if (steps_.size() > values.nearby_.size()) {
    values.spilled_.resize(steps_.size());
    values.items_ = values.spilled_.data();
  }
  for (Step& step : steps_) {
    PyObject* value = take(step, arguments, values);
    if (value != nullptr) values.items_[values.count_++] = value;
    if (value != nullptr && holds(step, value)) continue;
    // A new trace raises the same error, from the user's own line.
    if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0)
      throw nb::python_error();
    PyErr_Clear();
    return static_cast<std::size_t>(&step - steps_.data());
  }
  return steps_.size();
}

}  // namespace lanewise::python
