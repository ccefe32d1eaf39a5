#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "stream/stream.hpp"

namespace lanewise::python {

/// Keeps an array's memory alive. A tensor can be given other storage, so that is held too. It
/// needs the GIL to be made and destroyed.
class Held {
 public:
  /// For work that is queued on a stream, a tensor's memory is held too. Its storage would free
  /// that when it moves, as `resize_` and `share_memory_` make it do.
  explicit Held(PyObject* array, bool is_queued = false);

  PyObject* array() const { return array_.ptr(); }
  bool operator==(const Held& other) const {
    return array_.is(other.array_) && storage_ == other.storage_ && address_ == other.address_ &&
           memory_ == other.memory_;
  }

  /// Makes the graph refuse to replay once the tensor has moved.
  void guard_replays(stream::CaptureNotes& capture) const;

  /// Where a tensor's storage was. It borrows from the Held, and needs no GIL.
  struct Whereabouts {
    void* storage;
    const void* address;

    bool has_moved() const;
  };
  /// Adds nothing for a NumPy array, which refuses to move while it is held.
  void note_in(std::vector<Whereabouts>& all) const;

 private:
  struct ReleaseStorage {
    void operator()(void* storage) const;
  };
  struct ReleaseMemory {
    void* storage;
    void operator()(void* memory) const;
  };

  nanobind::object array_;
  std::unique_ptr<void, ReleaseStorage> storage_;
  const void* address_;
  std::unique_ptr<void, ReleaseMemory> memory_;
};

/// To be run after queued work that writes these tensors. It throws if a result went to memory that
/// its tensor had left. Empty if there are none.
std::function<void()> check_writes(std::vector<Held::Whereabouts> written);

}  // namespace lanewise::python
