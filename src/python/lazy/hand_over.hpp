#pragma once

#include <nanobind/nanobind.h>

#include <span>

#include "base/function_ref.hpp"

// The ways in which code that knows only real arrays gets to work on stand-ins. Each computes first
// what the code needs, and gives stand-ins back where it can, so that deferring goes on.
namespace lanewise::python::lazy {

inline constexpr std::size_t kMostDirectOperands = 4;

/// For NumPy's own work on a few claimed objects, which keeps no reference and calls no other code.
/// `work` gets their real arrays. `written` is one of them, or null.
nanobind::object call_directly(const char* name, std::span<PyObject* const> objects,
                               PyObject* written, FunctionRef<PyObject*(PyObject* const*)> work);

/// What a function may do with the arrays that it is handed.
enum class Use : std::uint8_t {
  /// It looks at their form, or makes views, and touches no element.
  Form,
  Read,
  Write,
  /// It may also reach other arrays, and change a list. So all pending work runs first, and lists
  /// are passed as they are.
  Anything,
};

/// For any function. Stand-ins are found in tuples and lists too. `keywords` may be null.
nanobind::object hand_over(const char* name, Use use, nanobind::handle function,
                           nanobind::handle arguments, nanobind::handle keywords = {});

/// A real view of a claimed stand-in. While it lives, no work on that memory is deferred.
nanobind::object expose(PyObject* object, const char* reason);

/// Turns a claimed stand-in, and those that share its memory, into ndarrays.
void release(PyObject* object, const char* reason);

}  // namespace lanewise::python::lazy
