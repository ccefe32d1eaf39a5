#include "stream/failures.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "runtime/handles.hpp"

namespace lanewise::stream {
namespace {

void print_lost(const std::exception_ptr& error) noexcept {
  static constexpr std::string_view kLost = "work failed on a stream that was dropped: {}";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    complain(fmt::format(kLost, known.what()));
  } catch (...) {
    complain(fmt::format(kLost, "it threw something other than a std::exception"));
  }
}

}  // namespace

void Fallible::fail(std::exception_ptr error) noexcept {  // NOLINT(*-value-param): it is kept.
  std::unique_lock lock(mutex(Lock::Launches));
  if (first_) return;
  // It is kept in any case, since another stream may have the same program or graph queued.
  first_ = error;
  const bool is_lost = abandoned_;
  lock.unlock();
  if (is_lost) print_lost(error);
}

void Fallible::abandon() noexcept {
  poll();
  std::unique_lock lock(mutex(Lock::Launches));
  const std::exception_ptr error = abandoned_.exchange(true) ? nullptr : first_;
  lock.unlock();
  if (error) print_lost(error);
}

void Fallible::fail_unless_ok(Status status, std::string_view action) noexcept {
  try {
    runtime::check(status, action);
  } catch (...) {
    fail(std::current_exception());
  }
}

bool Fallible::has_error() {
  poll();
  const std::lock_guard lock(mutex(Lock::Launches));
  return static_cast<bool>(first_);
}

std::exception_ptr Fallible::take_error() {
  poll();
  const std::lock_guard lock(mutex(Lock::Launches));
  return std::exchange(first_, nullptr);
}

Watchlist::Watchlist() {
  entries_.reserve(64);
}

Watchlist::~Watchlist() {
  for (const Entry& entry : entries_) entry.work->abandon();
}

void Watchlist::add(std::shared_ptr<Fallible> work) {
  work->abandoned_ = false;
  const std::lock_guard lock(mutex(Lock::Watchlists));
  const auto known = std::find_if(entries_.rbegin(), entries_.rend(),
                                  [&](const Entry& entry) { return entry.work == work; });
  if (known != entries_.rend()) {
    known->stamp = ++last_;
    return;
  }
  // A stream that is never synchronised must not gather what is long gone.
  if (entries_.size() == entries_.capacity()) {
    std::erase_if(entries_, [](const Entry& entry) {
      return entry.work.use_count() == 1 && !entry.work->has_error();
    });
  }
  entries_.push_back({std::move(work), ++last_});
}

Watchlist::Stamp Watchlist::stamp() const {
  const std::lock_guard lock(mutex(Lock::Watchlists));
  return last_;
}

void Watchlist::check(Stamp finished) {
  const std::lock_guard lock(mutex(Lock::Watchlists));
  for (const Entry& entry : entries_) {
    if (const std::exception_ptr error = entry.work->take_error()) std::rethrow_exception(error);
  }
  std::erase_if(entries_, [&](const Entry& entry) { return entry.stamp <= finished; });
}

}  // namespace lanewise::stream
