#include "runtime/cpu/executor.hpp"

#include <unistd.h>

#include <cstring>

#include "base/fork.hpp"
#include "runtime/cpu/thread.hpp"
#include "runtime/cpu/waiting.hpp"

namespace lanewise::runtime::cpu {
namespace {

/// A scheduler's, its workers', and the spare.
constexpr int kLeastThreads = 3;
/// More threads than that end after this long without work.
constexpr std::chrono::seconds kSurplusLife{2};
/// A longer transfer is not done under the lock.
constexpr std::size_t kQuickBytes = 1024;

/// The queue whose command this thread is running.
constinit thread_local const Queue* running = nullptr;

void perform(const Command::Action& action) {
  if (const auto* call = std::get_if<Command::Call>(&action)) return call->function(call->argument);
  const auto& transfer = std::get<Command::Transfer>(action);
  auto* to = static_cast<std::uint32_t*>(transfer.to);
  const bool in_words = (reinterpret_cast<std::uintptr_t>(to) | transfer.bytes) % sizeof *to == 0;
  if (transfer.from != nullptr) {
    std::memcpy(to, transfer.from, transfer.bytes);
  } else if (in_words && transfer.bytes <= kQuickBytes) {
    // A running function may be watching the word, as workers do for their cancel.
    for (std::uint32_t& word : std::span(to, transfer.bytes / sizeof *to)) {
      std::atomic_ref(word).store(transfer.value * 0x01010101U, std::memory_order_release);
    }
  } else {
    std::memset(to, transfer.value, transfer.bytes);
  }
}

std::uint64_t halfway(const Queue& queue) {
  return (queue.completed() + queue.pushed() + 1) / 2;
}

void park(Queue& queue, Queue& behind, std::uint64_t position) {
  queue.awaited = position;
  queue.link = std::exchange(behind.waiters, &queue);
}

void relock(StreamsLock& lock) {
  // It is never held for long, and sleeping on it would cost a hundred times more.
  for (int tries = 0; tries < 64; ++tries) {
    if (lock.try_lock()) return;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  lock.lock();
}

template <class Done>
Status sleep_until(std::condition_variable& signal, StreamsLock& lock, Timeout timeout, Done done) {
  // A longer time could overflow the clock.
  if (timeout < kForever / 2)
    return signal.wait_for(lock, timeout, done) ? Status::Ok : Status::NotReady;
  signal.wait(lock, done);
  return Status::Ok;
}

}  // namespace

StreamsLock lock_streams() {
  StreamsLock lock(mutex(Lock::Streams), std::defer_lock);
  relock(lock);
  return lock;
}

void Executor::List::push(Queue& queue) {
  queue.link = nullptr;
  (first != nullptr ? last->link : first) = &queue;
  last = &queue;
}

Queue* Executor::List::pop() {
  return first != nullptr ? std::exchange(first, first->link) : nullptr;
}

Executor& Executor::current() {
  static constinit PerProcess<Executor> executors;
  return executors.get([] { return Executor(); });
}

Status Executor::start(StreamsLock& lock) {
  while (threads_ < kLeastThreads) {
    if (!add_thread(lock)) return Status::OutOfMemory;
  }
  return Status::Ok;
}

Status Executor::enqueue(StreamsLock& lock, const std::shared_ptr<Queue>& stream,
                         Command::Action& action, const Packet& packet) {
  if (stream->lost_in_fork()) return Status::LostInFork;
  if (!stream->can_hold(packet)) return Status::BadPacket;
  if (const Status status = start(lock); status != Status::Ok) return status;
  std::byte* place = nullptr;
  while ((place = stream->find_room(packet)) == nullptr) {
    if (overflowing != nullptr) {
      overflowing->room_at = halfway(*overflowing);
      place = static_cast<std::byte*>(operator new(Command::footprint(packet)));
      break;
    }
    if (const Status status = await(lock, {stream, halfway(*stream)}, kForever);
        status != Status::Ok)
      return status;
    if (!lock) relock(lock);
  }
  const bool was_idle = stream->front() == nullptr;
  stream->push(Command::build(place, std::move(action), packet));
  if (!was_idle) return Status::Ok;
  stream->self = stream;
  ++busy_streams_;
  due_.push(*stream);
  const int ready_before = ready_count_;
  advance_due();
  if (ready_count_ > ready_before) wake_for_ready();
  return Status::Ok;
}

Status Executor::await(StreamsLock& lock, const Point& point, Timeout timeout) {
  if (point.reached()) return Status::Ok;
  Queue& queue = *point.queue;
  if (queue.lost_in_fork()) return Status::LostInFork;
  if (timeout <= Timeout::zero()) return Status::NotReady;
  if (running != nullptr && (running == &queue || running->replayer == &queue)) {
    return Status::WouldDeadlock;
  }
  lock.unlock();
  if (linger_until([&] { return point.reached(); })) return Status::Ok;
  relock(lock);
  return sleep_until(progress_, lock, timeout, [&] {
    if (point.reached()) return true;
    if (queue.watched == 0 || point.position < queue.watched) queue.watched = point.position;
    return false;
  });
}

Status Executor::await_all(StreamsLock& lock, Timeout timeout) {
  if (running != nullptr) return Status::WouldDeadlock;
  return sleep_until(progress_, lock, timeout, [&] { return busy_streams_ == 0; });
}

bool Executor::add_thread(StreamsLock& lock) {
  ++threads_;
  ++idle_;
  lock.unlock();
  const auto entry = [](void* self) -> void* {
    Affinity::of(getpid()).confine(pthread_self());
    static_cast<Executor*>(self)->serve();
    return nullptr;
  };
  const bool started = start_thread("lanewise-stream", entry, this).has_value();
  relock(lock);
  if (!started) {
    --threads_;
    --idle_;
  }
  return started;
}

void Executor::serve() {
  StreamsLock lock = lock_streams();
  while (Queue* queue = take_ready(lock)) {
    // Without a spare, the other queues only wait longer, and a handshake meets its deadline.
    if (--idle_ == 0) add_thread(lock);
    wake_for_ready();
    const Command& command = *queue->front();
    lock.unlock();
    running = queue;
    perform(command.action);
    running = nullptr;
    relock(lock);
    ++idle_;
    // Ahead of its waiters, since one of them may rewind or destroy a lane that has ended.
    due_.push(*queue);
    complete(*queue);
    advance_due();
  }
  --threads_;
  --idle_;
}

Queue* Executor::take_ready(StreamsLock& lock) {
  if (ready_count_ == 0 && lingering_ < 2) {
    ++lingering_;
    lock.unlock();
    if (!linger_until([&] { return ready_count_ != 0 && lock.try_lock(); })) relock(lock);
    --lingering_;
  }
  while (ready_count_ == 0) {
    const Timeout patience = threads_ > kLeastThreads ? kSurplusLife : kForever;
    const Status woken = sleep_until(work_, lock, patience, [&] { return ready_count_ != 0; });
    if (woken != Status::Ok && idle_ > kLeastThreads) return nullptr;
  }
  --ready_count_;
  return ready_.pop();
}

void Executor::wake_for_ready() {
  if (ready_count_ > lingering_) work_.notify_one();
}

void Executor::advance_due() {
  while (Queue* queue = due_.pop()) {
    while (queue->front() != nullptr && step(*queue)) complete(*queue);
    if (queue->front() != nullptr || queue->self == nullptr) continue;
    if (--busy_streams_ == 0) progress_.notify_all();
    std::exchange(queue->self, nullptr);
  }
}

bool Executor::step(Queue& queue) {
  Command::Action& action = queue.front()->action;
  if (std::holds_alternative<Use<>>(action)) return true;
  if (auto* replay = std::get_if<Command::Replay>(&action)) return step_replay(queue, *replay);
  if (const auto* point = std::get_if<Point>(&action)) {
    if (point->reached()) return true;
    park(queue, *point->queue, point->position);
    return false;
  }
  const auto* transfer = std::get_if<Command::Transfer>(&action);
  if (transfer != nullptr && transfer->bytes <= kQuickBytes) {
    perform(action);
    return true;
  }
  ready_.push(queue);
  ++ready_count_;
  return false;
}

bool Executor::step_replay(Queue& stream, Command::Replay& replay) {
  auto& lanes = replay.graph->lanes;
  Queue& first = lanes.front();
  if (replay.started) {
    first.replayer = nullptr;
    return true;
  }
  if (first.pushed() == 0) return true;
  if (first.replayer != nullptr) {
    park(stream, *first.replayer, first.replayer->completed() + 1);
    return false;
  }
  replay.started = true;
  for (Queue& lane : lanes) {
    lane.replayer = &stream;
    lane.rewind();
    due_.push(lane);
  }
  park(stream, first, first.pushed());
  return false;
}

void Executor::complete(Queue& queue) {
  queue.pop();
  for (Queue** link = &queue.waiters; *link != nullptr;) {
    Queue& waiter = **link;
    if (waiter.awaited > queue.completed()) {
      link = &waiter.link;
    } else {
      *link = waiter.link;
      due_.push(waiter);
    }
  }
  if (queue.watched != 0 && queue.watched <= queue.completed()) {
    queue.watched = 0;
    progress_.notify_all();
  }
}

}  // namespace lanewise::runtime::cpu
