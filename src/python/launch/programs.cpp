#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "base/names.hpp"
#include "python/bindings.hpp"
#include "python/errors.hpp"
#include "python/formula/reads.hpp"
#include "python/gil.hpp"
#include "python/launch/program.hpp"
#include "python/launch/recorder.hpp"
#include "python/launch/waiting.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

struct Context {
  std::shared_ptr<program::Context> shared;
};

struct ProgramHandle {
  std::string name;
  Context context;
  /// Null once closed.
  std::shared_ptr<Program> shared;
};

ProgramHandle finish(Recorder& recorder, std::size_t arguments, std::vector<std::uint32_t> results,
                     const Context* context) {
  runtime::collect();
  recorder.signature().arguments = arguments;
  recorder.signature().results = std::move(results);
  auto program = runtime::make_retiring<Program>(std::move(recorder.engine()).take(),
                                                 std::move(recorder.signature()),
                                                 context != nullptr ? context->shared : nullptr);
  return {program->engine().recording().name, {program->engine().context()}, program};
}

/// Of the attributes that a Launcher's subclass sets. They are interned once, and never released.
struct {
  PyObject* native;
  PyObject* guard;
  PyObject* reads;
  PyObject* rebuild;
} attribute_names{};

nb::object launch(nb::handle self, nb::handle arguments) {
  const nb::object rebuild = nb::getattr(self, attribute_names.rebuild);
  if (const nb::object guard = nb::getattr(self, attribute_names.guard); !guard.is_none()) {
    auto& reads = nb::cast<Reads&>(nb::getattr(guard, attribute_names.reads));
    Reads::Values values;
    if (const std::size_t step = reads.follow({}, values); step != reads.size())
      return self.attr("_refuse")(guard, step);
  }
  const auto& handle = nb::cast<const ProgramHandle&>(nb::getattr(self, attribute_names.native));
  // A copy, since another thread may close it meanwhile.
  const std::shared_ptr<Program> program = handle.shared;
  if (!program) runtime::check(Status::ProgramClosed, handle.name);
  const nb::object results = Program::launch(program, arguments, /*as_list=*/!rebuild.is_none());
  return rebuild.is_none() ? results : rebuild(results);
}

PyObject* call_launcher(PyObject* self, PyObject* arguments, PyObject* keywords) {
  try {
    if (keywords != nullptr && PyDict_GET_SIZE(keywords) != 0)
      refuse(ErrorKind::Type, "a program takes no keyword arguments");
    return launch(self, arguments).release().ptr();
  } catch (const std::exception& exception) {
    raise(exception);
    return nullptr;
  }
}

/// The base of `lanewise.Program`, so that a launch runs no Python code of Lanewise's.
nb::object make_launcher_type() {
  attribute_names = {PyUnicode_InternFromString("_native"), PyUnicode_InternFromString("_guard"),
                     PyUnicode_InternFromString("_reads"), PyUnicode_InternFromString("_rebuild")};
  std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(call_launcher)}, {}}};
  PyType_Spec spec{"lanewise._core.Launcher", sizeof(PyObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  PyObject* type = PyErr_Occurred() == nullptr ? PyType_FromSpec(&spec) : nullptr;
  if (type == nullptr) throw nb::python_error();
  return nb::steal(type);
}

using Sizes = std::vector<std::int64_t>;

plan::Layout layout_of(std::string_view dtype, const Sizes& shape, const Sizes& strides) {
  if (shape.size() != strides.size()) refuse(ErrorKind::Value, "each dimension needs one stride");
  return {
      {shape.begin(), shape.end()}, {strides.begin(), strides.end()}, itemsize(find_dtype(dtype))};
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def("__init__",
           [](Context* self, std::string_view device, std::size_t programs,
              std::size_t argument_bytes, double deadline) {
             new (self) Context{runtime::make_retiring<program::Context>(
                 backends::open_device(device), Capacity{programs, argument_bytes},
                 to_timeout(deadline))};
           })
      .def("phase",
           [](const Context& self) { return static_cast<int>(self.shared->owner.phase()); })
      .def("close", [](const Context& self) {
        const runtime::CollectAtExit collecting;
        without_gil([&] { self.shared->close(); });
      });
}

}  // namespace

void bind_programs(nb::module_& module) {
  bind_context(module);
  module.attr("Launcher") = make_launcher_type();
  const nb::class_<StandIn> stand_in(module, "StandIn");
  nb::class_<ProgramHandle>(module, "Program")
      .def("context", [](const ProgramHandle& self) { return self.context; })
      .def("close", [](ProgramHandle& self) {
        const runtime::CollectAtExit collecting;
        std::exchange(self.shared, nullptr);
      });
  nb::class_<Recorder>(module, "Recorder")
      .def(nb::init<std::string, nb::object>())
      .def("begin", &Recorder::begin)
      .def("end", &Recorder::end)
      .def("add_part", &Recorder::add_part, nb::arg(), nb::arg().none())
      .def("add_value", &Recorder::add_value, nb::arg().none(), nb::arg())
      .def("add_number", &Recorder::add_number, nb::arg(), nb::arg(), nb::arg().none())
      .def("add_fixed", &Recorder::add_fixed)
      .def("add_temporary",
           [](Recorder& self, std::string_view dtype, const Sizes& shape, const Sizes& strides,
              bool is_tensor, std::string_view device) {
             return self.add_temporary(find_dtype(dtype), layout_of(dtype, shape, strides),
                                       is_tensor ? Framework::PyTorch : Framework::NumPy,
                                       backends::find_place(device));
           })
      .def("view",
           [](Recorder& /*self*/, const StandIn& whole, std::int64_t offset, std::string_view dtype,
              const Sizes& shape, const Sizes& strides, bool writable) {
             return Recorder::view(whole, offset, find_dtype(dtype),
                                   layout_of(dtype, shape, strides), writable);
           })
      .def("add_result", &Recorder::add_result)
      .def("finish", finish, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace lanewise::python
