#pragma once

#include <Python.h>

#include <memory>
#include <utility>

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

/// Shares a value that holds Python objects. Its last owner need not have the GIL.
template <class T>
std::shared_ptr<T> share_without_gil(T value) {
  return {new T(std::move(value)), [](T* last) {
            const Gil gil;
            delete last;
          }};
}

}  // namespace lanewise::python
