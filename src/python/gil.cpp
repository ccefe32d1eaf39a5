#include "python/gil.hpp"

#include <unistd.h>

#include <exception>
#include <memory>
#include <tuple>

namespace lanewise::python {
namespace {

/// While the interpreter exits, it ends any other thread that asks for the GIL. Unwinding would
/// release Python objects without the GIL, so the thread waits for the process to end instead.
template <class Take>
void take_or_park(Take take) {
  const auto park = [](Take* /*take*/) {
    for (;;) pause();
  };
  std::unique_ptr<Take, decltype(park)> if_unwound(&take);
  take();
  std::ignore = if_unwound.release();
}

}  // namespace

void without_gil(FunctionRef<void()> work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  take_or_park([&] { PyEval_RestoreThread(state); });
  if (failure) std::rethrow_exception(failure);
}

Gil::Gil() {
  take_or_park([&] { state_ = PyGILState_Ensure(); });
}

}  // namespace lanewise::python
