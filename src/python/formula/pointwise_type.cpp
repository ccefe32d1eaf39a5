#include "python/formula/pointwise_type.hpp"

#include <nanobind/stl/string.h>
#include <structmember.h>

#include "base/error.hpp"
#include "python/errors.hpp"
#include "python/formula/function.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

struct Pointwise {
  PyObject base;
  vectorcallfunc vectorcall;
  PyObject* dict;
  PyObject* weak_references;
  PyObject* source;
  /// Borrowed from the source: what makes a method of the formula and an instance, or None.
  PyObject* bind;
  Function* function;
};

Pointwise& as_pointwise(PyObject* self) {
  return *reinterpret_cast<Pointwise*>(self);
}

PyObject* call(PyObject* self, PyObject* const* args, std::size_t count, PyObject* keywords) {
  return at_boundary([&] {
    const auto positional = static_cast<std::size_t>(PyVectorcall_NARGS(count));
    return as_pointwise(self).function->call(args, positional, keywords);
  });
}

PyObject* explain(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return at_boundary([&] {
    return nb::cast(
        as_pointwise(self).function->explain(args, static_cast<std::size_t>(count), keywords));
  });
}

PyObject* probe(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return at_boundary([&] {
    ensure(count >= 2, "a probe needs a name and a setting");
    return as_pointwise(self).function->probe(args + 2, static_cast<std::size_t>(count - 2),
                                              keywords, nb::cast<std::string>(nb::handle(args[0])),
                                              args[1]);
  });
}

PyObject* bind_values(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return at_boundary([&] {
    return as_pointwise(self).function->bind(args, static_cast<std::size_t>(count), keywords);
  });
}

PyObject* trace_for(PyObject* self, PyObject* values) {
  return at_boundary(
      [&] { return as_pointwise(self).function->trace_for(nb::list(nb::handle(values))); });
}

/// Adds special methods that Python never reads, since it goes through the type's slots.
/// TorchDynamo does, and can follow only a function that is written in Python.
PyObject* show_methods(PyObject* type, PyObject* functions) {
  auto* pointwise = reinterpret_cast<PyTypeObject*>(type);
  if (PyDict_Update(pointwise->tp_dict, functions) < 0) return nullptr;
  PyType_Modified(pointwise);
  Py_RETURN_NONE;
}

PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return at_boundary(
      [&] { return nb::module_::import_("lanewise._pickling").attr("reduce")(nb::handle(self)); });
}

/// TorchDynamo reads this for each call of a graph, so it must not be a function of Python's.
PyObject* token(PyObject* self, void* /*unused*/) {
  return PyObject_CallMethod(as_pointwise(self).source, "token", nullptr);
}

PyObject* source_of(PyObject* self, void* /*unused*/) {
  return Py_NewRef(as_pointwise(self).source);
}

/// A formula is its own copy, as a function is.
PyObject* itself(PyObject* self, PyObject* /*unused*/) {
  return Py_NewRef(self);
}

PyObject* deep_copy(PyObject* self, PyObject* memo) {
  return at_boundary([&] {
    return nb::module_::import_("lanewise._pickling")
        .attr("deep_copy")(nb::handle(self), nb::handle(memo));
  });
}

PyObject* represent(PyObject* self) {
  return at_boundary([&] {
    return nb::str("<pointwise formula {}>")
        .format(nb::handle(as_pointwise(self).source).attr("name"));
  });
}

PyObject* create(PyTypeObject* type, PyObject* args, PyObject* /*keywords*/) {
  PyObject* source = nullptr;
  if (PyArg_UnpackTuple(args, "Pointwise", 1, 1, &source) == 0) return nullptr;
  return at_boundary([&] {
    auto function = std::make_unique<Function>(source);
    nb::object self = nb::steal(type->tp_alloc(type, 0));
    if (!self.is_valid()) throw nb::python_error();
    Pointwise& pointwise = as_pointwise(self.ptr());
    pointwise.vectorcall = call;
    pointwise.source = Py_NewRef(source);
    pointwise.bind = nb::handle(source).attr("bind").ptr();
    pointwise.function = function.release();
    return self;
  });
}

/// The source says whether it becomes a method, as a function in a class does.
PyObject* get(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  if (instance == nullptr || as_pointwise(self).bind == Py_None) return Py_NewRef(self);
  std::array both{self, instance};
  return PyObject_Vectorcall(as_pointwise(self).bind, both.data(), both.size(), nullptr);
}

/// There is no `tp_clear`: any cycle also runs through a dict or a cell, which can break it.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_pointwise(self).dict);
  Py_VISIT(as_pointwise(self).source);
  const Function* function = as_pointwise(self).function;
  return function != nullptr ? function->traverse(visit, arg) : 0;
}

void destroy(PyObject* self) {
  Pointwise& pointwise = as_pointwise(self);
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  PyObject_ClearWeakRefs(self);
  delete pointwise.function;
  Py_XDECREF(pointwise.dict);
  Py_XDECREF(pointwise.source);
  type->tp_free(self);
  Py_DECREF(type);
}

template <class Pointer>
PyCFunction as_method(Pointer function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

constexpr const char* kExplainDoc =
    "explain($self, *args, out=None, config=None, target=None, **kwargs)\n--\n\n"
    "Return the Plan that a call with these arguments would follow. Nothing is run or compiled.";

}  // namespace

nb::object make_pointwise_type() {
  static auto methods = std::to_array<PyMethodDef>({
      {"explain", as_method(explain), METH_FASTCALL | METH_KEYWORDS, kExplainDoc},
      {"_probe", as_method(probe), METH_FASTCALL | METH_KEYWORDS, nullptr},
      {"_bind", as_method(bind_values), METH_FASTCALL | METH_KEYWORDS, nullptr},
      {"_trace_for", trace_for, METH_O, nullptr},
      {"_show_methods", show_methods, METH_O | METH_CLASS, nullptr},
      {"__reduce__", reduce, METH_NOARGS, nullptr},
      {"__copy__", itself, METH_NOARGS, nullptr},
      {"__deepcopy__", deep_copy, METH_O, nullptr},
      {},
  });
  static auto members = std::to_array<PyMemberDef>({
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Pointwise, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Pointwise, dict), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Pointwise, weak_references), READONLY, nullptr},
      {},
  });
  static auto attributes = std::to_array<PyGetSetDef>({
      {"_token", token, nullptr, nullptr, nullptr},
      {"_source", source_of, nullptr, nullptr, nullptr},
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr},
      {},
  });
  auto slots = std::to_array<PyType_Slot>({
      {Py_tp_doc, const_cast<char*>("A formula made by `lanewise.pointwise`.")},
      {Py_tp_new, reinterpret_cast<void*>(create)},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
      {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(get)},
      {Py_tp_repr, reinterpret_cast<void*>(represent)},
      {Py_tp_methods, methods.data()},
      {Py_tp_members, members.data()},
      {Py_tp_getset, attributes.data()},
      {},
  });
  PyType_Spec spec{"lanewise.Pointwise", sizeof(Pointwise), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                       Py_TPFLAGS_IMMUTABLETYPE,
                   slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

}  // namespace lanewise::python
