#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <span>
#include <vector>

namespace lanewise::python {

/// What a trace read of its arguments and of the world outside, as steps that each call takes
/// again. `lanewise._trace.reads` writes them. Used under the GIL.
class Reads {
 public:
  /// What each step gave. It holds a reference to each.
  class Values {  // NOLINT(*-member-init): `nearby_` is written as far as it is used.
   public:
    Values() = default;  // NOLINT(*-member-init)
    Values(const Values&) = delete;
    Values& operator=(const Values&) = delete;
    ~Values() { clear(); }

    PyObject* operator[](std::size_t step) const { return items_[step]; }
    std::span<PyObject* const> all() const { return {items_, count_}; }

   private:
    friend class Reads;

    void clear() {
      while (count_ != 0) Py_DECREF(items_[--count_]);
    }

    std::array<PyObject*, 32> nearby_;
    std::vector<PyObject*> spilled_;
    PyObject** items_ = nearby_.data();
    std::size_t count_ = 0;
  };

  /// Borrows from `steps`, which must outlive it.
  explicit Reads(nanobind::handle steps);

  /// Takes the steps, and returns the first that raises or gives something else than it did. That
  /// is `size()` if the trace still holds.
  std::size_t follow(std::span<PyObject* const> arguments, Values& values);
  std::size_t size() const { return steps_.size(); }

  /// What a step gives for a global, a cell or an attribute that is not there.
  static nanobind::handle missing();
  /// For a NumPy array or a tensor, all that a trace may know of it beside its class. Else 0.
  static std::uint64_t form_of(PyObject* object);

 private:
  // These two are in the order of the Python module's.
  enum class Kind : std::uint8_t { Argument, Constant, Global, Cell, Attribute, Call, PureCall };
  enum class Expect : std::uint8_t { Nothing, Same, Equal, Type, Form, Operand };

  struct Step {
    Kind kind;
    Expect expect;
    /// The constant, the dictionary, the cell or the function.
    PyObject* owner;
    PyObject* name;
    PyObject* expected;
    /// An argument's place, or an array's form.
    std::size_t place;
    std::uint64_t form;
    std::vector<std::uint32_t> sources;
    /// Of a pure call: its last arguments, and then its result.
    std::vector<nanobind::object> last;
    /// Of a global: what its dictionary held at that version, borrowed.
    std::uint64_t version = 0;
    PyObject* found = nullptr;
  };

  /// A new reference, or null with an exception set.
  static PyObject* take(Step& step, std::span<PyObject* const> arguments, const Values& values);
  static PyObject* global(Step& step);
  static PyObject* call(Step& step, const Values& values);
  static bool holds(const Step& step, PyObject* value);

  std::vector<Step> steps_;
};

}  // namespace lanewise::python
