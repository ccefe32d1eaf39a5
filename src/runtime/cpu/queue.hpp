#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/device.hpp"

// What the CPU's streams and graphs are made of. Lock::Streams guards all of it.
namespace lanewise::runtime::cpu {

class Queue;
struct Recorded;

/// The moment when a queue has completed this many commands. With no queue, it is long past.
struct Point {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;

  /// Needs no lock.
  bool reached() const;
};

struct Command {
  struct Call {
    HostFunction* function;
    /// For a launch, the copy of its packet, which follows the command.
    void* argument;
  };
  struct Transfer {
    void* to;
    /// Null to fill with `value`.
    const void* from;
    std::size_t bytes;
    std::uint8_t value;
  };
  struct Replay {
    std::shared_ptr<Recorded> graph;
    bool started = false;
  };
  /// A Point is waited for, and a use is ended.
  using Action = std::variant<Call, Transfer, Point, Use<>, Replay>;

  /// The bytes that a command and its packet take.
  static std::size_t footprint(const Packet& packet);
  /// Builds a command in that many bytes at `place`, and patches the packet's placeholders.
  static Command* build(std::byte* place, Action action, const Packet& packet);

  Action action;
  Command* next = nullptr;
};

/// Commands that run in order: a stream's, or those that a graph captured from one stream.
class Queue {
 public:
  /// A graph's lane. Its commands belong to the graph, and stay for the next replay.
  Queue() = default;
  /// A stream's queue, whose commands lie in a ring of this size.
  explicit Queue(std::size_t ring_bytes);

  /// Could the ring hold a command with this packet, were it empty?
  bool can_hold(const Packet& packet) const { return Command::footprint(packet) < ring_bytes_; }
  /// Where a command with this packet fits now, or null.
  std::byte* find_room(const Packet& packet);
  /// Takes a command in its ring, or else in memory from `operator new`, which it then owns.
  void push(Command* command);
  /// Completes the first command.
  void pop();
  /// Makes a lane's commands all due again.
  void rewind();

  Command* front() const { return front_; }
  std::uint64_t pushed() const { return pushed_; }
  std::uint64_t completed() const { return completed_.load(std::memory_order_acquire); }
  /// It has work, but the threads that would do it belong to the parent of this process.
  bool lost_in_fork() const;

  // For the executor.
  /// The next in whichever one list it is on.
  Queue* link = nullptr;
  /// The queues that wait for this one, each until its own `awaited`.
  Queue* waiters = nullptr;
  std::uint64_t awaited = 0;
  /// The earliest position that a host thread sleeps on, or 0.
  std::uint64_t watched = 0;
  /// Once this many commands are completed, it has made up for its last overflow.
  std::uint64_t room_at = 0;
  /// A stream owns itself while it has work.
  std::shared_ptr<Queue> self;
  /// For a lane, the stream that is replaying it.
  Queue* replayer = nullptr;

 private:
  struct FreeRing {
    void operator()(std::byte* ring) const { operator delete(ring); }
  };

  /// At least the ring's size for a command that lies outside it.
  std::size_t offset_of(const Command* command) const;

  std::unique_ptr<std::byte, FreeRing> ring_;
  std::size_t ring_bytes_ = 0;
  /// Where in the ring the newest command ends.
  std::size_t ring_end_ = 0;
  Command* first_ = nullptr;
  Command* front_ = nullptr;
  Command* back_ = nullptr;
  std::uint64_t pushed_ = 0;
  std::atomic<std::uint64_t> completed_ = 0;
  std::uint32_t fork_depth_ = 0;
};

/// A graph. Its first lane ends only when all the others have.
struct Recorded {
  /// The blocks hold commands, which own nothing and so are never destroyed.
  std::deque<std::vector<std::byte>> blocks;
  std::deque<Queue> lanes;
  std::vector<Use<>> uses;
};

/// A point of a lane, which must not keep its own graph alive.
inline Point lane_point(Queue& lane) {
  return {std::shared_ptr<Queue>(std::shared_ptr<Queue>(), &lane), lane.pushed()};
}

}  // namespace lanewise::runtime::cpu
