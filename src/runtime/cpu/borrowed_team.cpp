#include "runtime/cpu/borrowed_team.hpp"

#include <algorithm>

namespace lanewise::runtime::cpu {
namespace {

/// Far longer than a thread takes to wake, and shorter than a time slice.
constexpr std::chrono::milliseconds kLeastStall{1};
/// The team is avoided for this many times its last stall, so trying it again costs little.
constexpr int kStallsAvoided = 64;
constexpr std::chrono::seconds kLongestAvoided{1};

}  // namespace

void BorrowedTeam::run(int members, FunctionRef<void(int)> work) {
  const Clock::time_point start = now_();
  if (start < avoided_until_.load(std::memory_order_relaxed)) return run_on_pool(members, work);
  Clock::duration working{};
  lent_(members, [this, work, &working](int member) {
    if (member != 0) return work(member);
    const Clock::time_point first = now_();
    work(0);
    working = now_() - first;
  });
  const Clock::time_point end = now_();
  const Clock::duration waiting = end - start - working;
  const bool stalled = waiting > kLeastStall && waiting > working;
  if (stalled && last_stalled_.load(std::memory_order_relaxed)) {
    const auto avoided = std::min<Clock::duration>(kStallsAvoided * waiting, kLongestAvoided);
    avoided_until_.store(end + avoided, std::memory_order_relaxed);
  }
  last_stalled_.store(stalled, std::memory_order_relaxed);
}

}  // namespace lanewise::runtime::cpu
