#include "python/launch/recorder.hpp"

#include <nanobind/stl/string_view.h>

#include "base/error.hpp"
#include "python/arrays/operands.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;
using Part = ProgramSignature::Part;

/// Valid while the engine's recorder is the thread's own.
constinit thread_local Recorder* latest = nullptr;

}  // namespace

const StandIn* find_stand_in(PyObject* object) {
  if (!nb::hasattr(nb::handle(object).type(), "_operand")) return nullptr;
  const nb::object operand = nb::handle(object).attr("_operand");
  if (!nb::isinstance<StandIn>(operand)) return nullptr;
  const StandIn* stand_in = nb::inst_ptr<StandIn>(operand);
  program::Preparation::of(stand_in->recorder);
  return stand_in;
}

void Recorder::begin() {
  engine_.begin();
  latest = this;
}

Recorder* Recorder::current() {
  return call::this_thread.recorder != nullptr ? latest : nullptr;
}

nb::tuple Recorder::add_part(const std::string& name, nb::handle object) {
  std::vector<Part>& parts = signature_.parts;
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) {
    parts.push_back({.kind = Part::Kind::List, .name = name, .length = nb::len(object)});
    return nb::make_tuple(nb::none(), nb::none());
  }
  if (is_selector(object.ptr())) {
    parts.push_back({.kind = Part::Kind::Selector, .name = name, .selector = nb::borrow(object)});
    return nb::make_tuple(nb::none(), nb::none());
  }
  const std::optional<Framework> framework = framework_of(object.ptr());
  const Operand operand = naming(engine_.recording().name + ": " + name, [&] {
    return framework ? describe_array(object.ptr(), *framework, false)
                     : describe_number(object.ptr());
  });
  parts.push_back({.kind = framework ? Part::Kind::Array : Part::Kind::Number,
                   .name = name,
                   .framework = framework.value_or(Framework::NumPy)});
  return nb::make_tuple(
      framework ? wrap(engine_.add_argument(name, operand), *framework) : nb::none(),
      signature_.values++);
}

std::uint32_t Recorder::add_value(nb::object function, std::vector<std::uint32_t> sources) {
  naming("a number", [&] { return &program::Preparation::of(engine_.id()); });
  signature_.derivations.push_back({std::move(function), std::move(sources)});
  return signature_.values++;
}

StandIn Recorder::add_number(std::uint32_t value, const std::string& name, nb::handle sample) {
  program::Preparation::of(engine_.id());
  const Operand number = describe_number(sample.ptr());
  signature_.numbers.push_back(value);
  return {engine_.add_number(name, number.to_scalar()), std::nullopt, engine_.id()};
}

StandIn Recorder::add_fixed(nb::handle array) {
  return naming("an array that the function closes over", [&] {
    program::Preparation::of(engine_.id());
    const std::optional<Framework> framework = framework_of(array.ptr());
    if (!framework) refuse(ErrorKind::Type, "is neither a plain NumPy array nor a plain tensor");
    const Operand operand = engine_.add_fixed(describe_array(array.ptr(), *framework, false));
    pin(array.ptr(), false);
    return StandIn{operand, framework, engine_.id(), array.ptr()};
  });
}

StandIn Recorder::add_temporary(DType dtype, const plan::Layout& layout, Framework framework,
                                Place place) {
  naming("an array", [&] { return &program::Preparation::of(engine_.id()); });
  const std::optional<plan::Extent> extent = plan::extent_of(layout);
  if (!extent || extent->low != 0) refuse(ErrorKind::Value, "no new array can have this layout");
  return {engine_.add_temporary({0, dtype, layout, static_cast<std::size_t>(extent->high), place}),
          framework, engine_.id()};
}

StandIn Recorder::view(const StandIn& whole, std::int64_t offset, DType dtype,
                       const plan::Layout& layout, bool writable) {
  program::Preparation* engine =
      naming("an array", [&] { return &program::Preparation::of(whole.recorder); });
  if (!whole.framework) refuse(ErrorKind::Type, "a number has no views");
  StandIn made = whole;
  made.operand = engine->view(whole.operand, offset, dtype, layout);
  made.operand.writable = made.operand.writable && writable;
  return made;
}

std::uint32_t Recorder::add_result(const StandIn& temporary) {
  naming("a result", [&] { return &program::Preparation::of(temporary.recorder); });
  engine_.add_result(temporary.operand);
  signature_.derivations.push_back({.new_array = temporary.framework});
  return signature_.values++;
}

nb::object Recorder::wrap(const Operand& array, Framework framework) {
  const auto tuple_of = [&](const std::int64_t* dims) {
    nb::list items;
    for (const std::int64_t item : std::span(dims, array.rank)) items.append(item);
    return nb::tuple(items);
  };
  return wrap_(StandIn{array, framework, engine_.id()}, tuple_of(array.sizes),
               tuple_of(array.strides), array.writable, name(array.dtype), rules_of(framework).name,
               name(array.place).c_str());
}

void Recorder::pin(PyObject* array, bool written) {
  const std::optional<Framework> framework = framework_of(array);
  if (!framework) {
    const StandIn* stand_in = written ? find_stand_in(array) : nullptr;
    if (stand_in != nullptr && stand_in->fixed != nullptr) pin(stand_in->fixed, true);
    return;
  }
  std::vector<ProgramSignature::Pinned>& all = signature_.pinned;
  const auto [entry, added] = pinned_.try_emplace(array, all.size());
  if (added) {
    const Operand now = describe_array(array, *framework, written);
    all.push_back({Held(array),
                   now.data,
                   now.dtype,
                   {now.sizes, now.sizes + now.rank},
                   {now.strides, now.strides + now.rank},
                   false});
  }
  all[entry->second].written |= written;
}

char* RecordingFrontend::allocate(const call::NewOutput& output) {
  if (given()[output.index] != nullptr) {
    refuse(ErrorKind::Value, "an empty 'out' cannot be resized in a prepared program");
  }
  const Operand temporary = recorder_.engine().add_temporary(output);
  keep(output.index, recorder_.wrap(temporary, framework_).release().ptr());
  return temporary.data;
}

void RecordingFrontend::before_writing() {
  for (PyObject* out : given()) {
    if (out != nullptr) recorder_.pin(out, true);
  }
  for (PyObject* input : inputs()) recorder_.pin(input, false);
}

}  // namespace lanewise::python
