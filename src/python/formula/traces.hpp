#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <span>
#include <vector>

#include "ops/formula.hpp"
#include "python/formula/reads.hpp"
#include "python/torch/autograd.hpp"

namespace lanewise::python {

/// One run of a Python function on stand-ins.
struct Trace {
  std::shared_ptr<const ops::Formula> formula;
  /// A function that returns a tuple of one gets a tuple of one back.
  bool returns_tuple = false;
};

/// A function's latest traces, each with the reads that tell whether it serves a call. Used under
/// the GIL.
class Traces {
 public:
  /// A `lanewise._trace.traced.Traced`, as a call needs it.
  struct Entry {
    explicit Entry(nanobind::object given);

    /// The rest borrows from it.
    nanobind::object traced;
    std::size_t arguments;
    Reads reads;
    /// The read that gives each operand.
    std::vector<std::uint32_t> operands;
    /// It has no formula if the framework is to run the function.
    Trace trace;
    /// What makes the function's own list or dictionary of the results, or null.
    PyObject* rebuild;
    /// `np.errstate` bears on it; and the function itself sets one that raises.
    bool heeds_errstate;
    bool sets_errstate;
    torch::Differentiables differentiables;
  };

  /// Null if none serves. `values` gets what its reads gave.
  std::shared_ptr<Entry> find(std::span<PyObject* const> arguments, Reads::Values& values);
  /// Adds the trace that was just made for these arguments. Null if its reads already differ.
  std::shared_ptr<Entry> add(nanobind::object traced, std::span<PyObject* const> arguments,
                             Reads::Values& values);
  int traverse(visitproc visit, void* arg) const;

 private:
  /// The most recently used first.
  std::vector<std::shared_ptr<Entry>> entries_;
};

}  // namespace lanewise::python
