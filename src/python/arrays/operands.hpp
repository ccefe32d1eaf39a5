#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/framework.hpp"
#include "base/operand.hpp"
#include "ops/formula.hpp"
#include "python/formula/signature.hpp"

// From Python's objects to the engine's operands, whichever framework they are of.
namespace lanewise::python {

/// Nothing unless the object is an array or a tensor.
std::optional<Framework> framework_of(PyObject* object);

// What these three throw has a message that continues the argument's name.
/// A call that is deferred, to a stream or a program, cannot be seen by autograd.
Operand describe_array(PyObject* object, Framework framework, bool is_output,
                       bool is_deferred = true);
Operand describe_number(PyObject* object);
/// Nothing if the object is not a number.
std::optional<Scalar> to_scalar(PyObject* object);

/// Runs `work`, and puts `name` before such a message.
template <class Work>
auto naming(std::string_view name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    refuse(error.kind(), "{} {}", name, error.what());
  }
}

/// Whether an argument selects a trace, and is not an operand: a string, None or a dtype.
bool is_selector(PyObject* object);
/// Either may be null. It runs no Python code, so a dtype is the same only as itself.
bool same_selector(PyObject* kept, PyObject* given);

/// The objects of one call, described for the engine.
class Operands {
 public:
  /// `inputs` has an object for each parameter of the formula, and `out` may be null.
  Operands(const ops::Formula& formula, std::span<PyObject* const> inputs, PyObject* out,
           bool is_deferred);

  /// Whether Python need not be asked first: each is of a known kind, one is an array, and none
  /// needs PyTorch's dispatcher.
  static bool are_plain(std::span<PyObject* const> inputs, PyObject* out);

  /// The caller's object for each result, or null.
  std::span<PyObject* const> outputs() const { return {outputs_.data(), formula_.results.size()}; }
  std::span<const Operand> all() const {
    return {operands_.data(), formula_.parameters.size() + formula_.results.size()};
  }
  /// Nothing if no operand is an array.
  std::optional<Framework> framework() const { return framework_; }

 private:
  void find_outputs(PyObject* out);
  /// `index` counts the inputs, then the results.
  Operand describe(PyObject* object, std::size_t index);
  Operand describe_unnamed(PyObject* object, std::size_t index);
  void join(Framework framework, std::size_t index);

  const ops::Formula& formula_;
  bool is_deferred_;
  std::optional<Framework> framework_;
  /// The operand that set `framework_`.
  std::size_t first_array_ = 0;
  std::array<PyObject*, kMaxOperands> outputs_;
  std::array<Operand, kMaxOperands> operands_;
};

}  // namespace lanewise::python
