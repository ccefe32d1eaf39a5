#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <span>
#include <string_view>

#include "lanewise/binder.hpp"

namespace lanewise {

inline std::ostream& operator<<(std::ostream& out, Status status) {
  return out << describe(status);
}

/// The calls that a driver was given. It can make two of them fail, and allocates nothing.
class DriverLog {
 public:
  struct Call {
    std::string_view name;
    StreamHandle stream = nullptr;
    EventHandle event = nullptr;
    bool ok = true;
  };

  static constexpr Status kFirstFault = Status::DriverFailure;
  static constexpr Status kSecondFault = Status::OutOfMemory;
  static constexpr std::size_t kNever = 1000;

  /// Starts afresh. Counting from 0, the calls at these places fail.
  void reset(std::size_t first = kNever, std::size_t second = kNever) {
    size_ = 0;
    faults_ = {first, second};
  }

  Status note(std::string_view name, StreamHandle stream = nullptr, EventHandle event = nullptr) {
    Status status = Status::Ok;
    if (size_ == faults_[0]) status = kFirstFault;
    if (size_ == faults_[1]) status = kSecondFault;
    if (size_ < calls_.size()) calls_[size_++] = {name, stream, event, status == Status::Ok};
    return status;
  }

  std::span<const Call> calls() const { return {calls_.data(), size_}; }

  /// Where the first such call is, or kNever. Null matches anything.
  std::size_t find(std::string_view name, StreamHandle stream = nullptr,
                   EventHandle event = nullptr, bool must_succeed = true) const {
    for (std::size_t i = 0; i < size_; ++i) {
      const Call& call = calls_[i];
      if (call.name == name && (stream == nullptr || call.stream == stream) &&
          (event == nullptr || call.event == event) && (call.ok || !must_succeed)) {
        return i;
      }
    }
    return kNever;
  }
  bool has(std::string_view name, StreamHandle stream = nullptr,
           EventHandle event = nullptr) const {
    return find(name, stream, event) != kNever;
  }

 private:
  std::array<Call, 256> calls_;
  std::size_t size_ = 0;
  std::array<std::size_t, 2> faults_{kNever, kNever};
};

/// Passes on to another owner, and counts.
class CountingOwner final : public binder::Owner {
 public:
  explicit CountingOwner(binder::Owner& inner) : inner_(inner) {}

  Status acquire(const binder::Request& request, binder::Lease& lease) noexcept override {
    const Status status = inner_.acquire(request, lease);
    leases += status == Status::Ok ? 1 : 0;
    lent = lease;
    return status;
  }
  void finish(const binder::Request& request, binder::Outcome given) noexcept override {
    ++finishes;
    outcome = given;
    inner_.finish(request, given);
  }

  int leases = 0;
  int finishes = 0;
  binder::Lease lent;
  binder::Outcome outcome{};

 private:
  binder::Owner& inner_;
};

/// The calls of a submit that works, with no change of caller.
inline constexpr std::size_t kSubmitCalls = 11;
/// No compensation makes more.
inline constexpr std::size_t kCompensationCalls = 5;

/// What must hold of any submit whose driver failed, judged from the driver's log alone.
inline void expect_sound_failure(const DriverLog& log, const CountingOwner& owner,
                                 StreamHandle caller, const binder::Result& result) {
  const binder::Lease& lease = owner.lent;
  const auto faults = std::ranges::count(log.calls(), false, &DriverLog::Call::ok);
  EXPECT_EQ(owner.leases, 1);
  EXPECT_EQ(owner.finishes, 1);
  EXPECT_EQ(owner.outcome, result.outcome);
  EXPECT_EQ(result.outcome,
            log.has("clear") ? binder::Outcome::Partial : binder::Outcome::Rejected);
  EXPECT_EQ(result.error.status, DriverLog::kFirstFault);
  EXPECT_EQ(result.compensation.status, faults == 2 ? DriverLog::kSecondFault : Status::Ok);
  if (!log.has("clear")) {
    EXPECT_FALSE(log.calls().back().ok) << "a rejection makes no further call";
  }

  const std::size_t cancel = log.find("cancel", nullptr, nullptr, false);
  const bool stranded = lease.kind == binder::Kind::Handshake && log.has("launch", lease.compute) &&
                        !log.has("launch", lease.control);
  EXPECT_EQ(cancel != DriverLog::kNever, stranded);
  if (stranded) {
    EXPECT_EQ(log.calls()[cancel].stream, caller);
    EXPECT_LT(cancel, log.find("wait", caller));
  }

  int unjoined = 0;
  for (const auto& [side, done] : {std::pair(lease.control, lease.events.control_done),
                                   std::pair(lease.compute, lease.events.compute_done)}) {
    const bool joined = log.has("wait", caller, done);
    unjoined += log.has("wait", side) && !joined ? 1 : 0;
    if (joined) {
      EXPECT_LT(log.find("record", side, done), log.find("wait", caller, done));
    }
  }
  EXPECT_LE(unjoined, faults - 1) << "only a fault of the compensation may leave a stream unjoined";
}

}  // namespace lanewise
