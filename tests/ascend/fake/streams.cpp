// Streams and events.

#include "acl.hpp"

namespace fake_acl {
namespace {

int create_event(const char* name, Event** event, bool is_ex, bool allows_waits) {
  return call_in_context(name, [&](Guard&, Context& context) {
    acl().events.insert(*event = new Event{&context, is_ex, allows_waits});
    return kOk;
  });
}

Code check_query(Event* event) {
  if (!acl().events.contains(event)) return kBadHandle;
  const bool is_bound = acl().refuses_every_query && (this_thread_captures() || mode_forbids());
  return event->at.capture != nullptr || is_bound ? kEventCaptured : kOk;
}

}  // namespace

extern "C" {

int aclrtCreateStream(Stream** stream) {
  return call_in_context(__func__, [&](Guard&, Context& context) {
    acl().streams.insert(*stream = new Stream{&context});
    return kOk;
  });
}

int aclrtDestroyStream(Stream* handle) {
  return call_on(__func__, handle, [&](Guard& guard, Stream& stream) {
    if (stream.at.capture != nullptr) return kStreamCaptured;
    if (&stream == &stream.context->default_stream) return kBadParameter;
    await(guard, stream.at.point);
    acl().streams.erase(&stream);
    delete &stream;
    return kOk;
  });
}

int aclrtStreamQuery(Stream* handle, int* status) {
  return call_on(__func__, handle, [&](Guard&, const Stream& stream) {
    if (stream.at.capture != nullptr) return kStreamCaptured;
    *status = is_reached(stream.at.point) ? 0 : 1;
    return kOk;
  });
}

int aclrtSynchronizeStream(Stream* handle) {
  return call_on(__func__, handle, [&](Guard& guard, const Stream& stream) {
    if (stream.at.capture != nullptr) return kStreamCaptured;
    const Context& context = *stream.context;
    await(guard, stream.at.point);
    return context.error;
  });
}

int aclrtSynchronizeDevice() {
  return call_in_context(__func__, [&](Guard& guard, const Context& context) {
    std::vector<Point> ends;
    for (const Stream* stream : acl().streams) {
      if (stream->context != &context) continue;
      if (stream->at.capture != nullptr) return kStreamCaptured;
      ends.push_back(stream->at.point);
    }
    await(guard, add_node({}, ends));
    return context.error;
  });
}

int aclrtLaunchHostFunc(Stream* handle, void (*function)(void*), void* argument) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    return enqueue(stream, [function, argument] {
      // ACL has one thread for those of all streams.
      static std::mutex only_thread;
      const Guard turn(only_thread);
      function(argument);
    });
  });
}

int aclrtCreateEvent(Event** event) {
  return create_event(__func__, event, false, true);
}

int aclrtCreateEventExWithFlag(Event** event, std::uint32_t flags) {
  constexpr std::uint32_t kSync = 1;
  return create_event(__func__, event, true, (flags & kSync) != 0);
}

int aclrtDestroyEvent(Event* event) {
  return call(__func__, [&](Guard&) {
    if (acl().events.erase(event) == 0) return kBadHandle;
    delete event;
    return kOk;
  });
}

int aclrtRecordEvent(Event* event, Stream* handle) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (!acl().events.contains(event)) return kBadHandle;
    if (event->context != stream.context) return kOtherContext;
    if (stream.at.capture == nullptr) {
      event->at = stream.at;
    } else {
      if (!event->is_ex) return kUnsupported;
      if (!event->allows_waits) return kOk;
      enqueue(stream, {});
      event->at = {event->at.point, stream.at.capture, stream.at.step};
    }
    event->recorded = true;
    return kOk;
  });
}

int aclrtStreamWaitEvent(Stream* handle, Event* event) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (!acl().events.contains(event)) return kBadHandle;
    if (!event->allows_waits) return kUnsupported;
    if (!event->recorded) return kOk;
    Model* theirs = event->at.capture;
    if (stream.at.capture != nullptr && stream.at.capture != theirs)
      return theirs == nullptr ? kCaptureDependency : kCaptureConflict;
    if (stream.at.capture != theirs) {
      if (&stream == &stream.context->default_stream) return kImplicitCapture;
      stream.at = {stream.at.point, theirs, 0};
      theirs->members.insert(&stream);
    }
    return enqueue(stream, {}, &event->at);
  });
}

int aclrtQueryEventStatus(Event* event, int* status) {
  return call(__func__, [&](Guard&) {
    const Code code = check_query(event);
    if (code == kOk) *status = is_reached(event->at.point) ? 1 : 0;
    return code;
  });
}

int aclrtSynchronizeEvent(Event* event) {
  return call(__func__, [&](Guard& guard) {
    if (const Code code = check_query(event); code != kOk) return code;
    const Context& context = *event->context;
    await(guard, event->at.point);
    return context.error;
  });
}
}

}  // namespace fake_acl
