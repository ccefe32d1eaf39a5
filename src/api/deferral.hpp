#pragma once

#include "base/fork.hpp"
#include "call/deferred.hpp"
#include "lanewise/argument.hpp"

namespace lanewise::detail {

/// An argument of a fused function, with those that overlap it, or an Array that it has made.
class WatchedMemory final : public call::Storage {
 public:
  /// An Array's memory is not held until a kernel needs it, so one that is dropped before then is
  /// never stored.
  WatchedMemory(const std::shared_ptr<Deferral>& watcher, char* first, std::weak_ptr<void> array)
      : deferral(watcher), start(first), array_(std::move(array)) {}

  bool is_needed() const override { return bytes == 0 || array_.use_count() > (held_ ? 1 : 0); }
  void allocate() override {
    held_ = array_.lock();
    if (held_) address = start;  // Another thread may have just dropped it.
  }

  const std::weak_ptr<Deferral> deferral;
  char* const start;
  /// A pointer into it has been handed out, so no call on it may stay pending.
  bool is_exposed = false;

 private:
  std::weak_ptr<void> array_;
  std::shared_ptr<void> held_;
};

/// The pending calls of one call of a fused function. Another thread may be given its views, and
/// then runs those calls before it uses them.
class Deferral : public std::enable_shared_from_this<Deferral> {
 public:
  static inline constinit thread_local Deferral* current = nullptr;

  void watch(const std::vector<View*>& views);
  /// Whether each array among these is watched here.
  bool watches(std::span<const Argument> arguments) const;
  /// For a call on such arguments. `frontend` makes the Arrays in `made`.
  void add(call::Call call, call::Frontend& frontend, std::span<const Argument> inputs,
           std::span<const Argument> outputs, std::span<std::optional<Array>> made);
  void run();

  /// Comes before anything but a deferred call uses an array's memory. `view` is null for a
  /// container, which may be the memory of any argument.
  static void expose(const View* view) {
    if (current != nullptr || (view != nullptr && view->watched_)) settle(view);
  }

 private:
  static void settle(const View* view);
  void run_locked();

  LongMutex mutex_;
  call::Deferred pending_;
  /// The arguments' own owners, which the function may drop.
  std::vector<std::shared_ptr<void>> owners_;
};

}  // namespace lanewise::detail
