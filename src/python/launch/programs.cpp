#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.hpp"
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
  const nb::class_<StandIn> stand_in(module, "StandIn");
  nb::class_<ProgramHandle>(module, "Program")
      .def("launch",
           [](const ProgramHandle& self, const nb::tuple& arguments) {
             // A copy, since another thread may close it meanwhile.
             const std::shared_ptr<Program> program = self.shared;
             if (!program) runtime::check(Status::ProgramClosed, self.name);
             return Program::launch(program, arguments);
           })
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
      .def("add_result", &Recorder::add_result)
      .def("finish", finish, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace lanewise::python
