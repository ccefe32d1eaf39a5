// Streams and events.

#include "driver.hpp"

struct CUevent_st {
  CUcontext context = nullptr;
  fake::Position at{};
  bool recorded = false;
};

using fake::driver;
using fake::Guard;

namespace {

CUresult check_may_wait(CUstream stream) {
  if (stream->at.capture)
    return invalidate(*stream->at.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return fake::check_unsafe();
}

CUresult wait_in_capture(CUstream stream, const CUevent_st& event) {
  fake::Position& at = stream->at;
  const std::shared_ptr<fake::Capture>& theirs = event.at.capture;
  if (!theirs) return invalidate(*at.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  if (theirs->ended)
    return at.capture ? invalidate(*at.capture, CUDA_ERROR_INVALID_VALUE)
                      : CUDA_ERROR_INVALID_VALUE;
  if (stream == &stream->context->legacy)
    return invalidate(*theirs, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (at.capture && at.capture != theirs)
    return invalidate(*at.capture, invalidate(*theirs, CUDA_ERROR_STREAM_CAPTURE_MERGE));
  at.steps.insert(event.at.steps.begin(), event.at.steps.end());
  at.capture = theirs;
  // The fork is a step, which has to be joined even if nothing follows it.
  return theirs->members.insert(stream).second ? fake::enqueue(stream, {}) : CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return fake::call_in_context(__func__, [&](Guard&, CUcontext context) {
    *phStream = new CUstream_st{context, Flags != CU_STREAM_NON_BLOCKING};
    driver().handles.insert(*phStream);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (stream->at.capture) return check_may_wait(stream);
    if (driver().handles.erase(stream) == 0) return CUDA_ERROR_INVALID_HANDLE;
    delete stream;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamQuery(CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    const CUresult result = check_may_wait(stream);
    return result != CUDA_SUCCESS ? result : query(stream->at.point);
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard& guard, CUstream stream) {
    const CUresult result = check_may_wait(stream);
    const fake::Point end = stream->at.point;
    if (result == CUDA_SUCCESS) fake::run_until(guard, [&] { return !end || end->done; });
    return result;
  });
}

CUresult cuCtxSynchronize() {
  return fake::call_in_context(__func__, [&](Guard& guard, CUcontext) {
    for (const auto& capture : driver().captures)
      return invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    fake::run_until(guard, [] { return driver().unfinished == 0; });
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    return fake::enqueue(stream, {[=] { fn(userData); }, true});
  });
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (!driver().handles.contains(hEvent) || Flags != 0) return CUDA_ERROR_INVALID_HANDLE;
    const bool skipped = driver().calls["cuStreamWaitEvent"] == driver().skipped_wait + 1;
    if (skipped || !hEvent->recorded) return CUDA_SUCCESS;
    if (stream->at.capture || hEvent->at.capture) return wait_in_capture(stream, *hEvent);
    stream->at.point = fake::add_node({}, {stream->at.point, hEvent->at.point});
    return CUDA_SUCCESS;
  });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned /*Flags*/) {
  return fake::call_in_context(__func__, [&](Guard&, CUcontext context) {
    driver().handles.insert(*phEvent = new CUevent_st{context});
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent hEvent) {
  return fake::call(__func__, [&](Guard&) {
    if (driver().handles.erase(hEvent) == 0) return CUDA_ERROR_INVALID_HANDLE;
    delete hEvent;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (!driver().handles.contains(hEvent) || hEvent->context != stream->context)
      return CUDA_ERROR_INVALID_HANDLE;
    if (stream->at.capture && stream->at.capture->invalidated)
      return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    hEvent->at = stream->at;
    hEvent->recorded = true;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventQuery(CUevent hEvent) {
  return fake::call(__func__, [&](Guard&) {
    if (!driver().handles.contains(hEvent)) return CUDA_ERROR_INVALID_HANDLE;
    if (hEvent->at.capture) return invalidate(*hEvent->at.capture, CUDA_ERROR_CAPTURED_EVENT);
    const CUresult result = fake::check_unsafe();
    return result != CUDA_SUCCESS ? result : query(hEvent->at.point);
  });
}
}
