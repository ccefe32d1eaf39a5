#include "python/lazy/memory.hpp"

#include <cstring>

#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/lazy/session.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;

/// Stands for the address of memory that is not allocated. No processor maps it.
constexpr std::uintptr_t kNowhere = std::uintptr_t{1} << 55U;

/// The element of each array that `form_of` makes, and its strides.
alignas(16) constexpr std::array<std::int64_t, kMaxRank> kZeros{};

std::int64_t offset_of(PyObject* real, std::uintptr_t start) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(fields_of(real).data) - start);
}

/// Moves a new array into the stand-in's own object. Whatever holds the stand-in, be it a closure,
/// a cache or a data frame, then holds a plain ndarray, which no search could achieve as cheaply.
void become(LazyArray& stand_in, nb::object array) {
  PyObject* self = &stand_in.base;
  const nb::object real = nb::steal(stand_in.real);
  std::destroy_at(&stand_in.memory);
  PyObject* weak_references = fields_of(self).weakreflist;
  PyObject* shell = array.release().ptr();
  std::memcpy(stand_in.room.data(), shell + 1,
              static_cast<std::size_t>(PyArray_Type.tp_basicsize) - sizeof(PyObject));
  PyArray_Type.tp_free(shell);
  fields_of(self).weakreflist = weak_references;
  Py_SET_TYPE(self, &PyArray_Type);
  Py_DECREF(lazy_type);
}

}  // namespace

bool can_become_arrays() {
  return static_cast<std::size_t>(PyArray_Type.tp_basicsize) <=
             sizeof(PyObject) + sizeof(LazyArray::room) &&
         PyType_IS_GC(&PyArray_Type) == 0 &&
         PyType_HasFeature(&PyArray_Type, Py_TPFLAGS_HEAPTYPE) == 0 &&
         PyArray_Type.tp_weaklistoffset == offsetof(PyArrayObject_fields, weakreflist);
}

void destroy_lazy_array(PyObject* self) {
  LazyArray& stand_in = *as_lazy(self);
  stand_in.memory->forget(stand_in);
  Py_DECREF(stand_in.real);
  std::destroy_at(&stand_in.memory);
  if (fields_of(self).weakreflist != nullptr) PyObject_ClearWeakRefs(self);
  PyObject_Free(self);
  Py_DECREF(lazy_type);
}

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object array_like(PyObject* model, char* data, PyObject* base) {
  const PyArrayObject_fields& like = fields_of(model);
  Py_INCREF(like.descr);
  nb::object made =
      checked(PyArray_NewFromDescr(&PyArray_Type, like.descr, like.nd, like.dimensions,
                                   like.strides, data, like.flags & NPY_ARRAY_WRITEABLE, nullptr));
  if (base != nullptr && PyArray_SetBaseObject(as_array(made.ptr()), Py_NewRef(base)) < 0)
    throw nb::python_error();
  return made;
}

nb::object form_of(PyObject* object) {
  if (as_lazy(object) == nullptr) return nb::borrow(object);
  const PyArrayObject_fields& like = fields_of(real_of(object));
  Py_INCREF(like.descr);
  return checked(PyArray_NewFromDescr(&PyArray_Type, like.descr, like.nd, like.dimensions,
                                      kZeros.data(), const_cast<std::int64_t*>(kZeros.data()), 0,
                                      nullptr));
}

bool is_made_from_form(PyObject* object) {
  return PyArray_Check(object) && PyArray_DATA(as_array(object)) == kZeros.data();
}

Memory::Memory(Session& session, nb::object root, nb::object owner)
    : session_(&session),
      in_session_(session.memories.insert(session.memories.end(), this)),
      root_(std::move(root)),
      owner_(std::move(owner)) {
  if (offset_of(root_.ptr(), kNowhere) != 0) address = fields_of(root_.ptr()).data;
  bytes = PyArray_NBYTES(as_array(root_.ptr()));
}

Memory::~Memory() {
  leave_session();
}

void Memory::leave_session() {
  if (session_ != nullptr) std::exchange(session_, nullptr)->memories.erase(in_session_);
}

nb::object Memory::make_unallocated(Session& session, DType dtype,
                                    std::span<const std::int64_t> shape,
                                    const std::int64_t* strides) {
  nb::object root = checked(
      PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(numpy::type_number(dtype)),
                           static_cast<int>(shape.size()), shape.data(), strides,
                           reinterpret_cast<char*>(kNowhere),  // NOLINT(performance-no-int-to-ptr)
                           NPY_ARRAY_WRITEABLE, nullptr));
  auto memory = std::allocate_shared<Memory>(SmallAllocator<Memory>(), session, root);
  return make_stand_in(std::move(memory), std::move(root));
}

nb::object Memory::make_stand_in(std::shared_ptr<Memory> memory, nb::object real) {
  auto& stand_ins = memory->stand_ins_;
  stand_ins.push_back(nullptr);
  // From the allocator that NumPy returns an array's object to.
  auto* stand_in = PyObject_New(LazyArray, lazy_type);
  if (stand_in == nullptr) {
    stand_ins.pop_back();
    throw nb::python_error();
  }
  stand_in->room = {};
  stand_in->real = real.release().ptr();
  stand_in->position = stand_ins.size() - 1;
  stand_ins.back() = stand_in;
  std::construct_at(&stand_in->memory, std::move(memory));
  return nb::steal(&stand_in->base);
}

void Memory::forget(LazyArray& stand_in) {
  stand_ins_.back()->position = stand_in.position;
  stand_ins_[stand_in.position] = stand_ins_.back();
  stand_ins_.pop_back();
  if (is_used() && address != nullptr && !is_needed()) session_->note_held(bytes);
}

void Memory::allocate() {
  address = numpy::give_memory(root_.ptr(), static_cast<std::size_t>(bytes));
  for (const LazyArray* stand_in : stand_ins_) {
    if (stand_in->real != root_.ptr())
      fields_of(stand_in->real).data = address + offset_of(stand_in->real, kNowhere);
  }
}

call::Location Memory::locate(PyObject* real) {
  return {this, offset_of(real, address != nullptr ? reinterpret_cast<std::uintptr_t>(address)
                                                   : kNowhere)};
}

void Memory::release() {
  const auto alive = shared_from_this();
  leave_session();
  if (is_lost()) return;
  // It stays lost if there is no memory for it.
  is_incomplete = true;
  if (address == nullptr) allocate();
  PyObject* root = root_.ptr();
  const auto whole = std::ranges::find(stand_ins_, root, &LazyArray::real);
  if (whole != stand_ins_.end()) {
    // The array that the function knows takes the elements over, and the root becomes its view.
    LazyArray& stand_in = **whole;
    nb::object array = array_like(root, address, nullptr);
    std::swap(fields_of(array.ptr()).mem_handler, fields_of(root).mem_handler);
    PyArray_ENABLEFLAGS(as_array(array.ptr()), NPY_ARRAY_OWNDATA);
    PyArray_CLEARFLAGS(as_array(root), NPY_ARRAY_OWNDATA);
    fields_of(root).base = Py_NewRef(&stand_in.base);
    forget(stand_in);
    become(stand_in, std::move(array));
  }
  while (!stand_ins_.empty()) {
    LazyArray& stand_in = *stand_ins_.back();
    become(stand_in, array_like(stand_in.real, fields_of(stand_in.real).data,
                                owner_.is_valid() ? owner_.ptr() : root));
    stand_ins_.pop_back();
  }
}

}  // namespace lanewise::python::lazy
