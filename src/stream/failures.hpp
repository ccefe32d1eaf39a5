#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>
#include <vector>

#include "lanewise/status.hpp"

namespace lanewise::stream {

/// Work whose errors come after the call that queued it has returned.
class Fallible {
 public:
  Fallible() = default;
  Fallible(const Fallible&) = delete;
  Fallible& operator=(const Fallible&) = delete;
  virtual ~Fallible() = default;

  /// Keeps the error, unless an earlier one has not been taken.
  void fail(std::exception_ptr error) noexcept;
  /// Null if there is none.
  std::exception_ptr take_error();
  bool has_error();
  /// Where a kernel on a device is to write its error. Null for work on the host.
  virtual std::uint32_t* word() { return nullptr; }

 protected:
  /// Looks for an error on the device, and keeps it.
  virtual void poll() {}
  void fail_unless_ok(Status status, std::string_view action) noexcept;

 private:
  friend class Watchlist;

  /// Its stream is gone, so no `synchronize` may come. Errors are printed, until it is queued
  /// again.
  void abandon() noexcept;

  /// Guarded by Lock::Launches.
  std::exception_ptr first_;
  std::atomic<bool> abandoned_ = false;
};

/// The work that a stream has been given since it was last seen to be finished.
class Watchlist {
 public:
  using Stamp = std::uint64_t;

  Watchlist();
  Watchlist(const Watchlist&) = delete;
  Watchlist& operator=(const Watchlist&) = delete;
  /// Abandons the work that it still has.
  ~Watchlist();

  /// After the work is queued. Allocates only when it holds more than it ever has.
  void add(std::shared_ptr<Fallible> work);
  /// Stands for all that has been added.
  Stamp stamp() const;
  /// Throws the first error that is known. If there is none, forgets what `finished` stands for.
  void check(Stamp finished);

 private:
  struct Entry {
    std::shared_ptr<Fallible> work;
    Stamp stamp;
  };

  /// Both are guarded by Lock::Watchlists.
  std::vector<Entry> entries_;
  Stamp last_ = 0;
};

}  // namespace lanewise::stream
