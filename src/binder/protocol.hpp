#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/status.hpp"
#include "runtime/bell.hpp"

/// What the host, the scheduler and the workers share. Freestanding, like the two that use it.
namespace lanewise::binder::protocol {

/// Changes with anything in this file.
inline constexpr std::uint32_t kAbiVersion = 2;

/// A node of a callable's graph. Its parts are independent, so workers can share it.
struct Task {
  std::uint32_t parts;
  /// The tasks that wait for this one: a range of `Image::successors`.
  std::uint32_t first_successor;
  std::uint32_t successor_count;
};

/// What a run uses up.
struct Counters {
  /// Tasks that must end before this one is ready. The scheduler's alone.
  std::uint32_t predecessors;
  /// Parts that have not ended.
  std::uint32_t parts;
};

struct Item {
  std::uint32_t task;
  std::uint32_t part;
};

/// A prepared callable. Each task comes after those that it waits for.
struct Image {
  std::uint32_t task_count;
  std::uint32_t argument_bytes;
  /// How many workers it has use for.
  std::uint32_t workers;
  const Task* tasks;
  const std::uint32_t* successors;
  const Counters* pristine;

  // The scheduler writes these anew in each run, before a worker reads them.
  Counters* counters;
  /// Every part of every task, in the order that they become ready.
  Item* ready;
  /// Each task that has ended, plus 1, in that order.
  std::uint32_t* ended;
  /// The packet's arguments, which a worker may need after the scheduler has left.
  std::byte* arguments;
};

enum class Order : std::uint32_t { Wait, Work, Leave };

/// The least that must be zero when a run starts. Each word is read by one side before the other
/// can be known to have run.
struct Cleared {
  /// Launch state, written by the host.
  std::uint32_t cancel;
  /// Launch state, written by the scheduler.
  Order order;
  /// Handshake: the workers that wait for an order.
  std::uint32_t arrived;
  /// The Status of this run. Once it is not Ok, both sides stop.
  std::uint32_t report;
};

/// Positions in the image's lists, which the scheduler resets before it gives the order to work.
struct Cursors {
  std::uint32_t published;
  std::uint32_t taken;
  std::uint32_t ended;
};

/// One callable's place in its context, in memory that the host and the device share.
struct alignas(64) Slot {
  /// 0 while the slot is free. Never the same for two callables.
  std::uint64_t generation;
  const Image* image;
  /// What the back end carries the tasks out with, in the host's memory.
  const void* body;
  /// The blueprint's, in the device's.
  std::byte* state;
  /// The Status of the first run that failed, until the host takes it.
  std::uint32_t first_error;

  alignas(64) Cleared cleared;
  Cursors cursors;
  runtime::Bell workers_bell;
  runtime::Bell scheduler_bell;
};

struct WorkerArguments {
  Slot* slot;
  /// The longest that a wait lasts without progress.
  std::uint64_t deadline_nanoseconds;
};

/// Starts the scheduler's packet. The callable's own arguments follow.
struct Header {
  std::uint32_t abi_version;
  /// Of the whole packet.
  std::uint32_t bytes;
  /// The generations of the context and of the slot.
  std::uint64_t context;
  std::uint64_t generation;
  WorkerArguments shared;
  /// How many workers take part in the handshake.
  std::uint64_t arrivals;
  /// A placeholder.
  const std::byte* arguments;
};

}  // namespace lanewise::binder::protocol
