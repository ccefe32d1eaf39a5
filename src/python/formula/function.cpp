#include "python/formula/function.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "base/error.hpp"
#include "call/probes.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/operands.hpp"
#include "python/config.hpp"
#include "python/formula/shortcut.hpp"
#include "python/launch/current_stream.hpp"
#include "python/launch/recorder.hpp"
#include "python/lazy/hand_over.hpp"
#include "python/lazy/session.hpp"
#include "python/torch/torch.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

nb::list list_of(std::span<PyObject* const> objects) {
  nb::list values;
  for (PyObject* value : objects) values.append(nb::handle(value));
  return values;
}

nb::list values_of(const Arguments& arguments) {
  return list_of(arguments.values());
}

nb::handle or_none(PyObject* object) {
  return object != nullptr ? object : Py_None;
}

numpy::Frontend::Unwrap unwrapping(const Operands& operands) {
  using enum numpy::Frontend::Unwrap;
  if (operands.framework()) return No;
  const auto typed = [](const Operand& operand) { return operand.number == Scalar::Kind::Typed; };
  return std::ranges::any_of(operands.all(), typed) ? ToNumPyScalar : ToPythonNumber;
}

nb::object take_results(PythonFrontend& frontend, const Trace& trace) {
  const auto take = [&](std::size_t index) {
    PyObject* result = frontend.take(index);
    if (result == nullptr) throw nb::python_error();
    return result;
  };
  if (!trace.returns_tuple) return nb::steal(take(0));
  const auto count = std::ssize(trace.formula->results);
  nb::object tuple = nb::steal(PyTuple_New(count));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, take(static_cast<std::size_t>(i)));
  }
  return tuple;
}

bool has_lazy_array(const Arguments& arguments) {
  if (std::ranges::any_of(arguments.values(), lazy::as_lazy)) return true;
  PyObject* out = arguments.out;
  if (out == nullptr || !PyTuple_Check(out)) return out != nullptr && lazy::as_lazy(out) != nullptr;
  return std::any_of(PySequence_Fast_ITEMS(out), PySequence_Fast_ITEMS(out) + PyTuple_GET_SIZE(out),
                     lazy::as_lazy);
}

}  // namespace

Function::Function(nb::handle source)
    : source_(source),
      signature_(source),
      is_bare_(nb::cast<bool>(source.attr("is_bare"))),
      is_aten_(nb::cast<bool>(source.attr("is_aten"))) {}

void Function::find(std::span<PyObject* const> arguments, Found& found) {
  found.entry = traces_.find(arguments, found.values);
  // Another thread may change what the function reads while it is being traced.
  for (int tries = 0; !found.entry; ++tries) {
    nb::object traced = source_.attr("trace")(list_of(arguments));
    if (traced.is_none()) return;
    found.entry = traces_.add(traced, arguments, found.values);
    if (!found.entry && tries == 2) traced.attr("refuse_unsteady")(found.values.all().size());
  }
  for (std::size_t i = 0; i < found.entry->operands.size(); ++i)
    found.room[i] = found.values[found.entry->operands[i]];
}

void Function::find_kernel(const Arguments& arguments, Found& found) {
  find(arguments.values(), found);
  source_.attr("prepare_for")(found.entry ? found.entry->traced : nb::none(),
                              found.entry ? list_of(found.operands()) : nb::list(),
                              or_none(arguments.out));
}

nb::tuple Function::trace_for(const nb::list& values) {
  const nb::tuple kept(values);
  Found found;
  find({PySequence_Fast_ITEMS(kept.ptr()), kept.size()}, found);
  if (!found.entry) refuse(ErrorKind::Type, "{}: it cannot be traced here", signature_.name());
  return nb::make_tuple(found.entry->traced, list_of(found.operands()),
                        list_of(found.values.all()));
}

nb::list Function::bind(PyObject* const* args, std::size_t count, PyObject* keywords) const {
  Arguments arguments;
  signature_.bind(args, count, keywords, false, arguments);
  return values_of(arguments);
}

