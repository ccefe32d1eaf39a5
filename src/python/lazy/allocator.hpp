#pragma once

#include <Python.h>

#include <new>

namespace lanewise::python::lazy {

/// Python's allocator for small objects, which takes a third of the time of `malloc`. It needs the
/// GIL.
template <class T>
struct SmallAllocator {
  using value_type = T;

  SmallAllocator() = default;
  template <class Other>
  SmallAllocator(const SmallAllocator<Other>& /*other*/) {}  // NOLINT(*-explicit-constructor)

  T* allocate(std::size_t count) {
    void* made = PyMem_Malloc(count * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    if (made == nullptr) throw std::bad_alloc();
    return static_cast<T*>(made);
  }
  void deallocate(T* block, std::size_t /*count*/) { PyMem_Free(block); }

  bool operator==(const SmallAllocator&) const = default;
};

}  // namespace lanewise::python::lazy
