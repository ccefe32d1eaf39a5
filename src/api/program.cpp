#include "lanewise/program.hpp"

#include "api/arguments.hpp"
#include "api/current_stream.hpp"
#include "base/error.hpp"
#include "program/preparation.hpp"
#include "program/program.hpp"

namespace lanewise {
namespace {

using detail::ArgumentReader;
using detail::ProgramArgument;

/// How many arrays an argument has, unless it is one of these.
constexpr std::int64_t kNumber = -2;
constexpr std::int64_t kArray = -1;

Argument item_of(const ProgramArgument& argument, std::size_t index) {
  return argument.item != nullptr ? argument.item(argument.items, index) : argument.single;
}

/// For a launch or a prepare, neither of which can take a stand-in.
Operand read(const Argument& argument, std::size_t position) {
  try {
    const Operand operand = ArgumentReader::read(argument);
    if (operand.kind == Operand::Kind::Absent) refuse(ErrorKind::Type, "is missing");
    return operand;
  } catch (const Error& error) {
    refuse(error.kind(), "argument {} {}", position, error.what());
  }
}

std::int64_t form_of(const ProgramArgument& argument, std::size_t position) {
  if (argument.item != nullptr) return static_cast<std::int64_t>(argument.count);
  return read(argument.single, position).is_array() ? kArray : kNumber;
}

std::string form_text(std::int64_t form) {
  if (form >= 0) return fmt::format("a list of {} arrays", form);
  return form == kArray ? "an array" : "a number";
}

/// The numbers of the program that this thread is recording.
struct Derivations {
  /// For the numbers that follow the arguments' own.
  std::vector<detail::Derivation> steps;
  std::vector<Scalar> samples;
};
constinit thread_local Derivations* derivations = nullptr;

struct Prepared {
  Prepared(program::PreparedCalls recording, std::shared_ptr<program::Context> context,
           std::vector<std::int64_t> given_forms, std::vector<detail::Derivation> steps)
      : program(std::move(recording), std::move(context)),
        forms(std::move(given_forms)),
        derived(std::move(steps)),
        launches(program.recording().arguments.size(), program.recording().uniforms.numbers()) {}

  using LaunchPool = program::LaunchPool<std::shared_ptr<void>>;

  void bind(std::span<const ProgramArgument> arguments, LaunchPool::Slot& slot) const;

  program::PreparedProgram program;
  std::vector<std::int64_t> forms;
  std::vector<detail::Derivation> derived;
  LaunchPool launches;
};

void Prepared::bind(std::span<const ProgramArgument> arguments, LaunchPool::Slot& slot) const {
  if (arguments.size() != forms.size()) {
    refuse(ErrorKind::Type, "takes {} arguments, but {} were given", forms.size(),
           arguments.size());
  }
  std::size_t arrays = 0;
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const std::int64_t form = form_of(arguments[i], i); form != forms[i]) {
      refuse(ErrorKind::Type, "argument {} is {}, but the program was prepared for {}", i,
             form_text(form), form_text(forms[i]));
    }
    for (std::size_t k = 0; k < arguments[i].count; ++k) {
      const Argument item = item_of(arguments[i], k);
      const Operand operand = read(item, i);
      if (operand.is_array()) {
        if (current_stream != nullptr) ArgumentReader::check_lasts(item);
        program.bind_array(slot, arrays++, operand);
        slot.held.push_back(ArgumentReader::owner_of(item));
      } else {
        program.recording().uniforms.check_kind(
            numbers, operand.to_scalar());  // A Number<T> is read as a T.
        slot.numbers[numbers++] = operand.to_scalar();
      }
    }
  }
  for (const auto& step : derived) slot.numbers[numbers++] = step(slot.numbers);
}

detail::StandIns stand_in_for(const ProgramArgument& argument, std::size_t position,
                              program::Preparation& recorder, Derivations& numbers) {
  detail::StandIns made;
  for (std::size_t k = 0; k < argument.count; ++k) {
    const Argument item = item_of(argument, k);
    const Operand operand = read(item, position);
    std::string name = fmt::format("argument {}", position);
    if (argument.item != nullptr) name += fmt::format("[{}]", k);
    if (operand.is_array()) {
      const Operand array = recorder.add_argument(std::move(name), operand);
      made.arrays.push_back(ArgumentReader::view_of(array, recorder.id()));
    } else {
      numbers.samples.push_back(operand.to_scalar());
      made.number = {recorder.id(),
                     recorder.add_number(std::move(name), numbers.samples.back()).stand_in};
    }
  }
  return made;
}

}  // namespace

