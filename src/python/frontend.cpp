#include "python/frontend.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <tuple>

namespace lanewise::python {
namespace {

/// While the interpreter exits, it ends a daemon thread that asks for the GIL. Unwinding would
/// release Python objects without the GIL, so the thread waits for the process to end instead.
void take_gil(PyThreadState* state) {
  const auto park = [](PyThreadState* /*state*/) {
    for (;;) pause();
  };
  std::unique_ptr<PyThreadState, decltype(park)> if_unwound(state);
  PyEval_RestoreThread(state);
  std::ignore = if_unwound.release();
}

}  // namespace

// NOLINTNEXTLINE(*-member-init): `made_` is written as far as it is used.
PythonFrontend::PythonFrontend(std::span<PyObject* const> given) : given_(given) {
  std::fill_n(made_.begin(), given.size(), nullptr);
}

PythonFrontend::~PythonFrontend() {
  for (std::size_t i = 0; i < given_.size(); ++i) Py_XDECREF(made_[i]);
}

void PythonFrontend::blocking(FunctionRef<void()> work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  take_gil(state);
  if (failure) std::rethrow_exception(failure);
}

PyObject* PythonFrontend::take(std::size_t index) {
  return Py_NewRef(given_[index] != nullptr ? given_[index] : made_[index]);
}

void PythonFrontend::keep(std::size_t index, PyObject* made) {
  if (made == nullptr) throw nanobind::python_error();
  made_[index] = made;
}

}  // namespace lanewise::python
