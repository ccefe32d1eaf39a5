#include "python/launch/program.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/operands.hpp"
#include "python/gil.hpp"
#include "python/launch/current_stream.hpp"
#include "python/launch/waiting.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;
using Part = ProgramSignature::Part;

std::unique_ptr<program::PreparedProgram> prepare(
    program::PreparedCalls& recording, const ProgramSignature& signature,
    const std::shared_ptr<program::Context>& context) {
  for (const auto& pinned : signature.pinned)
    recording.owners.push_back(share_without_gil(Held(pinned.held.array())));
  std::unique_ptr<program::PreparedProgram> program;
  const std::string name = recording.name;
  without_gil([&] {
    program = call::naming_errors(name, [&] {
      return std::make_unique<program::PreparedProgram>(std::move(recording), context);
    });
  });
  return program;
}

[[noreturn]] void refuse_part(const Part& part, PyObject* object, std::string_view expected) {
  refuse(ErrorKind::Type, "{} is of type {}, but the program was prepared for {}", part.name,
         nb::inst_name(object).c_str(), expected);
}

class LaunchCaller final : public backends::Caller {
 public:
  explicit LaunchCaller(bool has_tensors) : has_tensors_(has_tensors) {}

  void blocking(FunctionRef<void()> work) override { without_gil(work); }
  backends::Team team() const override {
    return has_tensors_ ? torch::torch_team() : Caller::team();
  }

 private:
  bool has_tensors_;
};

bool has_tensors(const ProgramSignature& signature) {
  return std::ranges::any_of(signature.parts,
                             [](const Part& part) {
                               return part.kind == Part::Kind::Array &&
                                      part.framework == Framework::PyTorch;
                             }) ||
         std::ranges::any_of(signature.pinned, [](const auto& pinned) {
           return torch::is_tensor(pinned.held.array());
         });
}

std::span<PyObject* const> items_of(PyObject* list) {
  return {PySequence_Fast_ITEMS(list), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(list))};
}

}  // namespace

/// One launch's way from Python objects to a filled slot.
class Program::Binding {
 public:
  Binding(Program& owner, LaunchPool::Slot& slot, bool is_queued)
      : owner_(owner),
        signature_(owner.signature_),
        program_(*owner.program_),
        slot_(slot),
        is_queued_(is_queued),
        values_(std::move(owner.spare_values_)) {}
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() {
    values_.clear();
    owner_.spare_values_ = std::move(values_);
  }

  void bind(std::span<PyObject* const> arguments) {
    if (arguments.size() != signature_.arguments) {
      refuse(ErrorKind::Type, "takes {} arguments, but {} were given", signature_.arguments,
             arguments.size());
    }
    for (PyObject* argument : arguments) bind_part(argument);
    slot_.results.clear();
    for (const auto& derivation : signature_.derivations) {
      values_.push_back(derivation.new_array ? make_result(*derivation.new_array)
                                             : derive(derivation));
    }
    for (std::size_t i = 0; i < signature_.numbers.size(); ++i) {
      const Operand number = naming(program_.recording().uniforms.name_of(i), [&] {
        return describe_number(values_[signature_.numbers[i]].ptr());
      });
      slot_.numbers[i] = number.to_scalar();
    }
    for (const auto& pinned : signature_.pinned) {
      check(pinned);
      if (is_queued_) slot_.held.emplace_back(pinned.held.array(), true);
    }
  }

  /// For a queued launch, whose slot holds the arguments, the results and the pinned arrays.
  std::vector<Held::Whereabouts> written() const {
    std::vector<Held::Whereabouts> all;
    auto held = slot_.held.begin();
    for (std::size_t i = 0; i < slot_.addresses.size(); ++i, ++held) {
      if (program_.writes(i)) held->note_in(all);
    }
    for (std::size_t i = 0; i < slot_.results.size(); ++i, ++held) held->note_in(all);
    for (const auto& pinned : signature_.pinned) {
      if (pinned.written) held->note_in(all);
      ++held;
    }
    return all;
  }

  /// Tells autograd which tensors change.
  void mark_written() const {
    const auto mark = [](PyObject* array) {
      if (torch::is_tensor(array)) torch::installed()->mark_written(array);
    };
    for (std::size_t i = 0; i < slot_.addresses.size(); ++i) {
      if (program_.writes(i)) mark(slot_.held[i].array());
    }
    for (const auto& pinned : signature_.pinned) {
      if (pinned.written) mark(pinned.held.array());
    }
  }

  void guard_replays(stream::CaptureNotes& capture) const {
    for (const Held& held : slot_.held) held.guard_replays(capture);
  }

  nb::object results(bool as_list) const {
    if (signature_.results.empty()) return nb::none();
    if (!as_list) return values_[signature_.results.front()];
    nb::list results;
    for (const std::uint32_t value : signature_.results) results.append(values_[value]);
    return results;
  }

 private:
  /// Runs no Python code unless it throws, so the lists cannot change meanwhile.
  void bind_part(PyObject* object) {
    const Part& part = signature_.parts[next_part_++];
    switch (part.kind) {
      case Part::Kind::List: return bind_list(part, object);
      case Part::Kind::Selector:
        if (same_selector(part.selector.ptr(), object)) return;
        refuse(ErrorKind::Value, "{} is {}, but the program was prepared for {}", part.name,
               nb::repr(object).c_str(), nb::repr(part.selector).c_str());
      case Part::Kind::Array: bind_array(part, object); break;
      case Part::Kind::Number:
        if (!naming(part.name, [&] { return to_scalar(object); }))
          refuse_part(part, object, "a number");
    }
    values_.push_back(nb::borrow(object));
  }

