#include "python/launch/waiting.hpp"

#include <nanobind/nanobind.h>

#include <algorithm>
#include <optional>

#include "python/gil.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;
using stream::Timeout;

/// A wait that is longer lets Python handle signals this often.
constexpr Timeout kSignalInterval = std::chrono::milliseconds(50);

}  // namespace

bool wait_in_slices(Timeout timeout, FunctionRef<bool(Timeout)> wait) {
  for (bool finished = false;; timeout -= kSignalInterval) {
    without_gil([&] { finished = wait(std::min(timeout, kSignalInterval)); });
    if (finished || timeout <= kSignalInterval) return finished;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

void queue_on(const stream::Stream* stream, FunctionRef<void()> work) {
  if (stream == nullptr) return without_gil(work);
  const auto has_room = [&](Timeout slice) {
    return stream->backend().await_room(stream->handle(), slice);
  };
  if (!has_room(Timeout::zero())) wait_in_slices(runtime::kForever, has_room);
  without_gil([&] { stream->backend().queue_without_waiting(stream->handle(), work); });
}

Timeout to_timeout(double seconds) {
  const std::chrono::duration<double> given(seconds);
  return given < runtime::kForever / 2 ? std::chrono::ceil<Timeout>(given) : runtime::kForever;
}

bool synchronize(stream::Stream& stream, Timeout timeout) {
  const runtime::CollectAtExit collecting;
  // After the first slice, an event marks the end, which other threads may be moving.
  std::optional<stream::Event> end;
  return wait_in_slices(timeout, [&](Timeout slice) {
    if (end) return end->synchronize(slice);
    if (stream.synchronize(slice)) return true;
    if (slice < timeout) stream.record(end.emplace(stream.place(), stream.device()));
    return false;
  });
}

}  // namespace lanewise::python