nb::object Function::call(PyObject* const* args, std::size_t count, PyObject* keywords) {
  Arguments arguments;
  signature_.bind(args, count, keywords, false, arguments);
  if (has_lazy_array(arguments)) [[unlikely]] {
    nb::object deferred = defer(arguments);
    return deferred.is_valid() ? deferred : call_on_real_arrays(args, count, keywords);
  }
  Found found;
  find(arguments.values(), found);
  const Traces::Entry* entry = found.entry.get();
  nb::object results;
  if (entry != nullptr && entry->heeds_errstate &&
      (entry->sets_errstate || numpy::errors_are_heeded())) {
    results = source_.attr("run_by_numpy")(values_of(arguments), or_none(arguments.out));
    if (!results.is(nb::handle(Py_NotImplemented))) return results;
  }
  if (entry == nullptr || !entry->trace.formula ||
      (!is_bare_ && !Operands::are_plain(found.operands(), arguments.out))) {
    results = divert(arguments, found);
    if (!results.is(nb::handle(Py_NotImplemented))) return results;
    ensure(entry != nullptr, "a call has no trace");
  }
  const auto run = [](const call::Call& call, call::Frontend& frontend) {
    call::run(call, frontend);
    return true;
  };
  results = perform(arguments, found, run, !is_bare_);
  return entry->rebuild != nullptr ? nb::handle(entry->rebuild)(results) : results;
}

nb::object Function::divert(const Arguments& arguments, const Found& found) const {
  Traces::Entry* entry = found.entry.get();
  if (entry != nullptr && entry->trace.formula && arguments.out == nullptr &&
      arguments.config == nullptr) {
    nb::object results = try_shortcut(entry->traced, found.operands());
    if (!results.is_valid() && !current_stream() && call::this_thread.recorder == nullptr)
      results = torch::try_recording(entry->traced, entry->differentiables, found.operands());
    if (results.is_valid())
      return entry->rebuild != nullptr ? nb::handle(entry->rebuild)(results) : results;
  }
  return source_.attr("divert")(values_of(arguments), entry != nullptr ? entry->traced : nb::none(),
                                entry != nullptr ? list_of(found.operands()) : nb::list(),
                                or_none(arguments.out), or_none(arguments.config));
}

[[gnu::noinline]] nb::object Function::defer(const Arguments& arguments) {
  const std::span<PyObject* const> given = arguments.values();
  std::ranges::for_each(given, lazy::claim);
  if (arguments.out != nullptr) lazy::claim(arguments.out);
  lazy::Session* session = lazy::Session::current();
  if (session == nullptr || arguments.config != nullptr || current_stream() ||
      call::this_thread.recorder != nullptr) {
    return {};
  }
  // A trace depends on the form of an argument, and never on its elements. So it is found with an
  // array of that form whose elements are safe to read.
  std::vector<nb::object> kept;
  std::vector<PyObject*> forms;
  for (PyObject* value : given) forms.push_back(kept.emplace_back(lazy::form_of(value)).ptr());
  Found found;
  find(forms, found);
  const Traces::Entry* entry = found.entry.get();
  if (entry == nullptr || !entry->trace.formula || entry->sets_errstate) return {};
  const ops::Formula& formula = *entry->trace.formula;
  if (arguments.out != nullptr && formula.results.size() != 1) return {};
  for (PyObject*& operand : std::span(found.room).first(entry->operands.size())) {
    const auto form = std::ranges::find(forms, operand);
    if (form != forms.end()) {
      operand = given[static_cast<std::size_t>(form - forms.begin())];
    } else if (lazy::is_made_from_form(operand)) {
      return {};
    }
    lazy::claim(operand);
  }
  nb::object results = session->defer(formula, found.operands(), arguments.out);
  if (!results.is_valid()) return {};
  if (entry->trace.returns_tuple && formula.results.size() == 1) results = nb::make_tuple(results);
  return entry->rebuild != nullptr ? nb::handle(entry->rebuild)(results) : results;
}