  void bind_list(const Part& part, PyObject* object) {
    if (!PyList_Check(object) && !PyTuple_Check(object)) refuse_part(part, object, "a list");
    if (items_of(object).size() != part.length) {
      refuse(ErrorKind::Value, "{} has {} items, but the program was prepared for {}", part.name,
             items_of(object).size(), part.length);
    }
    for (PyObject* item : items_of(object)) bind_part(item);
  }

  void bind_array(const Part& part, PyObject* object) {
    if (framework_of(object) != part.framework) {
      refuse_part(part, object, part.framework == Framework::NumPy ? "a NumPy array" : "a tensor");
    }
    const std::size_t index = slot_.held.size();
    program_.bind_array(slot_, index, naming(part.name, [&] {
                          return describe_array(object, part.framework, program_.writes(index));
                        }));
    slot_.held.emplace_back(object, is_queued_);
  }

  nb::object derive(const ProgramSignature::Derivation& derivation) const {
    if (derivation.sources.empty()) return derivation.function;
    std::array<PyObject*, kMaxOperands> sources;  // NOLINT(*-member-init)
    const std::size_t count = derivation.sources.size();
    for (std::size_t i = 0; i < count; ++i) sources.at(i) = values_[derivation.sources[i]].ptr();
    PyObject* value =
        PyObject_Vectorcall(derivation.function.ptr(), sources.data(), count, nullptr);
    if (value == nullptr) throw nb::python_error();
    return nb::steal(value);
  }

  /// Allocates as a direct call does. The allocator reuses what was dropped, and it alone knows of
  /// every view, stream and capture that still needs an earlier result.
  nb::object make_result(Framework framework) {
    const program::PreparedCalls& recording = program_.recording();
    const auto& buffer = recording.arrays[recording.results[slot_.results.size()]];
    const std::array<PyObject*, 1> none{};
    const auto make = [&](PythonFrontend&& frontend) {
      slot_.results.push_back(
          frontend.allocate({0, buffer.dtype, buffer.layout,
                             static_cast<std::size_t>(buffer.extent.high), buffer.place}));
      nb::object array = nb::steal(frontend.take(0));
      slot_.held.emplace_back(array.ptr(), is_queued_);
      return array;
    };
    if (framework == Framework::PyTorch) return make(torch::Frontend({{}, none}));
    return make(numpy::Frontend({{}, none}, numpy::Frontend::Unwrap::No));
  }

  static void check(const ProgramSignature::Pinned& pinned) {
    naming("an array that the program closes over", [&] {
      PyObject* object = pinned.held.array();
      const Operand array = describe_array(object, framework_of(object).value(), pinned.written);
      if (array.data != pinned.address) refuse(ErrorKind::Value, "has been given other memory");
      if (array.dtype != pinned.dtype || !std::ranges::equal(array.shape(), pinned.shape) ||
          !std::equal(pinned.strides.begin(), pinned.strides.end(), array.strides)) {
        refuse(ErrorKind::Value, "has been given another layout or dtype");
      }
      if (pinned.written && !array.writable) refuse(ErrorKind::Value, "is read-only");
    });
  }

  Program& owner_;
  const ProgramSignature& signature_;
  const program::PreparedProgram& program_;
  LaunchPool::Slot& slot_;
  bool is_queued_;
  std::vector<nb::object> values_;
  std::size_t next_part_ = 0;
};

Program::Program(program::PreparedCalls recording, ProgramSignature signature,
                 const std::shared_ptr<program::Context>& context)
    : signature_(std::move(signature)),
      has_tensors_(has_tensors(signature_)),
      program_(prepare(recording, signature_, context)),
      launches_(program_->recording().arguments.size(), signature_.numbers.size()) {
  spare_values_.reserve(signature_.values);
}

nb::object Program::launch(const std::shared_ptr<Program>& self, nb::handle arguments,
                           bool as_list) {
  call::check_may_queue("the launch of a program");
  const runtime::CollectAtExit collecting;
  const std::shared_ptr<stream::Stream> stream = current_stream();
  nb::object results;
  std::optional<Status> ran;
  stream::Stream* synchronous = nullptr;
  call::naming_errors(self->program_->recording().name, [&] {
    const auto slot = self->launches_.take(self);
    Binding binding(*self, *slot, stream != nullptr);
    binding.bind(items_of(arguments.ptr()));
    results = binding.results(as_list);
    LaunchCaller caller(self->has_tensors_);
    if (!stream) ran = self->program_->run_directly(*slot, caller);
    if (ran) return binding.mark_written();
    const auto holder = self->launches_.holder_for(*slot);
    std::function<void()> check;
    if (stream && !stream->backend().traits.queues_launches)
      check = check_writes(binding.written());
    queue_on(stream.get(), [&] {
      synchronous = self->program_->submit(*slot, *holder, stream.get());
      if (!check) return;
      holder->share();
      const std::shared_ptr<runtime::Resource> arrays(holder.get(), runtime::Release());
      stream->call([arrays, check = std::move(check)] { check(); });
    });
    if (const auto capture = stream ? stream->capture() : nullptr) binding.guard_replays(*capture);
    binding.mark_written();
  });
  if (ran) runtime::check(*ran, self->program_->recording().name);
  if (synchronous != nullptr) synchronize(*synchronous, runtime::kForever);
  return results;
}

}  // namespace lanewise::python
