#pragma once

#include <nanobind/nanobind.h>

// The parts of `lanewise._core`, each in the file of its name. `_core.pyi` declares what they bind.
// A call of a formula takes another way in: pointwise_type.cpp, and then function.cpp.
namespace lanewise::python {

/// The builder that Python traces a function with, its traces, and the op table.
void bind_tracing(nanobind::module_& module);
/// The options of a call.
void bind_config(nanobind::module_& module);
/// The disk cache, records and bundles. A path is bytes.
void bind_store(nanobind::module_& module);
/// Calls on the GPU arrays of libraries other than PyTorch, which Python describes.
void bind_device_arrays(nanobind::module_& module);
void bind_series(nanobind::module_& module);
/// What the commands and the tests ask of CUDA's driver and compiler.
void bind_cuda(nanobind::module_& module);
/// What they ask of CANN.
void bind_ascend(nanobind::module_& module);

// In launch/.
/// Streams, events, graphs, and traces of submits.
void bind_streams(nanobind::module_& module);
/// Contexts, programs, and the recorder that `prepare` makes them with.
void bind_programs(nanobind::module_& module);

namespace lazy {

/// The stand-ins of `lanewise.fuse`, and what Python writes their methods with.
void bind_lazy_arrays(nanobind::module_& module);

}  // namespace lazy

namespace torch {

/// What makes a formula one of PyTorch's ops.
void bind_tensors(nanobind::module_& module);
/// The graphs and regions of the compile backend.
void bind_graphs(nanobind::module_& module);
/// What `lanewise.enable` is made of.
void bind_takeover(nanobind::module_& module);

}  // namespace torch
}  // namespace lanewise::python
