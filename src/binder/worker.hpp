#pragma once

#include "binder/signals.hpp"

namespace lanewise::binder::protocol {

/// A worker's side of a run. Freestanding. An `execute` carries out an Item and returns a Status.
template <class Platform>
class Worker {
 public:
  explicit Worker(const WorkerArguments& shared) : shared_(shared), slot_(*shared.slot) {}

  /// The handshake. Returns whether there is work. Until then, the image may be a retired one.
  bool arrive() {
    add(slot_.cleared.arrived, 1);
    Platform::ring(slot_.scheduler_bell);
    const auto cancelled = [&] { return load(slot_.cleared.cancel) != 0; };
    const auto told = [&] { return cancelled() || order() != Order::Wait; };
    if (!await<Platform>(shared_, slot_.workers_bell, told)) return false;
    if (!cancelled()) return order() == Order::Work;
    fail<Platform>(slot_, Status::Cancelled);
    return false;
  }

  /// Takes parts as the scheduler hands them out, until it says to leave. Any number may serve.
  template <class Execute>
  void serve(Execute execute) {
    const Image& image = *slot_.image;
    Cursors& cursors = slot_.cursors;
    std::uint32_t next = 0;
    const auto has_work = [&] { return (next = load(cursors.taken)) < load(cursors.published); };
    const auto called = [&] { return order() == Order::Leave || has_work(); };
    const auto progress = [&] { return progress_of(slot_); };
    while (await<Platform>(shared_, slot_.workers_bell, called, progress)) {
      if (order() == Order::Leave) return;
      if (!change(cursors.taken, next, next + 1)) continue;
      const Item item = image.ready[next];
      if (const Status status = execute(item); status != Status::Ok) {
        return fail<Platform>(slot_, status);
      }
      finish(item);
    }
  }

  /// Tells the scheduler of a part that has ended.
  void finish(Item item) {
    const Image& image = *slot_.image;
    if (add(image.counters[item.task].parts, -1) == 1) end(image, item.task);
  }

  /// For the ordered kind: every part in turn, with no wait.
  template <class Execute>
  void run_alone(Execute execute) {
    if (has_failed(slot_)) return;
    const Image& image = *slot_.image;
    for (std::uint32_t task = 0; task < image.task_count; ++task) {
      for (std::uint32_t part = 0; part < image.tasks[task].parts; ++part) {
        const Status status = execute(Item{task, part});
        if (status != Status::Ok) return fail<Platform>(slot_, status);
      }
    }
  }

 private:
  Order order() const { return load(slot_.cleared.order); }

  void end(const Image& image, std::uint32_t task) {
    const std::uint32_t place = add(slot_.cursors.ended, 1);
    store(image.ended[place], task + 1);
    // The scheduler reads the list in order, so it may be held up at this place by a later entry.
    const bool overtaken = load(slot_.cursors.ended) != place + 1;
    if (overtaken || image.tasks[task].successor_count != 0 || place + 1 == image.task_count) {
      Platform::ring(slot_.scheduler_bell);
    }
  }

  const WorkerArguments& shared_;
  Slot& slot_;
};

}  // namespace lanewise::binder::protocol
