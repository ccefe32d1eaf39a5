#pragma once

#include <nanobind/nanobind.h>

#include "call/call.hpp"
#include "python/formula/signature.hpp"
#include "python/formula/traces.hpp"

namespace lanewise::python {

/// A decorated function. It turns Python arguments into a call of the engine, and with a known
/// trace it runs no Python code.
class Function {
 public:
  /// `source` is a `lanewise._formula.source.Source`, which must outlive this.
  explicit Function(nanobind::handle source);

  /// For values in the order of the parameters: their Traced, its operands, and all that it read.
  nanobind::tuple trace_for(const nanobind::list& values);

  // The first three arguments of each are those of a vectorcall.
  nanobind::object call(PyObject* const* args, std::size_t count, PyObject* keywords);
  /// The values in the order of the parameters.
  nanobind::list bind(PyObject* const* args, std::size_t count, PyObject* keywords) const;
  Plan explain(PyObject* const* args, std::size_t count, PyObject* keywords);
  /// Carries the call out by `probe`, a name from call/probes.hpp, which `setting` is given to.
  nanobind::object probe(PyObject* const* args, std::size_t count, PyObject* keywords,
                         std::string_view probe, nanobind::handle setting);

  int traverse(visitproc visit, void* arg) const { return traces_.traverse(visit, arg); }

 private:
  /// Returns whether it made the outputs.
  using Action = FunctionRef<bool(const call::Call&, call::Frontend&)>;

  /// A trace that serves a call, with its operands.
  struct Found {  // NOLINT(*-member-init): `room` is written as far as it is used.
    std::shared_ptr<Traces::Entry> entry;
    Reads::Values values;
    std::array<PyObject*, kMaxOperands> room;

    std::span<PyObject* const> operands() const { return {room.data(), entry->operands.size()}; }
  };

  /// Traces on a miss. Inside another formula's trace, it may find nothing.
  void find(std::span<PyObject* const> arguments, Found& found);
  /// Gives Python a call that is not plainly on arrays. NotImplemented hands it back.
  nanobind::object divert(const Arguments& arguments, const Found& found) const;
  /// For a call on the stand-ins of `lanewise.fuse`. Null if it cannot be deferred.
  nanobind::object defer(const Arguments& arguments);
  nanobind::object call_on_real_arrays(PyObject* const* args, std::size_t count,
                                       PyObject* keywords);
  /// For `explain` and the probes, which need a kernel.
  void find_kernel(const Arguments& arguments, Found& found);
  /// Returns the outputs if `action` made them. With `may_defer`, the call that it is given has
  /// this thread's recorder or current stream as its sink.
  nanobind::object perform(const Arguments& arguments, const Found& found, Action action,
                           bool may_defer = false);

  nanobind::handle source_;
  Signature signature_;
  /// It runs beneath PyTorch's dispatcher: at once, and whatever follows its tensors.
  bool is_bare_;
  /// It stands for PyTorch's own ops, which on a GPU raise nothing for a division by zero.
  bool is_aten_;
  Traces traces_;
};

}  // namespace lanewise::python
