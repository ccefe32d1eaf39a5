#include "lanewise/driver.hpp"

namespace lanewise {

std::string_view describe(Status status) noexcept {
  using enum Status;
  switch (status) {
    case Ok: return "ok";
    case NotReady: return "the work has not finished";
    case InvalidHandle: return "a handle is not valid";
    case WrongEventKind: return "an event was not made for streams to wait on";
    case OutOfMemory: return "the device is out of memory";
    case DriverFailure: return "the driver failed";
    case WouldDeadlock: return "a host function would wait for the stream that runs it";
    case LostInFork: return "the stream had work when the process forked, and cannot finish it";
    case RefusedUnderCapture: return "that is not allowed under capture";
    case EventOutsideCapture: return "a capture cannot wait on an event recorded outside it";
    case EventOfOtherCapture: return "the event was recorded in another capture";
    case CaptureUnjoined: return "a stream joined the capture and was left unjoined at its end";
    case CaptureUnmatched: return "a capture must end on the stream and thread that began it";
    case CaptureInvalidated: return "an earlier error invalidated the capture";
    case NullStream: return "a stream is null";
    case EqualStreams: return "two of the caller, control and compute streams are equal";
    case NullEvent: return "an event is null";
    case EqualEvents: return "two of the events are equal";
    case NullFunction: return "the driver, the scheduler or the workers are null";
    case BadPacket: return "the packet does not have the prepared size";
    case BadPlaceholder: return "a placeholder is not as prepared, or lies out of bounds";
    case BadRegion: return "the clear or the cancel region is out of bounds";
    case PreviousCallerBusy:
      return "the previous caller stream is still busy with this context; synchronise it first";
    case NotFrozen: return "the context's capacity is not frozen yet";
    case Poisoned: return "the context is poisoned by a failed submit; close it and make another";
    case ContextClosed: return "the context is closed";
    case WrongDevice: return "the program belongs to another device";
    case StaleContext: return "the program is stale: it belongs to another context";
    case StaleProgram: return "the program is stale: its slot has been retired";
    case ProgramClosed: return "the program is closed";
    case CapacityExceeded: return "the context's capacity is exceeded";
    case WrongAbi: return "the packet has another ABI version or size";
    case WrongBindings: return "the packet is bound to another program's memory";
    case StreamsInOtherCapture: return "the context is in use by a capture, which must end first";
    case Cancelled: return "the run was cancelled, because its submit failed";
    case DeadlinePassed: return "the run made no progress within its deadline";
    case TaskFailed: return "a task failed";
    case DivisionByZero: return "ZeroDivisionError: an integer is divided by zero";
    case IndexOutOfRange: return "an index is out of bounds for its table";
    case GatherOutOfRange: return "an index of gather is out of bounds for its table";
    case NegativePower: return "an integer is raised to a negative integer power";
  }
  return "an unknown status";
}

}  // namespace lanewise
