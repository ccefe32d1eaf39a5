#include "bridge/graph_values.hpp"

#include <torch/csrc/Device.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Layout.h>
#include <torch/csrc/MemoryFormat.h>
#include <torch/csrc/autograd/python_variable.h>

namespace lanewise::bridge {
namespace {

/// It may be dropped without the GIL.
struct HeldObject final : torch::CustomClassHolder {
  explicit HeldObject(pybind11::handle given) : object(given.inc_ref()) {}
  HeldObject(const HeldObject&) = delete;
  HeldObject& operator=(const HeldObject&) = delete;
  ~HeldObject() override {
    const pybind11::gil_scoped_acquire gil;
    object.dec_ref();
  }

  pybind11::handle object;
};

}  // namespace

c10::IValue to_graph_value(pybind11::handle object) {
  PyObject* raw = object.ptr();
  if (THPVariable_Check(raw)) return THPVariable_Unpack(raw);
  if (object.is_none()) return {};
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyComplex_Check(raw))
    return c10::complex<double>(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(raw, &overflow);
    if (overflow == 0) return number;
  }
  return c10::IValue::make_capsule(c10::make_intrusive<HeldObject>(object));
}

pybind11::object from_graph_value(const c10::IValue& value) {
  if (value.isNone()) return pybind11::none();
  if (value.isBool()) return pybind11::bool_(value.toBool());
  if (value.isInt()) return pybind11::int_(value.toInt());
  if (value.isDouble()) return pybind11::float_(value.toDouble());
  PyObject* made = nullptr;
  if (value.isTensor()) {
    made = THPVariable_Wrap(value.toTensor());
  } else if (value.isComplexDouble()) {
    made = PyComplex_FromDoubles(value.toComplexDouble().real(), value.toComplexDouble().imag());
  } else {
    made = static_cast<const HeldObject&>(*value.toCapsule()).object.inc_ref().ptr();
  }
  if (made == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(made);
}

c10::IValue to_op_constant(pybind11::handle object) {
  PyObject* raw = object.ptr();
  if (PyUnicode_Check(raw)) return object.cast<std::string>();
  if (THPDtype_Check(raw)) return reinterpret_cast<THPDtype*>(raw)->scalar_type;
  if (THPLayout_Check(raw)) return reinterpret_cast<THPLayout*>(raw)->layout;
  if (THPDevice_Check(raw)) return reinterpret_cast<THPDevice*>(raw)->device;
  if (THPMemoryFormat_Check(raw)) return reinterpret_cast<THPMemoryFormat*>(raw)->memory_format;
  return to_graph_value(object);
}

}  // namespace lanewise::bridge
