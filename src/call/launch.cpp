#include "call/launch.hpp"

#include "runtime/handles.hpp"
#include "stream/report.hpp"

namespace lanewise::call {

bool can_wait_for(runtime::Device& device, StreamHandle stream) {
  return !runtime::this_thread_captures() && capture_of(device, stream) == runtime::kNoCapture;
}

void launch_on_device(const BoundCall& bound, Frontend& frontend) {
  const CachedPlan& cached = bound.cached();
  runtime::Device& device = cached.on_device->device();
  const std::optional<StreamHandle> theirs = frontend.stream_on(cached.place);
  StreamHandle stream = device.or_default(theirs.value_or(nullptr));
  backends::DevicePlan::Arguments arguments{bound.data().data(), bound.uniforms().data(), nullptr};
  frontend.blocking([&] {
    const bool waits = (!theirs || (cached.can_fail && frontend.waits_for_faults())) &&
                       can_wait_for(device, stream);
    if (!waits && !theirs) runtime::check(Status::RefusedUnderCapture, "a synchronous call");
    if (!waits) return cached.on_device->launch(stream, arguments);
    stream::Report report(device);
    arguments.report = report.word();
    cached.on_device->launch(stream, arguments);
    runtime::check(device.synchronize_stream(stream, runtime::kForever), "waiting for its kernel");
    runtime::check(report.take(), "while it ran");
  });
}

}  // namespace lanewise::call
