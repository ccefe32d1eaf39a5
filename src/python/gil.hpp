#pragma once

#include <Python.h>

#include "base/function_ref.hpp"

namespace lanewise::python {

/// Runs work that touches no Python object, and lets other threads run meanwhile.
void without_gil(FunctionRef<void()> work);

/// Holds the GIL, on any thread.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

}  // namespace lanewise::python
