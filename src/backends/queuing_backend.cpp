#include "backends/queuing_backend.hpp"

#include "backends/places.hpp"
#include "backends/registry.hpp"
#include "backends/report_word.hpp"

namespace lanewise::backends {

void QueuingBackend::check_usable(Place place) const {
  open_device(place);
}

std::shared_ptr<char> QueuingBackend::allocate(Place place, std::size_t bytes) const {
  const auto memory = runtime::make_retiring<runtime::Memory>(
      runtime::allocate(open_device(place).device, bytes, runtime::MemoryKind::Scratch));
  return {memory, static_cast<char*>(memory->get())};
}

Faults QueuingBackend::run_blocking(const Workload& workload, Caller& caller,
                                    FunctionRef<Faults(const Venue&)> launch) const {
  const std::optional<StreamHandle> theirs = caller.stream_on(workload.place);
  const bool should_wait = !theirs || (workload.can_fail && caller.waits_for_faults());
  const auto launch_and_wait = [&] {
    runtime::Device& device = open(workload.place);
    StreamHandle stream = device.or_default(theirs.value_or(nullptr));
    if (!can_wait_for(device, stream)) {
      if (!theirs) runtime::check(Status::RefusedUnderCapture, "a synchronous call");
      launch({.stream = stream});
      return;
    }
    ReportWord report(device);
    launch({.stream = stream, .report = report.address()});
    runtime::check(device.synchronize_stream(stream, runtime::kForever), "waiting for its kernel");
    runtime::check(report.take(), "while it ran");
  };
  caller.blocking([&] { should_wait ? launch_and_wait() : void(launch({.stream = *theirs})); });
  return 0;
}

Faults QueuingBackend::launch_all(std::span<const Launch> launches, const Venue& venue,
                                  int /*threads*/, FunctionRef<bool()> /*are_independent*/) const {
  for (const Launch& launch : launches) launch.executable->launch(launch.arguments, venue);
  return 0;
}

}  // namespace lanewise::backends
