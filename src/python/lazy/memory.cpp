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

/// Of temporaries that died before they ran. The next ops reuse them while they are in the
/// processor's cache, often with the very same form. Never destroyed, since they hold objects.
auto& spare_memories = *new std::vector<std::shared_ptr<Memory>>;
constexpr std::size_t kMostSpareMemories = 64;

std::int64_t bytes_of(PyObject* array) {
  return PyArray_ITEMSIZE(as_array(array)) * size_of(array);
}

std::int64_t offset_of(PyObject* real, std::uintptr_t start) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(fields_of(real).data) - start);
}

/// Moves a new array into the stand-in's own object. Whatever holds the stand-in, be it a closure,
/// a cache or a data frame, then holds a plain ndarray, which no search could achieve as cheaply.
void become(LazyArray& stand_in, nb::object array) {
  PyObject* self = &stand_in.base;
  recycle(stand_in.real);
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

nb::object stand_in_for_root(Session& session, nb::object root, nb::object owner = {}) {
  auto memory =
      std::allocate_shared<Memory>(SmallAllocator<Memory>(), session, root, std::move(owner));
  return Memory::make_stand_in(std::move(memory), std::move(root));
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
  recycle(stand_in.real);
  stand_in.memory->forget(stand_in);
  std::destroy_at(&stand_in.memory);
  if (fields_of(self).weakreflist != nullptr) PyObject_ClearWeakRefs(self);
  PyObject_Free(self);
  Py_DECREF(lazy_type);
}

nb::object form_of(PyObject* object) {
  if (as_lazy(object) == nullptr) return nb::borrow(object);
  const ArrayForm form = ArrayForm::of(real_of(object));
  return make_array({form.dtype, form.shape, kZeros.data(), false},
                    const_cast<char*>(reinterpret_cast<const char*>(kZeros.data())), nullptr);
}

bool is_made_from_form(PyObject* object) {
  return PyArray_Check(object) && PyArray_DATA(as_array(object)) == kZeros.data();
}

Memory::Memory(Session& session, nb::object root, nb::object owner)
    : root_(std::move(root)), owner_(std::move(owner)) {
  join(session);
  if (offset_of(root_.ptr(), kNowhere) != 0) address = fields_of(root_.ptr()).data;
  bytes = bytes_of(root_.ptr());
}

Memory::~Memory() {
  leave_session();
  recycle(root_.release().ptr());
}

void Memory::join(Session& session) {
  position_ = session.memories.size();
  session.memories.push_back(this);
  session_ = &session;
}

void Memory::leave_session() {
  if (session_ == nullptr) return;
  std::vector<Memory*>& memories = std::exchange(session_, nullptr)->memories;
  memories.back()->position_ = position_;
  memories[position_] = memories.back();
  memories.pop_back();
}

nb::object Memory::make_unallocated(Session& session, DType dtype,
                                    std::span<const std::int64_t> shape,
                                    const std::int64_t* strides) {
  const nb::object descriptor =
      checked(reinterpret_cast<PyObject*>(PyArray_DescrFromType(numpy::type_number(dtype))));
  return stand_in_for_root(session,
                           make_array({descriptor.ptr(), shape, strides, true},
                                      reinterpret_cast<char*>(kNowhere),  // NOLINT(*-no-int-to-ptr)
                                      nullptr));
}

nb::object Memory::make_unallocated(Session& session, PyObject* model, FormId form) {
  if (spare_memories.empty()) return stand_in_for_root(session, duplicate(model));
  std::shared_ptr<Memory> memory = std::move(spare_memories.back());
  spare_memories.pop_back();
  if (memory->form_ != form || form == kUnknownForm) {
    recycle(std::exchange(memory->root_, duplicate(model)).release().ptr());
    memory->bytes = bytes_of(model);
    memory->form_ = form;
  }
  memory->join(session);
  nb::object root = memory->root_;
  return make_stand_in(std::move(memory), std::move(root));
}

nb::object Memory::stand_in_for(Session& session, PyObject* array, PyObject* owner) {
  // A tuple, so that NumPy does not give views the root's base in place of the root.
  const nb::object base = checked(PyTuple_Pack(1, owner));
  return stand_in_for_root(session, array_like(array, fields_of(array).data, base.ptr()),
                           nb::borrow(owner));
}

nb::object Memory::make_stand_in(std::shared_ptr<Memory> memory, nb::object real) {
  // From the allocator that NumPy returns an array's object to.
  auto* stand_in = PyObject_New(LazyArray, lazy_type);
  if (stand_in == nullptr) throw nb::python_error();
  stand_in->room = {};
  stand_in->real = real.release().ptr();
  stand_in->form = kUnknownForm;
  stand_in->previous = nullptr;
  stand_in->next = std::exchange(memory->first_stand_in_, stand_in);
  if (stand_in->next != nullptr) stand_in->next->previous = stand_in;
  ++memory->stand_ins_;
  std::construct_at(&stand_in->memory, std::move(memory));
  return nb::steal(&stand_in->base);
}

void Memory::unlink(LazyArray& stand_in) {
  (stand_in.previous != nullptr ? stand_in.previous->next : first_stand_in_) = stand_in.next;
  if (stand_in.next != nullptr) stand_in.next->previous = stand_in.previous;
  --stand_ins_;
}

void Memory::forget(LazyArray& stand_in) {
  unlink(stand_in);
  if (!is_used() || is_needed()) return;
  if (address != nullptr) return session_->note_held(bytes);
  if (is_exposed() || is_incomplete || !session_->abandon(*this)) return;
  if (spare_memories.size() < kMostSpareMemories && stand_in.memory.use_count() == 1) {
    leave_session();
    spare_memories.push_back(std::move(stand_in.memory));
  }
}

void Memory::allocate() {
  address = numpy::give_memory(root_.ptr(), static_cast<std::size_t>(bytes));
  for (const LazyArray* stand_in = first_stand_in_; stand_in != nullptr;
       stand_in = stand_in->next) {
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
  LazyArray* whole = owner_.is_valid() ? nullptr : first_stand_in_;
  while (whole != nullptr && whole->real != root) whole = whole->next;
  if (whole != nullptr) {
    // The array that the function knows takes the elements over, and the root becomes its view.
    LazyArray& stand_in = *whole;
    nb::object array = array_like(root, address, nullptr);
    std::swap(fields_of(array.ptr()).mem_handler, fields_of(root).mem_handler);
    PyArray_ENABLEFLAGS(as_array(array.ptr()), NPY_ARRAY_OWNDATA);
    PyArray_CLEARFLAGS(as_array(root), NPY_ARRAY_OWNDATA);
    fields_of(root).base = Py_NewRef(&stand_in.base);
    unlink(stand_in);
    become(stand_in, std::move(array));
  }
  while (first_stand_in_ != nullptr) {
    LazyArray& stand_in = *first_stand_in_;
    nb::object array = array_like(stand_in.real, fields_of(stand_in.real).data,
                                  owner_.is_valid() ? owner_.ptr() : root);
    unlink(stand_in);
    become(stand_in, std::move(array));
  }
}

}  // namespace lanewise::python::lazy
