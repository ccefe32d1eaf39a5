#include "python/launch/current_stream.hpp"

#include <nanobind/nanobind.h>

#include <thread>

namespace lanewise::python {
namespace {

namespace nb = nanobind;

struct Scope {
  /// Null once it has been left.
  std::shared_ptr<stream::Stream> stream;
  std::thread::id thread;
  std::uint32_t forks = fork_depth();
};
/// The innermost last. A context has them in a capsule, and never changes that.
using Scopes = std::vector<std::shared_ptr<Scope>>;

PyObject* variable = nullptr;  // Made at first use, under the GIL, and never released.

/// Valid until the variable is set again.
std::span<const std::shared_ptr<Scope>> scopes() {
  PyObject* capsule = nullptr;
  if (variable != nullptr && PyContextVar_Get(variable, nullptr, &capsule) < 0)
    throw nb::python_error();
  if (capsule == nullptr) return {};
  return *static_cast<const Scopes*>(nb::steal<nb::capsule>(capsule).data());
}

bool is_open(const Scope& scope) {
  return scope.stream != nullptr && scope.thread == std::this_thread::get_id() &&
         scope.forks == fork_depth();
}

/// Of those that are open, and have this stream if one is given.
Scope* innermost(const stream::Stream* stream) {
  Scope* found = nullptr;
  for (const auto& scope : scopes()) {
    if (is_open(*scope) && (stream == nullptr || scope->stream.get() == stream))
      found = scope.get();
  }
  return found;
}

}  // namespace

void enter_stream(std::shared_ptr<stream::Stream> stream) {
  if (variable == nullptr) variable = PyContextVar_New("lanewise.stream", nullptr);
  auto entered = std::make_unique<Scopes>();
  for (const auto& scope : scopes()) {
    if (is_open(*scope)) entered->push_back(scope);
  }
  entered->push_back(std::make_shared<Scope>(Scope{std::move(stream), std::this_thread::get_id()}));
  const nb::capsule capsule(entered.release(),
                            [](void* all) noexcept { delete static_cast<Scopes*>(all); });
  if (variable == nullptr || !nb::steal(PyContextVar_Set(variable, capsule.ptr())).is_valid()) {
    throw nb::python_error();
  }
}

void leave_stream(const stream::Stream& stream) {
  // Generators may leave out of order.
  if (Scope* scope = innermost(&stream)) scope->stream.reset();
}

std::shared_ptr<stream::Stream> current_stream() {
  const Scope* scope = innermost(nullptr);
  return scope != nullptr ? scope->stream : nullptr;
}

}  // namespace lanewise::python
