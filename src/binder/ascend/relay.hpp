#pragma once

#include "binder/ascend/board.hpp"
#include "binder/scheduler.hpp"
#include "binder/worker.hpp"

namespace lanewise::binder::protocol {

/// The scheduler's Platform on the AICPU. While the scheduler waits, this stands in for the
/// workers: it takes parts for the idle cores, and ends those that they have done. Freestanding.
/// Hardware has:
///
///     static std::uint64_t now();               nanoseconds
///     static void flush(const void*, size);     writes cached lines back, and drops them
///     static void pause();
template <class Hardware>
class Relay {
 public:
  /// CANN kills the AICPU's process when one op has run for 28 s (60 s on A3), however healthy it
  /// is. So after this long the AICPU hands the rest of the run over to the cores, and leaves.
  static constexpr std::uint64_t kLongestStay = 20'000'000'000;

  /// All of one run. The header's slot begins a Board, and its arrivals are the cores.
  static void run(const Header& header) {
    Board& board = *reinterpret_cast<Board*>(header.shared.slot);
    const auto cores = static_cast<std::uint32_t>(header.arrivals);
    const std::size_t bytes = offsetof(Board, boxes) + cores * sizeof(Mailbox);
    // The clear and the upload went past this processor's cache.
    Hardware::flush(&board, bytes);
    const Image* image = board.slot.generation == header.generation ? board.slot.image : nullptr;
    flush_image(image);
    board.notice.cores = cores;
    board.notice.began = now();
    board.notice.is_overdue = false;

    Scheduler<Relay>(header).run();

    board.notice.is_overdue ? hand_over(header, board) : dismiss(board);
    // No line may be left to overwrite the next clear, or memory that has been freed.
    flush_image(image);
    Hardware::flush(&board, bytes);
  }

  static std::uint64_t now() { return Hardware::now(); }
  static void ring(runtime::Bell& /*bell*/) {}

  static void wait(runtime::Bell& bell, std::uint32_t /*seen*/, std::uint64_t /*most*/) {
    Board& board =
        *reinterpret_cast<Board*>(reinterpret_cast<char*>(&bell) - offsetof(Slot, scheduler_bell));
    if (now() - board.notice.began >= kLongestStay) {
      board.notice.is_overdue = true;
      // Any report stops the scheduler. Nothing passes it on.
      return store(board.slot.cleared.report, static_cast<std::uint32_t>(Status::NotReady));
    }
    std::uint32_t arrived = 0;
    for (std::uint32_t core = 0; core < board.notice.cores; ++core)
      arrived += attend(board, board.boxes[core]) ? 1U : 0U;
    store(board.slot.cleared.arrived, arrived);
    if (board.notice.progress != progress_of(board.slot)) {
      store(board.notice.progress, std::uint64_t{progress_of(board.slot)});
      Hardware::flush(&board.notice, sizeof board.notice);
    }
    Hardware::pause();
  }

 private:
  static void dismiss(Board& board) {
    for (std::uint32_t core = 0; core < board.notice.cores; ++core) {
      board.boxes[core].order.status = board.slot.cleared.report;
      store(board.boxes[core].order.number, kLeave);
    }
  }

  /// Leaves in each task's counter how many of its parts, which are its last, no core was given.
  static void hand_over(const Header& header, Board& board) {
    if (board.slot.cleared.order == Order::Wait) Scheduler<Relay>(header).upload();
    const Image& image = *board.slot.image;
    for (std::uint32_t core = 0; core < board.notice.cores; ++core) {
      const auto& order = board.boxes[core].order;
      if (order.is_open) --image.counters[order.task].parts;
    }
    flush_image(&image);
    board.notice.counters = image.counters;
    board.notice.arguments = image.arguments;
    store(board.notice.progress, kHandedOver);
  }

  static void flush_image(const Image* image) {
    if (image == nullptr) return;
    Hardware::flush(image, sizeof *image);
    const std::byte* end = image->arguments + image->argument_bytes;
    Hardware::flush(image,
                    static_cast<std::size_t>(end - reinterpret_cast<const std::byte*>(image)));
  }

  /// Returns whether the core has arrived.
  static bool attend(Board& board, Mailbox& box) {
    Slot& slot = board.slot;
    Hardware::flush(&box.reply, sizeof box.reply);
    const std::uint64_t answered = load(box.reply.number);
    if (answered == 0) return false;
    if (box.order.is_open && answered == box.order.number + 1) {
      box.order.is_open = false;
      const WorkerArguments shared{&slot, 0};
      const Item item{static_cast<std::uint32_t>(box.order.task),
                      static_cast<std::uint32_t>(box.order.part)};
      const auto status = static_cast<Status>(box.reply.status);
      status == Status::Ok ? Worker<Relay>(shared).finish(item) : fail<Relay>(slot, status);
    }
    const bool has_work =
        slot.cleared.order == Order::Work && slot.cursors.taken < slot.cursors.published;
    if (has_work && !box.order.is_open && !has_failed(slot)) send(board, box);
    return true;
  }

  static void send(Board& board, Mailbox& box) {
    const Image& image = *board.slot.image;
    if (!board.notice.has_sent_arguments) Hardware::flush(image.arguments, image.argument_bytes);
    board.notice.has_sent_arguments = true;
    const Item item = image.ready[board.slot.cursors.taken++];
    box.order.task = item.task;
    box.order.part = item.part;
    box.order.arguments = image.arguments;
    box.order.is_open = true;
    store(box.order.number, box.order.number + 1);
    Hardware::flush(&box.order, sizeof box.order);
  }
};

}  // namespace lanewise::binder::protocol
