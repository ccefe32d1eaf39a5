#include "python/arrays/numpy.hpp"

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstring>

#define LANEWISE_DEFINES_NUMPY_API
#include "base/error.hpp"
#include "python/arrays/numpy_api.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::python::numpy {
namespace {

namespace nb = nanobind;
namespace cpu = runtime::cpu;

static_assert(std::is_same_v<npy_intp, std::int64_t>);

/// Indexed by DType. Those of ml_dtypes are filled in at their first use, under the GIL.
constinit std::array<int, kDTypeCount> type_numbers{
    NPY_BOOL,   NPY_INT8,    NPY_INT16,   NPY_INT32,     NPY_INT64,      NPY_UINT8,
    NPY_UINT16, NPY_UINT32,  NPY_UINT64,  NPY_NOTYPE,    NPY_NOTYPE,     NPY_FLOAT16,
    NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128,
};

// Set at import, and never released.
PyObject* memmap_type = nullptr;
PyObject* pool_handler = nullptr;
/// The context variable that `np.errstate` sets.
PyObject* error_variable = nullptr;

/// The last value of that variable to be looked at, and what it said. Under the GIL.
PyObject* known_state = nullptr;
bool known_is_heeded = false;

/// It has no public name, but is the one variable that `np.seterr` leaves in an empty context.
nb::object find_error_variable() {
  const nb::object context = nb::module_::import_("contextvars").attr("Context")();
  context.attr("run")(nb::module_::import_("numpy").attr("seterr"), "ignore");
  return nb::list(context)[0];
}

std::optional<DType> find_dtype(const PyArray_Descr& descriptor) {
  int number = descriptor.type_num;
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  // From the end, where the floats are.
  for (std::size_t i = type_numbers.size(); i-- > 0;) {
    if (type_numbers[i] == number) return static_cast<DType>(i);
  }
  if (!std::string_view(descriptor.typeobj->tp_name).starts_with("ml_dtypes.")) return std::nullopt;
  for (const DType dtype : {DType::BFloat16, DType::Float8E4M3FN, DType::Float8E5M2}) {
    if (type_number(dtype) == number) return dtype;
  }
  return std::nullopt;
}

DType to_dtype(PyArray_Descr* descriptor) {
  const std::optional<DType> known = find_dtype(*descriptor);
  if (known && PyArray_ISNBO(descriptor->byteorder)) return *known;
  refuse(ErrorKind::Type, "has dtype {}, which is not supported{}",
         nb::str(nb::handle(reinterpret_cast<PyObject*>(descriptor))).c_str(),
         known ? " in that byte order" : "");
}

void* pool_malloc(void* /*context*/, std::size_t bytes) {
  try {
    return cpu::allocate_buffer(bytes);
  } catch (const std::exception&) {
    return nullptr;
  }
}

void* pool_calloc(void* context, std::size_t count, std::size_t size) {
  void* buffer = pool_malloc(context, count * size);
  return buffer != nullptr ? std::memset(buffer, 0, count * size) : nullptr;
}

void* pool_realloc(void* context, void* old, std::size_t bytes) {
  void* buffer = pool_malloc(context, bytes);
  if (buffer == nullptr || old == nullptr) return buffer;
  std::memcpy(buffer, old, std::min(bytes, cpu::buffer_capacity(old)));
  cpu::free_buffer(old);
  return buffer;
}

void pool_free(void* /*context*/, void* buffer, std::size_t /*bytes*/) {
  cpu::free_buffer(buffer);
}

/// An array that holds a handler owns its data as any other does, so it can be resized.
constinit PyDataMem_Handler handler{
    "lanewise", 1, {nullptr, pool_malloc, pool_calloc, pool_realloc, pool_free}};

}  // namespace

void initialise() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  memmap_type = nb::object(nb::module_::import_("numpy").attr("memmap")).release().ptr();
  error_variable = find_error_variable().release().ptr();
  pool_handler = PyCapsule_New(&handler, "mem_handler", nullptr);
  if (pool_handler == nullptr) throw nb::python_error();
}

int type_number(DType dtype) {
  int& number = type_numbers[static_cast<std::size_t>(dtype)];
  if (number != NPY_NOTYPE) return number;
  const nb::object module = nb::steal(PyImport_ImportModule("ml_dtypes"));
  if (!module.is_valid()) {
    PyErr_Clear();
    refuse(ErrorKind::Type, "NumPy needs the package ml_dtypes, which cannot be imported");
  }
  const nb::object type = module.attr(std::string(name(dtype)).c_str());
  return number = nb::cast<int>(nb::module_::import_("numpy").attr("dtype")(type).attr("num"));
}

