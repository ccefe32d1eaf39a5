// Seeded races, for ThreadSanitizer and for AddressSanitizer's search for leaks.
#include <lanewise/lanewise.hpp>

#include <cstdlib>
#include <thread>

#include "rig.hpp"

namespace lanewise {
namespace {

int rounds() {
  return sweep_size(12, 10);
}

void dawdle(Random& random) {
  if (random.one_in(6)) std::this_thread::yield();
  if (random.one_in(24))
    std::this_thread::sleep_for(std::chrono::microseconds(random.between(1, 300)));
}

template <class Work>
void race(int seed, int threads, Work work) {
  std::vector<std::jthread> running;
  running.reserve(static_cast<std::size_t>(threads));
  for (int thread = 0; thread < threads; ++thread) {
    running.emplace_back([=] {
      Random random(seed * 100 + thread);
      work(thread, random);
    });
  }
}

/// Returns whether `action` ran. If not, it must be for one of the reasons that a race can give.
template <class Action>
bool unless_refused(Action action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(),
                testing::ContainsRegex("is closed|poisoned|exceeded|still busy|by a capture"));
    return false;
  }
}

/// Prepares, submits, captures and retires on one context, and returns the runs that it queued.
int use_context(Rig& rig, StreamHandle stream, Random& random) {
  int runs = 0;
  std::optional<Job> job;
  for (int step = 0; step < 60; ++step) {
    if (!job || random.one_in(8)) unless_refused([&] { job = rig.adder(); });
    if (!job) continue;
    if (random.one_in(5)) {
      Status status = Status::Ok;
      const auto graph = rig.capture(stream, [&] { status = rig.try_submit(*job, stream); });
      EXPECT_EQ(rig.device.replay(stream, graph.get()), Status::Ok);
      runs += status == Status::Ok ? 1 : 0;
    } else {
      const auto result = rig.submit(*job, stream);
      EXPECT_NE(result.outcome, binder::Outcome::Partial) << result.error.status;
      runs += result.error ? 0 : 1;
    }
    if (random.one_in(3)) {
      EXPECT_EQ(rig.device.synchronize_stream(stream, kPatience), Status::Ok);
      EXPECT_EQ(job->callable->take_error(), Status::Ok);
      runtime::collect();
    }
  }
  return runs;
}

TEST(Stress, PrepareCloseAndSubmitRaceOverASlowDriver) {
  int all_runs = 0;
  for (int seed = 0; seed < rounds(); ++seed) {
    Rig rig({binder::cpu::entries(seed % 3 == 0 ? binder::Kind::Ordered : binder::Kind::Handshake),
             {4}});
    rig.device.before = [seed](auto... /*call*/) {
      thread_local Random random(seed);
      dawdle(random);
      return Status::Ok;
    };
    std::atomic<int> runs = 0;
    race(seed, 4, [&](int thread, Random& random) {
      if (thread != 0) {
        const runtime::Stream stream = runtime::make_stream(rig.device);
        runs += use_context(rig, stream.get(), random);
        return;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(random.between(0, 60)));
      while (!unless_refused([&] { rig.context.close(); })) dawdle(random);
    });
    EXPECT_EQ(rig.settle(), runs);
    EXPECT_EQ(rig.context.phase(), Phase::Closed);
    all_runs += runs;
  }
  EXPECT_GT(all_runs, 0);
}

TEST(Stress, OneProgramIsLaunchedReplayedAndClosedFromManyThreads) {
  const auto add = pointwise([](auto x, auto y) { return x + y; });
  const std::vector<int> zeros(40'000);
  int all_runs = 0;
  for (int seed = 0; seed < rounds(); ++seed) {
    // It goes through a temporary, which overlapping runs would share.
    const auto twice = [&](auto x, auto n) { add.into({x}, add(x, n), n); };
    const Program step = prepare(twice, add(zeros, 0), 1);
    std::atomic<int> runs = 0;
    race(seed, 3, [&](int thread, Random& random) {
      const Stream stream;
      const Array x = add(zeros, 0);
      int expected = 0;
      for (int n = 1; n <= 30; ++n) {
        stream.call([delay = Random(n)]() mutable { dawdle(delay); });
        const auto run = [&] {
          if (random.one_in(4)) return capture(stream, [&] { step(x, n); }).replay();
          const StreamScope scope(stream);
          step(x, n);
        };
        expected += unless_refused(run) ? 2 * n : 0;
        if (random.one_in(3)) stream.synchronize();
        if (thread == 0 && n > 15 && random.one_in(10)) step.close();
      }
      stream.synchronize();
      EXPECT_EQ(std::count(x.data<int>(), x.data<int>() + x.size(), expected), x.size());
      runs += expected;
    });
    all_runs += runs;
  }
  EXPECT_GT(all_runs, 0);
}

}  // namespace
}  // namespace lanewise
