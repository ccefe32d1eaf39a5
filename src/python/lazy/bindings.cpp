#include "python/bindings.hpp"

#include <nanobind/stl/shared_ptr.h>
#include <structmember.h>

#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/errors.hpp"
#include "python/formula/traces.hpp"
#include "python/lazy/device_calls.hpp"
#include "python/lazy/entry.hpp"
#include "python/lazy/formulas.hpp"
#include "python/lazy/globals_type.hpp"
#include "python/lazy/hand_over.hpp"
#include "python/lazy/operators.hpp"
#include "python/lazy/session.hpp"
#include "python/lazy/short_paths.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::fields_of;

/// `name` is an interned string.
PyObject* get_form(PyObject* self, void* name) {
  return PyObject_GetAttr(real_of(self), static_cast<PyObject*>(name));
}

/// The buffer is that of a real view, which keeps the memory exposed until it is released.
int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  const nb::object view = nb::steal(at_boundary([&] {
    claim(self);
    // Code that asks for bare bytes may keep the address past the loan, as `np.ndarray` does.
    if ((flags & PyBUF_FORMAT) == 0) release(self, "a use of its bytes");
    return expose(self, "a conversion to a real array");
  }));
  return view.is_valid() ? PyObject_GetBuffer(view.ptr(), buffer, flags) : -1;
}

