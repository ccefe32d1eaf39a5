#pragma once

#include <atomic>
#include <chrono>

#include "runtime/cpu/thread_pool.hpp"

namespace lanewise::runtime::cpu {

/// A framework's threads, for as long as they answer. OpenMP waits for every member, so while
/// another process holds one's core, each call loses a time slice. After two such calls in a row,
/// Lanewise's own pool serves for a while, since that waits for no thread to start.
class BorrowedTeam {
 public:
  using Clock = std::chrono::steady_clock;

  /// `lent` must run member 0 on the caller's thread.
  constexpr explicit BorrowedTeam(Team lent, Clock::time_point (*now)() = Clock::now)
      : lent_(lent), now_(now) {}

  void run(int members, FunctionRef<void(int)> work);

 private:
  Team lent_;
  Clock::time_point (*now_)();
  // Racing callers may lose an update, which only puts off a change of team.
  std::atomic<bool> last_stalled_ = false;
  std::atomic<Clock::time_point> avoided_until_{};
};

}  // namespace lanewise::runtime::cpu
