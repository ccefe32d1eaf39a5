#include "bridge/graphs.hpp"

#include <c10/core/GradMode.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>

#include "bridge/graph_steps.hpp"
#include "bridge/graph_values.hpp"
#include "lanewise/error.hpp"

namespace lanewise::bridge {
namespace {

/// The keys of the modes, subclasses, tracers and transforms that a kernel would hide its ops from.
constexpr c10::DispatchKeySet kWatchingKeys{c10::DispatchKey::Python,
                                            c10::DispatchKey::PreDispatch,
                                            c10::DispatchKey::Tracer,
                                            c10::DispatchKey::Functionalize,
                                            c10::DispatchKey::Batched,
                                            c10::DispatchKey::FuncTorchBatched,
                                            c10::DispatchKey::FuncTorchGradWrapper,
                                            c10::DispatchKey::FuncTorchDynamicLayerFrontMode,
                                            c10::DispatchKey::ZeroTensor};

bool is_watched(const c10::IValue& input) {
  if (!input.isTensor()) return false;
  const at::Tensor& tensor = input.toTensor();
  return tensor.key_set().has_any(kWatchingKeys) || tensor._fw_grad(0).defined() ||
         (c10::GradMode::is_enabled() && tensor.requires_grad());
}

class AssembledGraph final : public CompiledGraph {
 public:
  AssembledGraph(const pybind11::tuple& listing,
                 std::span<const std::shared_ptr<const GraphKernel>> kernels)
      : inputs_(listing[0].cast<std::size_t>()),
        values_(inputs_),
        outputs_(listing[3].cast<std::vector<ValueRef>>()) {
    for (const pybind11::handle constant : listing[1])
      constants_.push_back(to_op_constant(constant));
    const GraphFrame frame{{}, constants_};
    for (const pybind11::handle each : listing[2]) {
      const auto row = each.cast<pybind11::tuple>();
      rows_.push_back({read_step(row[0].cast<std::string>(), row[1], row[2], frame, kernels),
                       values_, row[3].cast<std::size_t>(),
                       row[4].cast<std::vector<std::size_t>>()});
      values_ += rows_.back().results;
      if (row[0].cast<std::string>() == "kernel")
        rows_.back().shown = row[2].cast<std::vector<ValueRef>>();
    }
  }

  PyObject* run(PyObject* inputs, PyObject* functions, PyObject* failure) const override {
    // Lanewise's own errors must pass PyTorch's handlers, which would make them RuntimeErrors.
    std::exception_ptr refusal;
    PyObject* outputs = [&]() -> PyObject* {
      HANDLE_TH_ERRORS
      try {
        return run_unguarded(inputs, functions, failure).release().ptr();
      } catch (const Error&) {
        refusal = std::current_exception();
        return nullptr;
      }
      END_HANDLE_TH_ERRORS
    }();
    if (refusal) std::rethrow_exception(refusal);
    return outputs;
  }

 private:
  struct Row {
    std::unique_ptr<const GraphStep> step;
    /// Its results are values from `first` on.
    std::size_t first;
    std::size_t results;
    /// The values that no later step reads.
    std::vector<std::size_t> freed;
    /// The values that a failure reports.
    std::vector<ValueRef> shown{};
  };

  pybind11::object run_unguarded(PyObject* inputs, PyObject* functions, PyObject* failure) const {
    const auto given = pybind11::reinterpret_borrow<pybind11::list>(inputs);
    TORCH_CHECK_TYPE(given.size() == inputs_, "a compiled graph takes ", inputs_,
                     " inputs, and was given ", given.size());
    if (c10::impl::tls_local_dispatch_key_set().included_.has_any(kWatchingKeys))
      return pybind11::none();
    GraphFrame frame{std::vector<c10::IValue>(values_), constants_, functions};
    // PyTorch takes the GIL to drop the last reference from C++ to a tensor that Python has. That
    // is worth it only if it frees the tensor.
    std::vector<c10::IValue> shared;
    shared.reserve(inputs_);
    for (std::size_t i = 0; i < inputs_; ++i) {
      PyObject* input = PyList_GET_ITEM(inputs, static_cast<Py_ssize_t>(i));
      const bool is_shared = Py_REFCNT(input) > 1;
      frame.values[i] = to_graph_value(input);
      if (is_watched(frame.values[i])) return pybind11::none();
      if (is_shared) shared.push_back(frame.values[i]);
    }
    if (PyList_SetSlice(inputs, 0, PY_SSIZE_T_MAX, nullptr) < 0)
      throw pybind11::error_already_set();
    run_rows(frame, pybind11::reinterpret_borrow<pybind11::list>(failure));
    pybind11::list outputs;
    for (const ValueRef ref : outputs_) outputs.append(from_graph_value(frame[ref]));
    return outputs;
  }

  void run_rows(GraphFrame& frame, pybind11::list failure) const {
    std::size_t at = 0;
    try {
      const pybind11::gil_scoped_release released;
      for (; at < rows_.size(); ++at) {
        const Row& row = rows_[at];
        row.step->run(frame, std::span(frame.values).subspan(row.first, row.results));
        for (const std::size_t value : row.freed) frame.values[value] = c10::IValue();
      }
    } catch (const std::exception&) {
      failure.append(at);
      for (const ValueRef ref : rows_[at].shown) failure.append(from_graph_value(frame[ref]));
      throw;
    }
  }

  std::size_t inputs_;
  std::size_t values_;
  std::vector<c10::IValue> constants_;
  std::vector<Row> rows_;
  std::vector<ValueRef> outputs_;
};

class InstalledGraphs final : public Graphs {
 public:
  std::unique_ptr<CompiledGraph> assemble(
      PyObject* listing,
      std::span<const std::shared_ptr<const GraphKernel>> kernels) const override {
    return std::make_unique<AssembledGraph>(pybind11::reinterpret_borrow<pybind11::tuple>(listing),
                                            kernels);
  }
};

}  // namespace

Graphs& installed_graphs() {
  static auto* const graphs = new InstalledGraphs;
  return *graphs;
}

}  // namespace lanewise::bridge
