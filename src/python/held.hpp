#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "engine/queue/stream.hpp"

namespace lanewise::python {

/// Keeps an array's memory alive. A tensor can be given other storage, so that is held too. It
/// needs the GIL to be made and destroyed.
class Held {
 public:
  explicit Held(PyObject* array);

  PyObject* array() const { return array_.ptr(); }
  bool operator==(const Held& other) const {
    return array_.is(other.array_) && storage_ == other.storage_ && memory_ == other.memory_;
  }

  /// A storage frees its memory when it is resized or shared, which no hold can prevent. This makes
  /// the graph refuse to replay after that.
  void guard_replays(engine::CaptureNotes& capture) const;

 private:
  struct ReleaseStorage {
    void operator()(void* storage) const;
  };

  nanobind::object array_;
  std::unique_ptr<void, ReleaseStorage> storage_;
  const void* memory_;
};

}  // namespace lanewise::python
