#pragma once

#include <Python.h>

#include <string>

#include "bridge/bridge.hpp"
#include "python/arrays/frontend.hpp"

/// Tensors, reached through the bridge library.
namespace lanewise::python::torch {

/// Loads the bridge from `path`. PyTorch must be imported already.
void connect(const std::string& path);
/// Null until `connect`.
bridge::Torch* installed();

inline bool is_tensor(PyObject* object) {
  return installed() != nullptr && installed()->is_tensor(object);
}

/// From now on, streams and programs on this device keep order with PyTorch.
void follow(Place place);

/// The threads that work on tensors. It needs no GIL.
runtime::cpu::Team torch_team();

class Frontend final : public PythonFrontend {
 public:
  explicit Frontend(const Objects& objects, bool waits_for_faults = true)
      : PythonFrontend(objects), waits_for_faults_(waits_for_faults) {}

  char* allocate(const call::NewOutput& output) override;
  void before_writing() override;
  runtime::cpu::Team team() const override { return torch_team(); }
  std::optional<StreamHandle> stream_on(Place place) const override;
  bool waits_for_faults() const override { return waits_for_faults_; }
  PyObject* take(std::size_t index) override;

 private:
  bool waits_for_faults_;
};

}  // namespace lanewise::python::torch
