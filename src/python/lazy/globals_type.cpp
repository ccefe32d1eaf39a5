#include "python/lazy/globals_type.hpp"

#include "python/lazy/memory.hpp"

namespace lanewise::python::lazy {
namespace {

/// The interpreter takes only a dictionary for globals. Its own items serve C code that reads them.
struct Globals {
  PyDictObject base;
  PyObject* real;
  PyObject* replaced;
};

Globals& as_globals(PyObject* self) {
  return *reinterpret_cast<Globals*>(self);
}

PyObject* create_globals(PyTypeObject* type, PyObject* args, PyObject* /*keywords*/) {
  PyObject* real = nullptr;
  PyObject* replaced = nullptr;
  if (PyArg_ParseTuple(args, "O!O!", &PyDict_Type, &real, &PyDict_Type, &replaced) == 0)
    return nullptr;
  PyObject* self = PyDict_Type.tp_new(type, args, nullptr);
  if (self == nullptr) return nullptr;
  as_globals(self).real = Py_NewRef(real);
  as_globals(self).replaced = Py_NewRef(replaced);
  return self;
}

int leave_empty(PyObject* /*self*/, PyObject* /*args*/, PyObject* /*keywords*/) {
  return 0;
}

PyObject* read_global(PyObject* self, PyObject* name) {
  PyObject* value = PyDict_GetItem(as_globals(self).real, name);
  // The interpreter would look there next, but only after the cost of a KeyError.
  if (value == nullptr) value = PyDict_GetItem(PyEval_GetBuiltins(), name);
  if (value == nullptr) return PyObject_GetItem(as_globals(self).real, name);
  PyObject* pair = PyDict_GetItem(as_globals(self).replaced, name);
  const bool is_replaced = pair != nullptr && PyTuple_GetItem(pair, 0) == value;
  return Py_XNewRef(is_replaced ? PyTuple_GetItem(pair, 1) : value);
}

int traverse_globals(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_globals(self).real);
  Py_VISIT(as_globals(self).replaced);
  return PyDict_Type.tp_traverse(self, visit, arg);
}

void destroy_globals(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  Py_XDECREF(as_globals(self).real);
  Py_XDECREF(as_globals(self).replaced);
  PyDict_Type.tp_dealloc(self);
  Py_DECREF(type);
}

}  // namespace

nanobind::object make_globals_type() {
  auto slots = std::to_array<PyType_Slot>({
      {Py_tp_base, &PyDict_Type},
      {Py_tp_new, reinterpret_cast<void*>(create_globals)},
      {Py_tp_init, reinterpret_cast<void*>(leave_empty)},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy_globals)},
      {Py_tp_traverse, reinterpret_cast<void*>(traverse_globals)},
      {Py_tp_clear, reinterpret_cast<void*>(PyDict_Type.tp_clear)},
      {Py_mp_subscript, reinterpret_cast<void*>(read_global)},
      {},
  });
  PyType_Spec spec{"lanewise._core.Globals", sizeof(Globals), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots.data()};
  return checked(PyType_FromSpec(&spec));
}

}  // namespace lanewise::python::lazy
