#pragma once

#include "binder/protocol.hpp"

/// How the scheduler and the workers tell each other things. Freestanding. A Platform has:
///
///     static std::uint64_t now();       nanoseconds, never going back
///     static void ring(Bell&);
///     static void wait(Bell&, std::uint32_t seen, std::uint64_t most_nanoseconds);
namespace lanewise::binder::protocol {

template <class Word>
Word load(const Word& word) {
  Word value{};
  __atomic_load(&word, &value, __ATOMIC_SEQ_CST);
  return value;
}

template <class Word>
void store(Word& word, Word value) {
  __atomic_store(&word, &value, __ATOMIC_SEQ_CST);
}

/// Returns the word as it was.
inline std::uint32_t add(std::uint32_t& word, std::int32_t amount) {
  return __atomic_fetch_add(&word, static_cast<std::uint32_t>(amount), __ATOMIC_SEQ_CST);
}

template <class Word>
bool change(Word& word, Word from, Word to) {
  return __atomic_compare_exchange(&word, &from, &to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

inline bool has_failed(const Slot& slot) {
  return load(slot.cleared.report) != 0;
}

/// Stops the run. Only its first error counts.
template <class Platform>
void fail(Slot& slot, Status status) {
  const auto code = static_cast<std::uint32_t>(status);
  if (change(slot.cleared.report, 0U, code)) change(slot.first_error, 0U, code);
  Platform::ring(slot.workers_bell);
  Platform::ring(slot.scheduler_bell);
}

/// Waits for `done`, and returns whether it came. If the run has failed, or `progress` has not
/// changed within the deadline, it did not.
template <class Platform, class Done, class Progress>
bool await(const WorkerArguments& shared, runtime::Bell& bell, Done done, Progress progress) {
  // Nothing rings for a cancel. And if the process is suspended, just one slice is used up.
  constexpr std::uint64_t kSlice = 10'000'000;
  std::uint64_t waited = 0;
  for (auto reached = progress();;) {
    const std::uint32_t seen = load(bell.rings);
    if (has_failed(*shared.slot)) return false;
    if (done()) return true;
    if (const auto now = progress(); now != reached) {
      reached = now;
      waited = 0;
    }
    if (waited >= shared.deadline_nanoseconds) {
      fail<Platform>(*shared.slot, Status::DeadlinePassed);
      return false;
    }
    const std::uint64_t start = Platform::now();
    Platform::wait(bell, seen, kSlice);
    const std::uint64_t spent = Platform::now() - start;
    waited += spent < 2 * kSlice ? spent : 2 * kSlice;
  }
}

template <class Platform, class Done>
bool await(const WorkerArguments& shared, runtime::Bell& bell, Done done) {
  return await<Platform>(shared, bell, done, [] { return 0; });
}

/// Changes whenever a worker starts a part or ends a task.
inline std::uint32_t progress_of(const Slot& slot) {
  return load(slot.cursors.taken) + load(slot.cursors.ended);
}

}  // namespace lanewise::binder::protocol
