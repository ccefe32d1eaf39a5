#pragma once

#include <Python.h>

#include <memory>
#include <optional>
#include <span>

#include "base/operand.hpp"

namespace lanewise::bridge {

/// What one run of a GraphKernel is given.
class KernelCall {
 public:
  KernelCall() = default;
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  std::span<const Operand> inputs;
  DType default_float = DType::Float32;
  int threads = 1;

  /// Makes the next result, or after the last result a temporary, and returns its first element.
  /// `strides` are in bytes. It takes the memory of the input `donor`, which must be laid out
  /// alike, if nothing else will read that.
  virtual char* allocate(DType dtype, std::span<const std::int64_t> shape,
                         std::span<const std::int64_t> strides, Place place,
                         std::optional<std::size_t> donor) = 0;

 protected:
  ~KernelCall() = default;
};

/// The steps of a compiled graph that Lanewise computes.
class GraphKernel {
 public:
  GraphKernel() = default;
  GraphKernel(const GraphKernel&) = delete;
  GraphKernel& operator=(const GraphKernel&) = delete;
  virtual ~GraphKernel() = default;

  /// Any threads may call it, and they do not hold the GIL.
  virtual void run(KernelCall& call) const = 0;
};

/// A list of steps over numbered values. `_torch/fusion/assembly.py` writes it, and describes it.
class CompiledGraph {
 public:
  CompiledGraph() = default;
  CompiledGraph(const CompiledGraph&) = delete;
  CompiledGraph& operator=(const CompiledGraph&) = delete;
  virtual ~CompiledGraph() = default;

  /// Empties the list `inputs`, and returns a new list of the outputs. It holds the GIL only for
  /// the steps that call one of the tuple `functions`. If a mode, a tracer or autograd has to see
  /// each op, it does nothing and returns None.
  ///
  /// If a step fails, the list `failure` gets the step's number and then a kernel's inputs. It
  /// then throws an Error, or returns null with an exception set.
  virtual PyObject* run(PyObject* inputs, PyObject* functions, PyObject* failure) const = 0;
};

/// What the compile backend asks of PyTorch to run a graph.
class Graphs {
 public:
  Graphs() = default;
  Graphs(const Graphs&) = delete;
  Graphs& operator=(const Graphs&) = delete;
  virtual ~Graphs() = default;

  virtual std::unique_ptr<CompiledGraph> assemble(
      PyObject* listing, std::span<const std::shared_ptr<const GraphKernel>> kernels) const = 0;
};

/// Those of the PyTorch which the bridge was built for. It is never destroyed.
Graphs& installed_graphs();

}  // namespace lanewise::bridge