detail::StandIn detail::add_derivation(std::initializer_list<StandIn> sources,
                                       Derivation derivation) {
  program::Preparation* recorder = program::Preparation::current();
  const auto escaped = [&](StandIn source) {
    return source.recorder != 0 && source.recorder != recorder->id();
  };
  if (recorder == nullptr || std::any_of(sources.begin(), sources.end(), escaped)) {
    refuse(ErrorKind::Type, "a Number is used outside the prepare and the thread that made it");
  }
  const Scalar sample = derivation(derivations->samples);
  derivations->samples.push_back(sample);
  derivations->steps.push_back(std::move(derivation));
  return {recorder->id(), recorder->add_number("a derived number", sample).stand_in};
}

struct detail::ContextState {
  std::shared_ptr<program::Context> shared;
};

Context::Context(std::string_view device, const Capacity& capacity,
                 std::chrono::nanoseconds deadline)
    : context_(std::make_shared<detail::ContextState>(
          detail::ContextState{runtime::make_retiring<program::Context>(
              backends::open_device(device), capacity, deadline)})) {}

Phase Context::phase() const {
  return context_->shared->owner.phase();
}

void Context::close() const {
  const runtime::CollectAtExit collecting;
  context_->shared->close();
}

struct Program::Handle {
  std::shared_ptr<program::Context> context;
  /// Null once closed. Guarded by Lock::Launches.
  std::shared_ptr<Prepared> prepared;
};

Program::Program(const std::optional<Context>& context, std::span<const ProgramArgument> arguments,
                 const std::function<void(std::span<const detail::StandIns>)>& function)
    : handle_(std::make_shared<Handle>()) {
  runtime::collect();
  program::Preparation recorder("program");
  Derivations numbers;
  std::vector<std::int64_t> forms;
  std::vector<detail::StandIns> stand_ins;
  recorder.begin();
  for (const ProgramArgument& argument : arguments) {
    stand_ins.push_back(stand_in_for(argument, forms.size(), recorder, numbers));
    forms.push_back(form_of(argument, forms.size()));
  }
  derivations = &numbers;  // Read only while `recorder` is this thread's.
  function(stand_ins);
  recorder.end();
  handle_->prepared = runtime::make_retiring<Prepared>(
      std::move(recorder).take(), context ? context->context_->shared : nullptr, std::move(forms),
      std::move(numbers.steps));
  handle_->context = handle_->prepared->program.context();
}

void Program::launch(std::span<const ProgramArgument> arguments) const {
  call::check_may_queue("the launch of a program");
  const runtime::CollectAtExit collecting;
  std::unique_lock lock(mutex(Lock::Launches));
  const std::shared_ptr<Prepared> prepared = handle_->prepared;
  lock.unlock();
  if (!prepared) runtime::check(Status::ProgramClosed, "program");
  const std::string& name = prepared->program.recording().name;
  std::optional<Status> ran;
  stream::Stream* synchronous = nullptr;
  call::naming_errors(name, [&] {
    const auto slot = prepared->launches.take(prepared);
    prepared->bind(arguments, *slot);
    backends::Caller caller;
    if (current_stream == nullptr) ran = prepared->program.run_directly(*slot, caller);
    if (!ran)
      synchronous =
          prepared->program.submit(*slot, *prepared->launches.holder_for(*slot), current_stream);
  });
  if (ran) runtime::check(*ran, name);
  if (synchronous != nullptr) synchronous->synchronize();
}

Context Program::context() const {
  return Context(std::make_shared<detail::ContextState>(detail::ContextState{handle_->context}));
}

void Program::close() const {
  const runtime::CollectAtExit collecting;
  std::shared_ptr<Prepared> last;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex(Lock::Launches));
  last = std::move(handle_->prepared);
}

}  // namespace lanewise
