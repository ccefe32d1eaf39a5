#pragma once

#include <optional>
#include <unordered_map>

#include "program/preparation.hpp"
#include "python/arrays/frontend.hpp"
#include "python/launch/signature.hpp"

namespace lanewise::python {

/// What a stand-in of `lanewise._trace.prepared` is to a kernel call. It has this as `_operand`.
struct StandIn {
  /// Its shape and strides are the recorder's, so it is read only while that is the thread's own.
  Operand operand{};
  /// Nothing for a number.
  std::optional<Framework> framework;
  std::uint64_t recorder = 0;
  /// The array that it views, if that is neither an argument nor a temporary. The signature holds
  /// it.
  PyObject* fixed = nullptr;
};

/// Null if the object is no stand-in. Throws an Error, whose message continues the argument's name,
/// for one that has escaped.
const StandIn* find_stand_in(PyObject* object);

/// Records a Python function's kernel calls.
class Recorder {
 public:
  /// `wrap` makes a stand-in array from a StandIn, its shape, its strides in bytes, whether it is
  /// writable, and the names of its dtype, framework and device.
  Recorder(std::string name, nanobind::object wrap)
      : engine_(std::move(name)), wrap_(std::move(wrap)) {}

  void begin();
  void end() noexcept { engine_.end(); }
  /// Null unless this thread is recording.
  static Recorder* current();

  /// Takes the next part of the arguments. Returns the stand-in for an array, and the value's
  /// number for an array or a number.
  nanobind::tuple add_part(const std::string& name, nanobind::handle object);
  /// Returns the new value's number. It follows all the arguments.
  std::uint32_t add_value(nanobind::object function, std::vector<std::uint32_t> sources);
  /// Makes a value one that kernels can take.
  StandIn add_number(std::uint32_t value, const std::string& name, nanobind::handle sample);
  /// For an array that the function closes over.
  StandIn add_fixed(nanobind::handle array);
  /// Strides are in bytes, and leave no gaps.
  StandIn add_temporary(DType dtype, const plan::Layout& layout, Framework framework, Place place);
  /// `offset` is in bytes, from the first element of `whole`.
  static StandIn view(const StandIn& whole, std::int64_t offset, DType dtype,
                      const plan::Layout& layout, bool writable);
  /// Has each launch leave a temporary in a new array. Returns that value's number.
  std::uint32_t add_result(const StandIn& temporary);

  /// For a kernel call: a new output, and an array that is not an argument.
  nanobind::object wrap(const Operand& array, Framework framework);
  void pin(PyObject* array, bool written);

  program::Preparation& engine() { return engine_; }
  ProgramSignature& signature() { return signature_; }

 private:
  program::Preparation engine_;
  nanobind::object wrap_;
  ProgramSignature signature_;
  std::unordered_map<PyObject*, std::size_t> pinned_;
};

/// Gives stand-ins for new outputs, and writes nothing.
class RecordingFrontend final : public PythonFrontend {
 public:
  RecordingFrontend(const Objects& objects, Recorder& recorder, Framework framework)
      : PythonFrontend(objects), recorder_(recorder), framework_(framework) {}

  char* allocate(const call::NewOutput& output) override;
  void before_writing() override;
  std::shared_ptr<const void> hold() override { return nullptr; }

 private:
  Recorder& recorder_;
  Framework framework_;
};

}  // namespace lanewise::python
