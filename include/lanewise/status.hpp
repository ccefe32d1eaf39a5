#pragma once

#include <cstdint>

namespace lanewise {

/// What a driver call, a submit or a run came to.
enum class Status : std::uint8_t {
  Ok,

  // From a driver.
  NotReady,
  InvalidHandle,
  WrongEventKind,
  OutOfMemory,
  DriverFailure,
  WouldDeadlock,
  LostInFork,
  RefusedUnderCapture,
  EventOutsideCapture,
  EventOfOtherCapture,
  CaptureUnjoined,
  CaptureUnmatched,
  CaptureInvalidated,

  // From the binder's preflight.
  NullStream,
  EqualStreams,
  NullEvent,
  EqualEvents,
  NullFunction,
  BadPacket,
  BadPlaceholder,
  BadRegion,
  PreviousCallerBusy,

  // From an owner.
  NotFrozen,
  Poisoned,
  ContextClosed,
  WrongDevice,
  StaleContext,
  StaleProgram,
  ProgramClosed,
  CapacityExceeded,
  WrongAbi,
  WrongBindings,
  StreamsInOtherCapture,

  // From a run.
  Cancelled,
  DeadlinePassed,
  TaskFailed,
  DivisionByZero,
  NegativePower,
  IndexOutOfRange,
  GatherOutOfRange,
};

}  // namespace lanewise
