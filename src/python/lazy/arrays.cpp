#include "python/lazy/arrays.hpp"

#include <array>

#include "plan/layout.hpp"
#include "python/arrays/numpy_api.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;

/// Arrays of a higher rank take NumPy's own ways.
constexpr std::size_t kMostQuickRank = 5;

struct SpareArrays {
  std::array<PyObject*, 512> arrays;
  std::size_t count;
};
/// By rank, since an array's shape and strides lie in one block of that size. Never released.
constinit std::array<SpareArrays, kMostQuickRank + 1> spare_arrays{};

/// A spare array of this form, whose flags are yet to be set. Null if there is none.
inline PyObject* take_spare(const ArrayForm& form, char* data) {
  const std::size_t rank = form.shape.size();
  if (rank > kMostQuickRank || spare_arrays[rank].count == 0) return nullptr;
  PyObject* array = spare_arrays[rank].arrays[--spare_arrays[rank].count];
  PyArrayObject_fields& fields = fields_of(array);
  if (reinterpret_cast<PyObject*>(fields.descr) != form.dtype)
    Py_SETREF(fields.descr, reinterpret_cast<PyArray_Descr*>(Py_NewRef(form.dtype)));
  // With a constant bound, the loop is unrolled and not vectorised.
  for (std::size_t dim = 0; dim < kMostQuickRank && dim < rank; ++dim) {
    fields.dimensions[dim] = form.shape[dim];
    fields.strides[dim] = form.strides[dim];
  }
  fields.data = data;
  return array;
}

/// Cuts one dimension. False for anything but a slice that `slice_quickly` takes.
bool apply_slice(PyObject* part, Py_ssize_t& size, Py_ssize_t& start, Py_ssize_t& step) {
  if (!PySlice_Check(part)) return false;
  Py_ssize_t stop = 0;
  if (PySlice_Unpack(part, &start, &stop, &step) < 0) throw nb::python_error();
  size = PySlice_AdjustIndices(size, &start, &stop, step);
  return size > 1 || (size == 1 && step == 1);
}

/// A view of slices, of integers and of a last `...`. Null for any other index, for an error, and
/// for a slice whose stride or address NumPy has a rule of its own for.
nb::object slice_quickly(PyObject* array, std::span<PyObject* const> parts, PyObject* root) {
  const ArrayForm whole = ArrayForm::of(array);
  if (!parts.empty() && parts.back() == Py_Ellipsis) parts = parts.first(parts.size() - 1);
  if (whole.shape.size() > kMostQuickRank || parts.size() > whole.shape.size()) return {};
  std::array<std::int64_t, kMostQuickRank> shape{};
  std::array<std::int64_t, kMostQuickRank> strides{};
  std::size_t rank = 0;
  std::int64_t offset = 0;
  for (std::size_t dim = 0; dim < whole.shape.size(); ++dim) {
    Py_ssize_t start = 0;
    Py_ssize_t step = 1;
    Py_ssize_t size = whole.shape[dim];
    if (dim < parts.size() && PyLong_CheckExact(parts[dim])) {
      int overflow = 0;
      start = PyLong_AsLongAndOverflow(parts[dim], &overflow);
      if (overflow != 0 || start < -size || start >= size) return {};
      offset += (start < 0 ? start + size : start) * whole.strides[dim];
      continue;
    }
    if (dim < parts.size() && !apply_slice(parts[dim], size, start, step)) return {};
    offset += start * whole.strides[dim];
    shape[rank] = size;
    strides[rank++] = whole.strides[dim] * step;
  }
  // As an integer, since an array that has no memory yet has a made-up address.
  const auto address = reinterpret_cast<std::intptr_t>(fields_of(array).data) + offset;
  return make_array({whole.dtype, {shape.data(), rank}, strides.data(), whole.is_writable},
                    reinterpret_cast<char*>(address),  // NOLINT(performance-no-int-to-ptr)
                    root);
}

}  // namespace

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

ArrayForm ArrayForm::of(PyObject* array) {
  const PyArrayObject_fields& fields = fields_of(array);
  return {reinterpret_cast<PyObject*>(fields.descr),
          {fields.dimensions, static_cast<std::size_t>(fields.nd)},
          fields.strides,
          (fields.flags & NPY_ARRAY_WRITEABLE) != 0};
}

nb::object make_array(const ArrayForm& form, char* data, PyObject* base) {
  const int flags = form.is_writable ? NPY_ARRAY_WRITEABLE : 0;
  nb::object made = nb::steal(take_spare(form, data));
  if (made.is_valid()) {
    fields_of(made.ptr()).flags = flags;
    PyArray_UpdateFlags(as_array(made.ptr()), NPY_ARRAY_UPDATE_ALL);
  } else {
    made = checked(PyArray_NewFromDescr(&PyArray_Type,
                                        reinterpret_cast<PyArray_Descr*>(Py_NewRef(form.dtype)),
                                        static_cast<int>(form.shape.size()), form.shape.data(),
                                        form.strides, data, flags, nullptr));
  }
  if (base != nullptr && PyArray_SetBaseObject(as_array(made.ptr()), Py_NewRef(base)) < 0)
    throw nb::python_error();
  return made;
}

nb::object duplicate(PyObject* model) {
  PyObject* spare = take_spare(ArrayForm::of(model), fields_of(model).data);
  if (spare == nullptr) return array_like(model, fields_of(model).data, nullptr);
  fields_of(spare).flags = fields_of(model).flags;
  return nb::steal(spare);
}

std::int64_t size_of(PyObject* array) {
  std::int64_t size = 1;
  for (const std::int64_t extent : ArrayForm::of(array).shape) size *= extent;
  return size;
}

void recycle(PyObject* array) {
  PyArrayObject_fields& fields = fields_of(array);
  const auto rank = static_cast<std::size_t>(fields.nd);
  const bool is_bare = Py_REFCNT(array) == 1 && (fields.flags & NPY_ARRAY_OWNDATA) == 0 &&
                       fields.mem_handler == nullptr && fields.weakreflist == nullptr;
  if (!is_bare || rank > kMostQuickRank ||
      spare_arrays[rank].count == spare_arrays[rank].arrays.size()) {
    Py_DECREF(array);
    return;
  }
  SpareArrays& spare = spare_arrays[rank];
  spare.arrays[spare.count++] = array;
  Py_CLEAR(fields.base);
}

nb::object make_view(PyObject* array, PyObject* index, PyObject* root) {
  nb::object view = slice_quickly(array, parts_of(index), root);
  return view.is_valid() ? std::move(view) : checked(PyObject_GetItem(array, index));
}

std::span<PyObject* const> parts_of(PyObject* const& index) {
  if (!PyTuple_CheckExact(index)) return {&index, 1};
  return {PySequence_Fast_ITEMS(index), static_cast<std::size_t>(PyTuple_GET_SIZE(index))};
}

AddressRange bounds_of(PyObject* array) {
  const PyArrayObject_fields& fields = fields_of(array);
  const auto start = reinterpret_cast<std::intptr_t>(fields.data);
  const std::int64_t itemsize = PyArray_ITEMSIZE(as_array(array));
  if (PyArray_ISONESEGMENT(as_array(array))) return {start, start + itemsize * size_of(array)};
  const plan::Extent extent = plan::extent_of({{fields.dimensions, fields.dimensions + fields.nd},
                                               {fields.strides, fields.strides + fields.nd},
                                               itemsize})
                                  .value_or(plan::Extent{-plan::kMaxSpan, plan::kMaxSpan});
  return {start + extent.low, start + extent.high};
}

}  // namespace lanewise::python::lazy
