#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "backends/registry.hpp"
#include "program/submit_log.hpp"
#include "python/bindings.hpp"
#include "python/gil.hpp"
#include "python/launch/current_stream.hpp"
#include "python/launch/waiting.hpp"
#include "stream/captured_graph.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;
using runtime::CollectAtExit;
using runtime::make_retiring;
using stream::Timeout;

// The Python objects only share the engine's, which may so outlive them and need no GIL.
struct Stream {
  std::shared_ptr<stream::Stream> shared;
};
struct Event {
  std::shared_ptr<stream::Event> shared;
};
struct Graph {
  std::shared_ptr<stream::CapturedGraph> shared;
};

void enqueue(const stream::Stream& stream, FunctionRef<void()> work) {
  runtime::collect();
  queue_on(&stream, work);
}

void call_on(const Stream& self, nb::object function) {
  const auto shared = share_without_gil(std::move(function));
  enqueue(*self.shared, [&] {
    self.shared->call([shared] {
      const Gil gil;
      (*shared)();
    });
  });
}

/// At exit, so that no queued write is lost and no host function outlives the interpreter.
void drain() {
  const CollectAtExit collecting;
  std::vector places = backends::opened_places();
  places.emplace_back();
  for (const Place place : places) {
    runtime::Device& device = backends::open_device(place).device;
    wait_in_slices(runtime::kForever,
                   [&](Timeout slice) { return device.synchronize(slice) != Status::NotReady; });
  }
}

void bind_graph(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def("__init__",
           [](Graph* self, const Stream& stream) {
             new (self) Graph{make_retiring<stream::CapturedGraph>(stream.shared)};
           })
      .def("begin", [](const Graph& self) { without_gil([&] { self.shared->begin(); }); })
      .def("end",
           [](const Graph& self, bool keep) {
             const CollectAtExit collecting;
             without_gil([&] { keep ? self.shared->end() : self.shared->abandon(); });
           })
      .def(
          "replay",
          [](const Graph& self, const Stream* stream) {
            const auto target = stream != nullptr ? stream->shared : current_stream();
            enqueue(target ? *target : self.shared->stream(),
                    [&] { self.shared->replay(target.get()); });
          },
          nb::arg().none())
      .def("close", [](const Graph& self) { without_gil([&] { self.shared->close(); }); });
}

void bind_trace(nb::module_& module) {
  nb::class_<program::SubmitLog>(module, "SubmitTrace")
      .def(nb::init<>())
      .def("begin", &program::SubmitLog::begin)
      .def("end", &program::SubmitLog::end)
      .def("text", &program::SubmitLog::text)
      .def("chrome", &program::SubmitLog::chrome);
}

}  // namespace

void bind_streams(nb::module_& module) {
  nb::class_<Event>(module, "Event")
      .def("__init__",
           [](Event* self, std::string_view device) {
             new (self) Event{make_retiring<stream::Event>(backends::open_device(device))};
           })
      .def("synchronize", [](const Event& self, double seconds) {
        const CollectAtExit collecting;
        return wait_in_slices(to_timeout(seconds),
                              [&](Timeout slice) { return self.shared->synchronize(slice); });
      });
  nb::class_<Stream>(module, "Stream")
      .def("__init__",
           [](Stream* self, std::string_view device) {
             new (self) Stream{make_retiring<stream::Stream>(backends::open_device(device))};
           })
      .def("device", [](const Stream& self) { return name(self.shared->place()); })
      .def("enter", [](const Stream& self) { enter_stream(self.shared); })
      .def("leave", [](const Stream& self) { leave_stream(*self.shared); })
      .def("call", call_on)
      .def("record",
           [](const Stream& self, const Event& event) {
             runtime::collect();
             without_gil([&] { self.shared->record(*event.shared); });
           })
      .def("wait",
           [](const Stream& self, const Event& event) {
             enqueue(*self.shared, [&] { self.shared->wait(*event.shared); });
           })
      .def("synchronize",
           [](const Stream& self, double seconds) {
             return synchronize(*self.shared, to_timeout(seconds));
           })
      .def("raise_known", [](const Stream& self) { self.shared->raise_known(); })
      .def("is_capturing", [](const Stream& self) { return self.shared->capture() != nullptr; });
  bind_graph(module);
  bind_trace(module);
  module.def("collect", runtime::collect);
  module.def("drain", drain);
}

}  // namespace lanewise::python
