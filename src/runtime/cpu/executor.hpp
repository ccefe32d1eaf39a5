#pragma once

#include <condition_variable>
#include <mutex>

#include "runtime/cpu/queue.hpp"

namespace lanewise::runtime::cpu {

/// Holds Lock::Streams.
using StreamsLock = std::unique_lock<std::mutex>;
StreamsLock lock_streams();

/// The stream that `queue_without_waiting` was given, while this thread is in that function.
inline constinit thread_local Queue* overflowing = nullptr;

/// Runs the commands of every queue. A stream has no thread of its own, so it costs little and one
/// that waits for an event holds nothing up. Bookkeeping is done by whoever makes it due. A call
/// gets a thread to itself, and there is always a spare, so calls may wait for each other.
class Executor {
 public:
  /// Another one serves the child of a fork.
  static Executor& current();

  /// Starts the threads that a submit needs, so that it starts none.
  Status start(StreamsLock& lock);
  /// Waits for room if the stream is full, unless this thread is `overflowing`. If it fails,
  /// `action` is as it was.
  Status enqueue(StreamsLock& lock, const std::shared_ptr<Queue>& stream, Command::Action& action,
                 const Packet& packet);
  /// May leave `lock` unlocked.
  Status await(StreamsLock& lock, const Point& point, Timeout timeout);
  Status await_all(StreamsLock& lock, Timeout timeout);

 private:
  /// Queues in the order that they came.
  struct List {
    Queue* first = nullptr;
    Queue* last = nullptr;

    void push(Queue& queue);
    Queue* pop();
  };

  bool add_thread(StreamsLock& lock);
  void serve();
  /// Null if the thread is one too many, and should end.
  Queue* take_ready(StreamsLock& lock);
  void wake_for_ready();

  void advance_due();
  /// Does the queue's first command if that is quick. Else leaves the queue with who will go on.
  bool step(Queue& queue);
  bool step_replay(Queue& stream, Command::Replay& replay);
  void complete(Queue& queue);

  /// Their first command has not been looked at.
  List due_;
  /// Their first command needs a thread.
  List ready_;
  std::atomic<int> ready_count_ = 0;
  int busy_streams_ = 0;

  int threads_ = 0;
  /// Of those, the ones that run no command, and of those, the ones that are awake.
  int idle_ = 0;
  int lingering_ = 0;
  std::condition_variable work_;
  std::condition_variable progress_;
};

}  // namespace lanewise::runtime::cpu
