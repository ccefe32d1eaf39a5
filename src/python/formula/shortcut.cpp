#include "python/formula/shortcut.hpp"

#include <algorithm>
#include <array>

#include "lanewise/limits.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

// Used under the GIL, and never released.
PyObject* shortcut_kind = nullptr;
PyObject* shortcut_function = nullptr;

}  // namespace

void set_shortcut(nb::handle kind, nb::handle function) {
  shortcut_kind = kind.inc_ref().ptr();
  shortcut_function = function.inc_ref().ptr();
}

nb::object try_shortcut(nb::handle traced, std::span<PyObject* const> operands) {
  const auto has_kind = [](PyObject* operand) {
    return reinterpret_cast<PyObject*>(Py_TYPE(operand)) == shortcut_kind;
  };
  if (std::ranges::none_of(operands, has_kind)) return {};
  std::array<PyObject*, 1 + kMaxOperands> arguments;  // NOLINT(*-member-init)
  arguments[0] = traced.ptr();
  std::copy(operands.begin(), operands.end(), arguments.begin() + 1);
  nb::object results = nb::steal(
      PyObject_Vectorcall(shortcut_function, arguments.data(), 1 + operands.size(), nullptr));
  if (!results.is_valid()) throw nb::python_error();
  if (results.is(nb::handle(Py_NotImplemented))) results.reset();
  return results;
}

}  // namespace lanewise::python
