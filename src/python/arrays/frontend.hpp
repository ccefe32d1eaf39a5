#pragma once

#include <Python.h>

#include <array>
#include <span>

#include "call/call.hpp"
#include "lanewise/limits.hpp"
#include "python/arrays/held.hpp"

namespace lanewise::python {

/// What the NumPy and PyTorch adapters share: the GIL, and the outputs as Python objects.
class PythonFrontend : public call::Frontend {
 public:
  /// A call's objects, which must outlive the frontend.
  struct Objects {
    std::span<PyObject* const> inputs;
    /// The caller's for each result, or null.
    std::span<PyObject* const> outputs;
    /// That it is queued on, if any.
    stream::Stream* stream = nullptr;
  };

  explicit PythonFrontend(const Objects& objects);
  ~PythonFrontend() override;

  std::shared_ptr<const void> hold() override;
  std::function<void()> check_of_writes() override { return check_writes(std::move(written_)); }
  void warn(const std::string& message) override;
  void blocking(FunctionRef<void()> work) override;

  /// After the call: a new reference to result `index`.
  virtual PyObject* take(std::size_t index);

 protected:
  std::span<PyObject* const> inputs() const { return inputs_; }
  std::span<PyObject* const> given() const { return given_; }
  /// Takes over a new reference. Null means that a Python exception is set.
  void keep(std::size_t index, PyObject* made);
  PyObject* made(std::size_t index) const { return made_[index]; }

 private:
  std::span<PyObject* const> inputs_;
  std::span<PyObject* const> given_;
  stream::Stream* stream_;
  std::vector<Held::Whereabouts> written_;
  std::array<PyObject*, kMaxOperands> made_;
};

}  // namespace lanewise::python
