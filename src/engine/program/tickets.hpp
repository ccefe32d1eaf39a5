#pragma once

#include <vector>

#include "base/fork.hpp"
#include "lanewise/scalar.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::engine {

/// Room for one launch's arguments.
struct Launch {
  /// For each array among the arguments.
  std::vector<char*> addresses;
  std::vector<Scalar> numbers;
  /// For each of the recording's results.
  std::vector<char*> results;
};

/// The launches of one program that are being made, are queued, or are part of a graph. A ticket
/// keeps the program alive, and one `Held` for each array. Tickets are reused, and launches on the
/// same arrays share one, so a launch allocates only if more sets of arrays are in flight than
/// ever.
template <class Held>
class Tickets {
 public:
  class Ticket final : public runtime::Resource, public Launch {
   public:
    std::vector<Held> held;

   private:
    friend class Tickets;

    void retire() noexcept override {
      const std::shared_ptr<const void> program = std::move(program_);  // It owns `home_`.
      home_->forget(*this);
      held.clear();
      revive();
      home_->put_back(*this);
    }

    Tickets* home_ = nullptr;
    std::shared_ptr<const void> program_;
  };

  /// A launch's use of a ticket. The launch's caller still holds the program and the arrays, so to
  /// retire the ticket frees nothing, and need not wait for the end of a capture.
  struct GiveBack {
    void operator()(Ticket* ticket) const noexcept { ticket->release_here(); }
  };
  using Taken = std::unique_ptr<Ticket, GiveBack>;

  Tickets(std::size_t arrays, std::size_t numbers) : arrays_(arrays), numbers_(numbers) {
    for (int i = 0; i < kFirstTickets; ++i) add();
  }

  /// `program` must own this.
  Taken take(std::shared_ptr<const void> program)  // NOLINT(*-value-param): it is moved.
  {
    const std::lock_guard lock(mutex(Lock::Launches));
    if (free_.empty()) add();
    Ticket* ticket = free_.back();
    free_.pop_back();
    ticket->program_ = std::move(program);
    return Taken(ticket);
  }

  /// For a ticket that is filled in: it, or one in flight that holds the same.
  Taken holder_for(Ticket& ticket) {
    const std::lock_guard lock(mutex(Lock::Launches));
    if (newest_ == nullptr || newest_->held != ticket.held || !newest_->share()) {
      newest_ = &ticket;
      ticket.share();
    }
    return Taken(newest_);
  }

 private:
  static constexpr int kFirstTickets = 4;

  void add() {
    auto ticket = std::make_unique<Ticket>();
    ticket->addresses.resize(arrays_);
    ticket->numbers.resize(numbers_);
    ticket->held.reserve(arrays_);
    ticket->home_ = this;
    all_.push_back(std::move(ticket));
    free_.reserve(all_.capacity());
    free_.push_back(all_.back().get());
  }

  void forget(const Ticket& ticket) {
    const std::lock_guard lock(mutex(Lock::Launches));
    if (newest_ == &ticket) newest_ = nullptr;
  }

  void put_back(Ticket& ticket) {
    const std::lock_guard lock(mutex(Lock::Launches));
    free_.push_back(&ticket);
  }

  std::size_t arrays_;
  std::size_t numbers_;
  /// These are guarded by Lock::Launches.
  std::vector<std::unique_ptr<Ticket>> all_;
  std::vector<Ticket*> free_;
  Ticket* newest_ = nullptr;
};

}  // namespace lanewise::engine
