#include "python/arrays/frontend.hpp"

#include <nanobind/nanobind.h>

#include <algorithm>

#include "python/arrays/operands.hpp"
#include "python/gil.hpp"
#include "python/launch/waiting.hpp"

namespace lanewise::python {

// NOLINTNEXTLINE(*-member-init): `made_` is written as far as it is used.
PythonFrontend::PythonFrontend(const Objects& objects)
    : inputs_(objects.inputs), given_(objects.outputs), stream_(objects.stream) {
  std::fill_n(made_.begin(), given_.size(), nullptr);
}

PythonFrontend::~PythonFrontend() {
  for (std::size_t i = 0; i < given_.size(); ++i) Py_XDECREF(made_[i]);
}

std::shared_ptr<const void> PythonFrontend::hold() {
  std::vector<Held> arrays;
  arrays.reserve(inputs_.size() + given_.size());
  for (PyObject* input : inputs_) {
    if (input != nullptr && framework_of(input)) arrays.emplace_back(input, true);
  }
  written_.clear();
  for (const auto outputs : {given_, {made_.data(), given_.size()}}) {
    for (PyObject* output : outputs) {
      if (output != nullptr && framework_of(output))
        arrays.emplace_back(output, true).note_in(written_);
    }
  }
  if (const auto capture = stream_->capture()) {
    for (const Held& held : arrays) held.guard_replays(*capture);
  }
  return share_without_gil(std::move(arrays));
}

void PythonFrontend::warn(const std::string& message) {
  if (PyErr_WarnEx(PyExc_RuntimeWarning, message.c_str(), 1) < 0) throw nanobind::python_error();
}

void PythonFrontend::blocking(FunctionRef<void()> work) {
  queue_on(stream_, work);
}

PyObject* PythonFrontend::take(std::size_t index) {
  return Py_NewRef(given_[index] != nullptr ? given_[index] : made_[index]);
}

void PythonFrontend::keep(std::size_t index, PyObject* made) {
  if (made == nullptr) throw nanobind::python_error();
  made_[index] = made;
}

}  // namespace lanewise::python