nb::object Function::call_on_real_arrays(PyObject* const* args, std::size_t count,
                                         PyObject* keywords) {
  nb::dict named;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i)
    named[PyTuple_GET_ITEM(keywords, i)] = nb::handle(args[count + static_cast<std::size_t>(i)]);
  return lazy::hand_over(signature_.name().c_str(), lazy::Use::Write, source_.attr("formula")(),
                         nb::tuple(list_of({args, count})), named);
}

Plan Function::explain(PyObject* const* args, std::size_t count, PyObject* keywords) {
  Arguments arguments;
  signature_.bind(args, count, keywords, true, arguments);
  Found found;
  find_kernel(arguments, found);
  std::optional<Target> target;
  if (arguments.target != nullptr && arguments.target != Py_None)
    target = to_target(arguments.target, signature_.name() + ": 'target'");
  runtime::cpu::pool_size(true);
  Plan plan;
  perform(arguments, found, [&](const call::Call& call, call::Frontend& /*frontend*/) {
    plan = call::explain(call, target);
    return false;
  });
  return plan;
}

nb::object Function::probe(PyObject* const* args, std::size_t count, PyObject* keywords,
                           std::string_view probe, nb::handle setting) {
  Arguments arguments;
  signature_.bind(args, count, keywords, false, arguments);
  Found found;
  find_kernel(arguments, found);
  nb::object reading;
  const nb::object outputs =
      perform(arguments, found, [&](const call::Call& call, call::Frontend& frontend) {
        if (probe == "time_launch") {
          reading = nb::cast(call::time_launch(call, frontend, nb::cast<int>(setting)));
        } else if (probe == "assembly") {
          reading = nb::cast(call::assembly(call, nb::cast<std::string>(setting)));
        } else {
          ensure(probe == "interpret", "there is no such probe");
          call::interpret(call, frontend);
        }
        return !reading.is_valid();
      });
  return reading.is_valid() ? reading : outputs;
}

// Not inlined, so that formulas that call formulas do not stack up its large frame.
[[gnu::noinline]] nb::object Function::perform(const Arguments& arguments, const Found& found,
                                               Action action, bool may_defer) {
  const Config config = to_config(arguments.config, signature_.name());
  const std::shared_ptr<stream::Stream> stream = may_defer ? current_stream() : nullptr;
  if (stream) runtime::collect();
  const Trace& trace = found.entry->trace;
  const Operands operands(*trace.formula, found.operands(), arguments.out,
                          may_defer && (stream || call::this_thread.recorder != nullptr));

  const std::optional<Framework> framework = operands.framework();
  const bridge::Torch* torch = framework == Framework::PyTorch ? torch::installed() : nullptr;
  const call::Call call{
      *trace.formula,
      operands.all(),
      {framework.value_or(Framework::NumPy),
       torch != nullptr ? torch->default_float() : DType::Float64},
      config,
      torch != nullptr ? call::threads_for(config, torch->threads()) : call::threads_for(config),
  };
  const auto carry_out = [&](const call::Call& sent, PythonFrontend&& frontend) {
    return action(sent, frontend) ? take_results(frontend, trace) : nb::object();
  };
  // A call on numbers alone returns a number, and so cannot wait.
  const call::Call sent = may_defer && framework ? call::send_to(stream.get(), call) : call;
  const PythonFrontend::Objects objects{found.operands(), operands.outputs(), stream.get()};
  if (sent.sink != nullptr) {
    if (Recorder* recorder = Recorder::current()) {
      return carry_out(sent, RecordingFrontend(objects, *recorder, *framework));
    }
  }
  if (torch != nullptr) return carry_out(sent, torch::Frontend(objects, !is_aten_));
  return carry_out(sent, numpy::Frontend(objects, unwrapping(operands)));
}

}  // namespace lanewise::python