bool has_plain_dtype(PyObject* array) {
  const PyArray_Descr& descriptor = *fields_of(array).descr;
  const int number = descriptor.type_num;
  const bool is_long_double = number == NPY_LONGDOUBLE || number == NPY_CLONGDOUBLE;
  return PyTypeNum_ISNUMBER(number) && !is_long_double && PyArray_ISNBO(descriptor.byteorder);
}

char* give_memory(PyObject* array, std::size_t bytes) {
  PyArrayObject_fields& fields = fields_of(array);
  fields.data = cpu::make_buffer(bytes).release();
  // PyDataMem_SetHandler would do the same, at the cost of two context-variable updates a call.
  fields.mem_handler = Py_NewRef(pool_handler);
  PyArray_ENABLEFLAGS(as_array(array), NPY_ARRAY_OWNDATA);
  return fields.data;
}

bool is_array(PyObject* object) {
  return PyArray_CheckExact(object) || reinterpret_cast<PyObject*>(Py_TYPE(object)) == memmap_type;
}

bool is_native(PyObject* array) {
  return PyArray_ISNOTSWAPPED(reinterpret_cast<PyArrayObject*>(array));
}

Operand describe(PyObject* object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  return Operand::array(PyArray_DATA(array), to_dtype(PyArray_DESCR(array)),
                        {PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array))},
                        PyArray_STRIDES(array), 1, PyArray_ISWRITEABLE(array));
}

std::uint64_t form_of(PyObject* object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  return static_cast<std::uint64_t>(PyArray_TYPE(array)) << 3U |
         (PyArray_ISNOTSWAPPED(array) ? 4U : 0U) | (PyArray_NDIM(array) == 0 ? 2U : 0U) | 1U;
}

bool errors_are_heeded() {
  PyObject* state = nullptr;
  if (PyContextVar_Get(error_variable, nullptr, &state) < 0) throw nb::python_error();
  nb::object current = nb::steal(state);
  if (state != known_state) {
    const nb::object modes = nb::module_::import_("numpy").attr("geterr")().attr("values")();
    known_is_heeded = nb::len(nb::set(modes) - nb::set(nb::make_tuple("ignore", "warn"))) != 0;
    Py_XSETREF(known_state, current.release().ptr());
  }
  return known_is_heeded;
}

bool is_dtype(PyObject* object) {
  return PyArray_DescrCheck(object);
}

bool is_scalar(PyObject* object) {
  return PyArray_IsScalar(object, Generic);
}

std::optional<Scalar> to_scalar(PyObject* object) {
  if (!is_scalar(object)) return std::nullopt;
  const nb::object descriptor =
      nb::steal(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(object)));
  if (!descriptor.is_valid()) throw nb::python_error();
  const DType dtype = to_dtype(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()));
  std::array<std::uint64_t, 2> words{};
  if (PyArray_Pack(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()), words.data(), object) < 0)
    throw nb::python_error();
  if (dtype == DType::Complex64) words = {words[0] & value_mask(DType::Float32), words[0] >> 32U};
  return Scalar{dtype, Scalar::Kind::Typed, words[0], words[1]};
}

char* Frontend::allocate(const call::NewOutput& output) {
  cpu::Buffer pooled;
  if (output.bytes >= cpu::kLeastPooledBytes) pooled = cpu::make_buffer(output.bytes);
  PyArray_Descr* descriptor = PyArray_DescrFromType(type_number(output.dtype));
  PyObject* made = PyArray_NewFromDescr(
      &PyArray_Type, descriptor, static_cast<int>(output.layout.rank()), output.layout.shape.data(),
      output.layout.strides.data(), pooled.get(), pooled ? NPY_ARRAY_WRITEABLE : 0, nullptr);
  keep(output.index, made);
  auto* array = reinterpret_cast<PyArrayObject*>(made);
  if (pooled.release() != nullptr) {
    // PyDataMem_SetHandler would do the same, at the cost of two context-variable updates a call.
    reinterpret_cast<PyArrayObject_fields*>(made)->mem_handler = Py_NewRef(pool_handler);
    PyArray_ENABLEFLAGS(array, NPY_ARRAY_OWNDATA);
  }
  return PyArray_BYTES(array);
}

PyObject* Frontend::take(std::size_t index) {
  if (unwrap_ == Unwrap::No) return PythonFrontend::take(index);
  auto* array = reinterpret_cast<PyArrayObject*>(made(index));
  const bool python_has_it =
      PyArray_ISBOOL(array) || PyArray_ITEMSIZE(array) == (PyArray_ISCOMPLEX(array) ? 16 : 8);
  if (unwrap_ == Unwrap::ToPythonNumber && python_has_it)
    return PyArray_GETITEM(array, PyArray_BYTES(array));
  return PyArray_ToScalar(PyArray_DATA(array), array);
}

}  // namespace lanewise::python::numpy