/// `lanewise._fuse.array` adds the methods.
nb::object make_lazy_type() {
  static std::array<PyGetSetDef, 9> attributes{
      {{"__class__", get_class, nullptr, nullptr, nullptr}}};
  std::ranges::transform(
      std::array{"shape", "dtype", "ndim", "size", "strides", "itemsize", "nbytes"},
      attributes.begin() + 1, [](const char* name) {
        return PyGetSetDef{name, get_form, nullptr, nullptr, PyUnicode_InternFromString(name)};
      });
  static auto members = std::to_array<PyMemberDef>({
      {"__weaklistoffset__", T_PYSSIZET, offsetof(PyArrayObject_fields, weakreflist), READONLY,
       nullptr},
      {},
  });
  std::vector<PyType_Slot> slots = operator_slots();
  slots.insert(slots.end(), {{Py_tp_dealloc, reinterpret_cast<void*>(destroy_lazy_array)},
                             {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                             {Py_tp_getset, attributes.data()},
                             {Py_tp_members, members.data()},
                             {}});
  PyType_Spec spec{"lanewise.LazyArray", sizeof(LazyArray), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  nb::object type = checked(PyType_FromSpec(&spec));
  lazy_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  // Not a method of the type, which would refuse a stand-in that has just become an ndarray.
  static PyMethodDef on_ufunc{
      "__array_ufunc__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(array_ufunc)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  type.attr("__array_ufunc__") =
      checked(PyInstanceMethod_New(checked(PyCFunction_New(&on_ufunc, nullptr)).ptr()));
  return type;
}

/// Stand-ins for the caller's arrays, which together are all that overlap them.
nb::list stand_ins_for(Session& session, const nb::list& arrays, nb::handle owner) {
  nb::list stand_ins;
  stand_ins.append(Memory::stand_in_for(session, nb::object(arrays[0]).ptr(), owner.ptr()));
  const std::shared_ptr<Memory> memory = as_lazy(nb::object(stand_ins[0]).ptr())->memory;
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    PyObject* array = nb::object(arrays[i]).ptr();
    stand_ins.append(
        Memory::make_stand_in(memory, array_like(array, fields_of(array).data, memory->root())));
  }
  return stand_ins;
}

Session* open_session() {
  Session* session = Session::current();
  return session != nullptr && session->is_open() ? session : nullptr;
}

nb::object defer_formula(const Trace& trace, const nb::tuple& inputs, nb::handle out) {
  const std::span objects(PySequence_Fast_ITEMS(inputs.ptr()), inputs.size());
  std::ranges::for_each(objects, claim);
  claim(out.ptr());
  Session* session = open_session();
  if (session == nullptr || objects.size() != trace.formula->parameters.size()) return nb::none();
  nb::object result = session->defer(*trace.formula, objects, out.is_none() ? nullptr : out.ptr());
  return result.is_valid() ? result : nb::none();
}

/// For a new array whose elements have no values yet, and so need no memory yet.
nb::object without_memory(nb::handle array) {
  Session* session = open_session();
  PyObject* real = real_of(array.ptr());
  if (session == nullptr || !PyArray_CheckExact(real) || !is_operand(real) ||
      !session->is_worth_deferring(PyArray_SIZE(numpy::as_array(real)))) {
    return nb::borrow(array);
  }
  const Operand form = numpy::describe(real);
  return Memory::make_unallocated(*session, form.dtype, form.shape(), form.strides);
}

void bind_session(nb::module_& module) {
  nb::enum_<SmallOps>(module, "SmallOps")
      .value("NONE", SmallOps::None)
      .value("INEXACT", SmallOps::Inexact)
      .value("ALL", SmallOps::All);
  nb::class_<Session>(module, "Session")
      .def(nb::new_([](std::int64_t least_elements, SmallOps small_ops, nb::object observer) {
             return std::make_shared<Session>(least_elements, small_ops, std::move(observer));
           }),
           nb::arg(), nb::arg(), nb::arg().none())
      .def_static("may_open", &Session::may_open)
      .def_static("close_current",
                  [](const char* reason) {
                    if (Session* session = open_session()) session->close(reason);
                  })
      .def_static("defers",
                  [](std::int64_t elements) {
                    return open_session() != nullptr &&
                           open_session()->is_worth_deferring(elements);
                  })
      .def("open", &Session::open)
      .def("leave", &Session::leave)
      .def("small_ops", &Session::small_ops)
      .def("wants_stand_in", &Session::wants_stand_in)
      .def("stand_ins_for", stand_ins_for)
      .def("has_complex_numbers",
           [](const Session& session) { return session.counts.has_complex_numbers; })
      .def("ops",
           [](const Session& session) {
             nb::list names;
             for (const auto& formula : session.counts.formulas)
               names.append(formula->name.c_str());
             return names;
           })
      .def("counts", [](const Session& session) {
        const Session::Counts& x = session.counts;
        return nb::make_tuple(x.deferred_calls, x.deferred_elements, x.runs, x.cache_misses,
                              x.direct_calls, x.hand_overs);
      });
}

}  // namespace

void bind_lazy_arrays(nb::module_& module) {
  module.attr("LazyArray") = make_lazy_type();
  module.attr("Globals") = make_globals_type();
  bind_session(module);
  bind_entry(module);
  bind_short_paths(module);
  bind_selections(module);
  bind_device_calls(module);
  nb::enum_<Use>(module, "Use")
      .value("FORM", Use::Form)
      .value("READ", Use::Read)
      .value("WRITE", Use::Write)
      .value("ANYTHING", Use::Anything);
  module.def("set_lazy_formulas", set_formulas);
  module.def("hand_over", [](const char* name, Use use, nb::handle function, const nb::tuple& args,
                             const nb::dict& keywords) {
    return hand_over(name, use, function, args, keywords);
  });
  module.def("defer", defer_formula, nb::arg(), nb::arg(), nb::arg().none());
  module.def("shortcut_to", shortcut_to);
  module.def("without_memory", without_memory);
  module.def("expose", [](nb::handle array, const char* reason) {
    claim(array.ptr());
    if (!PyArray_Check(real_of(array.ptr()))) throw nb::type_error("expected an array");
    return expose(array.ptr(), reason);
  });
  module.def("release", [](nb::handle array, const char* reason) {
    claim(array.ptr());
    if (as_lazy(array.ptr()) != nullptr) release(array.ptr(), reason);
  });
  module.def("bounds_of", [](nb::handle array) {
    if (!PyArray_Check(array.ptr())) throw nb::type_error("expected an array");
    const auto [low, high] = bounds_of(array.ptr());
    return nb::make_tuple(low, high);
  });
}

}  // namespace lanewise::python::lazy
