#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "lanewise/limits.hpp"

namespace lanewise::python {

/// A call's arguments, in the order of the parameters. All are borrowed.
struct Arguments {  // NOLINT(*-member-init): `slots` is written as far as it is used.
  /// Named parameters, then those that `*args` took.
  std::array<PyObject*, kMaxOperands> slots;
  std::size_t count = 0;
  /// Null where the keyword was not given, or was None.
  PyObject* out = nullptr;
  PyObject* config = nullptr;
  PyObject* target = nullptr;

  std::span<PyObject* const> values() const { return {slots.data(), count}; }
};

/// A Python function's parameters. It binds a vectorcall to them without allocating.
class Signature {
 public:
  /// Reads a `lanewise._formula.source.Source`, and borrows from it.
  explicit Signature(nanobind::handle source);

  /// With `takes_target`, a string for the keyword `target` is not the formula's.
  void bind(PyObject* const* args, std::size_t count, PyObject* keywords, bool takes_target,
            Arguments& bound) const;

  const std::string& name() const { return name_; }

 private:
  std::string parameter_name(std::size_t index) const;
  struct Parameter {
    PyObject* name;
    /// Null if there is none.
    PyObject* fallback;
  };

  void bind_keyword(PyObject* keyword, PyObject* value, bool takes_target, Arguments& bound) const;

  std::string name_;
  std::vector<Parameter> parameters_;
  std::size_t positional_only_;
  std::size_t positional_;
  /// The name of `*args`, or "" if there is none.
  std::string variadic_;
};

}  // namespace lanewise::python
