#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <memory>
#include <optional>

#include "call/deferred.hpp"
#include "python/lazy/allocator.hpp"
#include "python/lazy/arrays.hpp"

// The stand-ins that `lanewise.fuse` gives a function, and the memory behind them.
namespace lanewise::python::lazy {

class Memory;
class Session;

/// Stands for a dtype, a shape and strides. It is never reused in a process.
using FormId = std::uint64_t;
inline constexpr FormId kUnknownForm = 0;

/// A stand-in for a NumPy array. It is no subclass of ndarray, since C code would then read its
/// elements unasked.
struct LazyArray {
  PyObject base;
  /// Zeros, so that the object is large enough to be turned into an ndarray where it is.
  std::array<char, 112> room;
  /// An ndarray with its dtype, shape and strides, which nothing else refers to. Its elements may
  /// be stale, and if the memory is not allocated, its address is one that faults.
  PyObject* real;
  std::shared_ptr<Memory> memory;
  /// Of `real`, once a call has needed it.
  FormId form;
  /// They link the memory's stand-ins.
  LazyArray* previous;
  LazyArray* next;
};

/// Set at import.
inline constinit PyTypeObject* lazy_type = nullptr;

inline LazyArray* as_lazy(PyObject* object) {
  return Py_TYPE(object) == lazy_type ? reinterpret_cast<LazyArray*>(object) : nullptr;
}

/// A stand-in's real array, and any other object itself.
inline PyObject* real_of(PyObject* object) {
  const LazyArray* lazy = as_lazy(object);
  return lazy != nullptr ? lazy->real : object;
}

/// Whether the NumPy that is installed lays an array out so that a stand-in can become one.
bool can_become_arrays();
void destroy_lazy_array(PyObject* self);

/// For a stand-in, a read-only array of its dtype and shape whose elements are all one zero. Any
/// other object is returned as it is.
nanobind::object form_of(PyObject* object);
/// Whether it is such an array, or a view of one.
bool is_made_from_form(PyObject* object);

/// The elements of `whole[mask]`, before they are gathered.
struct Selection {
  /// A stand-in that nothing else refers to.
  nanobind::object whole;
  /// An ndarray of the same shape, which never changes.
  nanobind::object mask;
};

/// The memory of an array and of its views. Used under the GIL.
///
/// NumPy makes each view refer to the root array. So any reference to the root beyond those of the
/// stand-ins is a way to the memory that goes around them.
class Memory final : public call::Storage {
 public:
  /// `root` owns its elements, or has a base that is no array. For the caller's memory, `owner` is
  /// the base that its views are to have in the end.
  Memory(Session& session, nanobind::object root, nanobind::object owner = {});
  ~Memory() override;

  /// A stand-in for a new dense array, which gets memory only if its elements are ever needed.
  static nanobind::object make_unallocated(Session& session, DType dtype,
                                           std::span<const std::int64_t> shape,
                                           const std::int64_t* strides);

  /// The same, like `model`, which is an ndarray of that form with no memory.
  static nanobind::object make_unallocated(Session& session, PyObject* model, FormId form);

  /// For an array of the caller's, as the root of a new memory. `owner` owns its elements.
  static nanobind::object stand_in_for(Session& session, PyObject* array, PyObject* owner);

  /// `real` is the root or a view of it.
  static nanobind::object make_stand_in(std::shared_ptr<Memory> memory, nanobind::object real);
  /// For a stand-in that is being destroyed, and has let its real array go.
  void forget(LazyArray& stand_in);

  bool is_needed() const override { return stand_ins_ != 0 || owner_.is_valid(); }
  void allocate() override;

  /// Null once it is released.
  Session* session() const { return session_; }
  PyObject* root() const { return root_.ptr(); }
  /// No pending call may touch memory that is exposed.
  bool is_exposed() const { return Py_REFCNT(root_.ptr()) > 1 + stand_ins_; }
  /// A failed run left elements of an array that the function made without their values.
  bool is_lost() const { return is_incomplete && !owner_.is_valid(); }
  call::Location locate(PyObject* real);

  /// Turns each stand-in into an ndarray, unless the memory is lost. No pending call may use it.
  void release();

  /// It holds a reduction's results, or what follows from them. While those are pending, even a
  /// small op on them is deferred, since the rows that they come from would otherwise be stored.
  bool follows_reduction = false;
  /// While it has this, it has one stand-in and no address, and no pending call uses it.
  std::optional<Selection> selection;

 private:
  void join(Session& session);
  void leave_session();
  void unlink(LazyArray& stand_in);

  Session* session_ = nullptr;
  /// Among the session's memories.
  std::size_t position_ = 0;
  nanobind::object root_;
  /// Of the root, if that is known.
  FormId form_ = kUnknownForm;
  nanobind::object owner_;
  LazyArray* first_stand_in_ = nullptr;
  Py_ssize_t stand_ins_ = 0;
};

}  // namespace lanewise::python::lazy
