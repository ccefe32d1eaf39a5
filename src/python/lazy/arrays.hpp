#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>

// The ndarrays behind stand-ins, which own no elements. Each noted op and each slice needs one, so
// those that are done with are kept and filled in again. Used under the GIL.
namespace lanewise::python::lazy {

/// Throws if `made` is null.
nanobind::object checked(PyObject* made);

struct ArrayForm {
  /// A NumPy dtype, borrowed.
  PyObject* dtype;
  std::span<const std::int64_t> shape;
  const std::int64_t* strides;
  bool is_writable;

  /// It borrows from the array.
  static ArrayForm of(PyObject* array);
};

/// A new array that has its elements at `data`, and keeps `base` alive, which may be null.
nanobind::object make_array(const ArrayForm& form, char* data, PyObject* base);
inline nanobind::object array_like(PyObject* model, char* data, PyObject* base) {
  return make_array(ArrayForm::of(model), data, base);
}

/// As `array_like`, at the model's own address and with no base, so its flags need no test.
nanobind::object duplicate(PyObject* model);

/// The number of an array's elements.
std::int64_t size_of(PyObject* array);

/// Drops a reference to any ndarray.
void recycle(PyObject* array);

/// `array[index]`, for an index that gives a view. `root` is the base that NumPy would give it.
nanobind::object make_view(PyObject* array, PyObject* index, PyObject* root);

/// The items of a tuple, or else the index itself.
std::span<PyObject* const> parts_of(PyObject* const& index);

struct AddressRange {
  std::intptr_t low;
  /// Past the last byte.
  std::intptr_t high;
};
AddressRange bounds_of(PyObject* array);

}  // namespace lanewise::python::lazy
