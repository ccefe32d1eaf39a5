#pragma once

#include <vector>

#include "base/fork.hpp"
#include "lanewise/scalar.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::program {

/// Room for one launch's arguments.
struct Launch {
  /// For each array among the arguments.
  std::vector<char*> addresses;
  std::vector<Scalar> numbers;
  /// For each of the recording's results.
  std::vector<char*> results;
};

/// The launches of one program that are being made, are queued, or are part of a graph. A slot
/// keeps the program alive, and one `Held` for each array. LaunchPool are reused, and launches on
/// the same arrays share one, so a launch allocates only if more sets of arrays are in flight than
/// ever.
template <class Held>
class LaunchPool {
 public:
  class Slot final : public runtime::Resource, public Launch {
   public:
    std::vector<Held> held;

   private:
    friend class LaunchPool;

    void retire() noexcept override {
      const std::shared_ptr<const void> program = std::move(program_);  // It owns `home_`.
      home_->forget(*this);
      held.clear();
      revive();
      home_->put_back(*this);
    }

    LaunchPool* home_ = nullptr;
    std::shared_ptr<const void> program_;
  };

  /// A launch's use of a slot. The launch's caller still holds the program and the arrays, so to
  /// retire the slot frees nothing, and need not wait for the end of a capture.
  struct GiveBack {
    void operator()(Slot* slot) const noexcept { slot->release_here(); }
  };
  using Taken = std::unique_ptr<Slot, GiveBack>;

  LaunchPool(std::size_t arrays, std::size_t numbers) : arrays_(arrays), numbers_(numbers) {
    for (int i = 0; i < kFirstSlots; ++i) add();
  }

  /// `program` must own this.
  Taken take(std::shared_ptr<const void> program)  // NOLINT(*-value-param): it is moved.
  {
    const std::lock_guard lock(mutex(Lock::Launches));
    if (free_.empty()) add();
    Slot* slot = free_.back();
    free_.pop_back();
    slot->program_ = std::move(program);
    return Taken(slot);
  }

  /// For a slot that is filled in: it, or one in flight that holds the same.
  Taken holder_for(Slot& slot) {
    const std::lock_guard lock(mutex(Lock::Launches));
    if (newest_ == nullptr || newest_->held != slot.held || !newest_->share()) {
      newest_ = &slot;
      slot.share();
    }
    return Taken(newest_);
  }

 private:
  static constexpr int kFirstSlots = 4;

  void add() {
    auto slot = std::make_unique<Slot>();
    slot->addresses.resize(arrays_);
    slot->numbers.resize(numbers_);
    slot->held.reserve(arrays_);
    slot->home_ = this;
    all_.push_back(std::move(slot));
    free_.reserve(all_.capacity());
    free_.push_back(all_.back().get());
  }

  void forget(const Slot& slot) {
    const std::lock_guard lock(mutex(Lock::Launches));
    if (newest_ == &slot) newest_ = nullptr;
  }

  void put_back(Slot& slot) {
    const std::lock_guard lock(mutex(Lock::Launches));
    free_.push_back(&slot);
  }

  std::size_t arrays_;
  std::size_t numbers_;
  /// These are guarded by Lock::Launches.
  std::vector<std::unique_ptr<Slot>> all_;
  std::vector<Slot*> free_;
  Slot* newest_ = nullptr;
};

}  // namespace lanewise::program
