#pragma once

#include "binder/signals.hpp"

namespace lanewise::binder::protocol {

/// One run's scheduler. It is freestanding and allocates nothing, so every control processor can
/// run this source.
template <class Platform>
class Scheduler {
 public:
  explicit Scheduler(const Header& header) : header_(header), slot_(*header.shared.slot) {}

  /// For the handshake kind: all of a run, beside its workers.
  void run() {
    const auto arrived = [&] { return load(slot_.cleared.arrived) >= header_.arrivals; };
    if (!admit() || !await<Platform>(header_.shared, slot_.scheduler_bell, arrived)) return;
    restore();
    for (std::uint32_t task = 0; task < image_->task_count; ++task) {
      if (image_->counters[task].predecessors == 0) make_ready(task);
    }
    store(slot_.cursors.published, ready_);
    if (image_->task_count != 0) give(Order::Work);
    for (std::uint32_t seen = 0; seen < image_->task_count;) {
      const auto one_ended = [&] { return load(image_->ended[seen]) != 0; };
      const auto progress = [&] { return progress_of(slot_); };
      if (!await<Platform>(header_.shared, slot_.scheduler_bell, one_ended, progress)) return;
      while (seen < image_->task_count && one_ended()) follow(load(image_->ended[seen++]) - 1);
      publish();
    }
    give(Order::Leave);
  }

  /// For the ordered kind: all that comes before the workers.
  void upload() {
    if (admit()) restore();
  }

 private:
  /// A graph may be replayed after its callable was retired, and its image is gone then.
  bool admit() {
    Status status = Status::Ok;
    if (header_.abi_version != kAbiVersion) status = Status::WrongAbi;
    if (load(slot_.generation) != header_.generation) status = Status::StaleProgram;
    if (status != Status::Ok) fail<Platform>(slot_, status);
    if (status == Status::Ok) image_ = slot_.image;
    return status == Status::Ok;
  }

  /// A replay does not run the host again, so nothing may be left of the last run.
  void restore() {
    __builtin_memcpy(image_->arguments, header_.arguments, image_->argument_bytes);
    for (std::uint32_t task = 0; task < image_->task_count; ++task) {
      image_->counters[task] = image_->pristine[task];
      image_->ended[task] = 0;
    }
    slot_.cursors = {};
  }

  void make_ready(std::uint32_t task) {
    for (std::uint32_t part = 0; part < image_->tasks[task].parts; ++part) {
      image_->ready[ready_++] = {task, part};
    }
  }

  void follow(std::uint32_t ended) {
    const Task& task = image_->tasks[ended];
    for (std::uint32_t i = 0; i < task.successor_count; ++i) {
      const std::uint32_t successor = image_->successors[task.first_successor + i];
      if (--image_->counters[successor].predecessors == 0) make_ready(successor);
    }
  }

  void publish() {
    if (load(slot_.cursors.published) == ready_) return;
    store(slot_.cursors.published, ready_);
    Platform::ring(slot_.workers_bell);
  }

  void give(Order order) {
    store(slot_.cleared.order, order);
    Platform::ring(slot_.workers_bell);
  }

  const Header& header_;
  Slot& slot_;
  const Image* image_ = nullptr;
  /// How much of the image's list is written.
  std::uint32_t ready_ = 0;
};

}  // namespace lanewise::binder::protocol
