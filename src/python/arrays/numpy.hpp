#pragma once

#include <Python.h>

#include <optional>

#include "python/arrays/frontend.hpp"

/// NumPy's arrays and scalars, for code that does not include its C API.
namespace lanewise::python::numpy {

void initialise();

int type_number(DType dtype);
/// Whether it is one of NumPy's own dtypes that kernels have, in this machine's byte order.
bool has_plain_dtype(PyObject* array);
/// Makes an array that has no memory the owner of some from the pool, and returns its address.
char* give_memory(PyObject* array, std::size_t bytes);

/// False for a subclass other than numpy.memmap, since a subclass may change what arithmetic means.
bool is_array(PyObject* object);
/// Whether an array's bytes are in the machine's order, as a kernel needs them.
bool is_native(PyObject* array);
/// Throws an Error, whose message continues the argument's name, for a dtype that is not supported.
Operand describe(PyObject* object);

/// An array's dtype, and whether it is 0-d, as a word that is not 0.
std::uint64_t form_of(PyObject* object);
/// Whether `np.errstate` has this thread do more than warn of a floating-point error.
bool errors_are_heeded();
bool is_dtype(PyObject* object);
bool is_scalar(PyObject* object);
/// Nothing if the object is not a NumPy scalar. Throws as `describe` does.
std::optional<Scalar> to_scalar(PyObject* object);

class Frontend final : public PythonFrontend {
 public:
  /// What the 0-d results of a call with no array become.
  enum class Unwrap : std::uint8_t { No, ToNumPyScalar, ToPythonNumber };

  Frontend(const Objects& objects, Unwrap unwrap) : PythonFrontend(objects), unwrap_(unwrap) {}

  char* allocate(const call::NewOutput& output) override;
  PyObject* take(std::size_t index) override;

 private:
  Unwrap unwrap_;
};

}  // namespace lanewise::python::numpy
