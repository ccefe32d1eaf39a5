// The workers on the vector cores: with the scheduler on the AICPU, after it has left, and in
// order.

#include <numeric>
#include <thread>

#include "../cpp/launcher/rig.hpp"
#include "fake_hook.hpp"

namespace lanewise::binder::ascend {
namespace {

using enum Status;

/// A part's count of its runs, on a cache line of its own.
struct alignas(64) Tally {
  std::uint32_t runs;
};
constexpr std::uint32_t kMostTallies = 4;

/// The state has the tallies' address and the Status for a part that is early. Then, for each task,
/// its parts and a bit for each task that it follows. The argument is the Status of task 0.
const runtime::ascend::Kernel& tallying_workers() {
  static const runtime::ascend::Kernel& kernel = load_workers(R"(
    INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {
      const u64 own = word(state, 0) + 64 * (4 * task + part);
      const u32 run = fresh<u32>(own) + 1;
      for (u64 earlier = 0; earlier < task; ++earlier) {
        if ((word(state, 3 + 2 * task) >> earlier & 1) == 0) continue;
        for (u64 each = 0; each < word(state, 2 + 2 * earlier); ++each)
          if (fresh<u32>(word(state, 0) + 64 * (4 * earlier + each)) < run) return word(state, 1);
      }
      far<u32>(own).SetValue(0, run);
      sync_line(own);
      return task == 0 ? peek<u32>(given) : 0;
    })");
  return kernel;
}

class Tallies {
 public:
  Blueprint blueprint(const std::vector<Blueprint::Task>& tasks, Kind kind) const {
    std::vector<std::uint64_t> state{
        reinterpret_cast<std::uintptr_t>(npu().on_device(memory_.get())),
        static_cast<std::uint64_t>(TaskFailed)};
    for (const Blueprint::Task& task : tasks) {
      state.insert(state.end(), {task.parts, 0});
      for (const std::uint32_t earlier : task.after) state.back() |= std::uint64_t{1} << earlier;
    }
    return complete({tasks, sizeof(int), 1000, {}, state}, npu(), tallying_workers(), kind);
  }

  std::uint32_t runs(std::uint32_t task, std::uint32_t part = 0) const {
    return static_cast<const Tally*>(memory_.get())[kMostTallies * task + part].runs;
  }

 private:
  runtime::Memory memory_ =
      runtime::allocate(npu(), sizeof(Tally) * kMostTallies * 64, runtime::MemoryKind::Shared);
};

struct Way {
  Kind kind;
  /// How the AICPU ages, as in the fake's hook.
  int seconds_per_part = 0;
  int milliseconds_per_poll = 0;
};

class NpuWorkers : public testing::TestWithParam<Way> {
 protected:
  void SetUp() override {
    FAKE_ASCEND(age_aicpu)(GetParam().seconds_per_part, GetParam().milliseconds_per_poll);
  }
  void TearDown() override { FAKE_ASCEND(reset)(); }

  Kind kind = GetParam().kind;
};
INSTANTIATE_TEST_SUITE_P(Handshake, NpuWorkers, testing::Values(Way{Kind::Handshake}));
INSTANTIATE_TEST_SUITE_P(Ordered, NpuWorkers, testing::Values(Way{Kind::Ordered}));
// The AICPU's time is up after ten parts, and after its first look at the cores.
INSTANTIATE_TEST_SUITE_P(HandedOver, NpuWorkers,
                         testing::Values(Way{Kind::Handshake, 2}, Way{Kind::Handshake, 0, 21'000}));

TEST_P(NpuWorkers, RunEachPartOnceAfterWhatItWaitsFor) {
  for (int seed = 0; seed < 8; ++seed) {
    Random random(seed);
    std::vector<Blueprint::Task> tasks(static_cast<std::size_t>(3 * seed));
    for (std::uint32_t task = 0; task < tasks.size(); ++task) {
      tasks[task].parts = random.pick({1U, 2U, kMostTallies});
      for (std::uint32_t earlier = 0; earlier < task; ++earlier) {
        if (random.one_in(5)) tasks[task].after.push_back(earlier);
      }
    }
    const Tallies tallies;
    Rig rig({entries(kind)}, npu());
    Job job(rig.context.prepare(tallies.blueprint(tasks, kind)));
    const runtime::Graph graph = rig.capture(job, rig.first, 0);
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(rig.device.replay(rig.first, graph.get()), Ok);
      EXPECT_EQ(rig.try_submit(job, rig.first, 0), Ok);
    }
    rig.settle();
    EXPECT_EQ(job.callable->take_error(), Ok);
    for (std::uint32_t task = 0; task < tasks.size(); ++task) {
      for (std::uint32_t part = 0; part < tasks[task].parts; ++part)
        EXPECT_EQ(tallies.runs(task, part), 4);
    }
  }
}

TEST_P(NpuWorkers, TheFirstErrorStopsItsRunAndOutlastsTheNext) {
  const Tallies tallies;
  Rig rig({entries(kind)}, npu());
  Job job(rig.context.prepare(tallies.blueprint({{1}, {1, {0}}}, kind)));
  for (const Status status : {NegativePower, OutOfMemory, Ok})
    EXPECT_EQ(rig.try_submit(job, rig.first, static_cast<int>(status)), Ok);
  rig.settle();
  EXPECT_EQ(tallies.runs(0), 3);
  EXPECT_EQ(tallies.runs(1), 1);
  EXPECT_EQ(job.callable->take_error(), NegativePower);
  EXPECT_EQ(job.callable->take_error(), Ok);
}

TEST_P(NpuWorkers, GetArgumentsThatAreMoreThanOneLaunchHolds) {
  constexpr std::size_t kWords = 20'000;
  static const runtime::ascend::Kernel& kernel = load_workers(R"(
    INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {
      for (u32 i = 0; i < 20000; ++i) if (peek<u32>(given + 4 * i) != i) return word(state, 0);
      return word(state, 1);
    })");
  Rig rig({entries(kind)}, npu());
  const std::vector state{static_cast<std::uint64_t>(TaskFailed),
                          static_cast<std::uint64_t>(NegativePower)};
  Job job(rig.context.prepare(complete({{{1}}, 4 * kWords, 1, {}, state}, npu(), kernel, kind)));
  auto* words = reinterpret_cast<std::uint32_t*>(&job.packet[kArgumentsOffset]);
  std::iota(words, words + kWords, 0U);
  EXPECT_EQ(rig.try_submit(job, rig.first, 0), Ok);
  rig.settle();
  EXPECT_EQ(job.callable->take_error(), NegativePower);
}

TEST_P(NpuWorkers, AReplayOfARetiredCallableRunsNothing) {
  Rig rig({entries(kind)}, npu());
  std::optional<Job> job = rig.adder();
  rig.context.freeze();
  // Straight to the binder, so that the graph does not hold the callable.
  const runtime::Graph graph = rig.capture(
      rig.first, [&] { EXPECT_FALSE(submit(rig.context, job->request(rig.first, true)).error); });
  job.reset();
  job = rig.adder();
  EXPECT_EQ(rig.device.replay(rig.first, graph.get()), Ok);
  EXPECT_EQ(rig.settle(), 0);
  EXPECT_EQ(job->callable->take_error(), StaleProgram);
}

class AbsentSide final : public runtime::vendor::Function {
 public:
  Status enqueue(runtime::Device& /*device*/, StreamHandle /*stream*/,
                 Packet /*packet*/) const noexcept override {
    return Ok;
  }
};

TEST(AicpuRelay, TheWorkersGiveUpOnAnAbsentScheduler) {
  const AbsentSide absent;
  Rig rig({.deadline = std::chrono::milliseconds(300)}, npu());
  Blueprint blueprint = adder_on_npu(&rig.total, Kind::Handshake);
  blueprint.entries->scheduler = absent.handle();
  Job job(rig.context.prepare(blueprint));
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_EQ(rig.settle(), 0);
  EXPECT_EQ(job.callable->take_error(), DeadlinePassed);
}

TEST(AicpuRelay, CoresThatAreLeftAloneGiveUpOnACoreThatIsStuck) {
  // The second part waits until the host lets it go.
  static const runtime::ascend::Kernel& kernel = load_workers(R"(
    INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {
      while (part == 1 && fresh<u32>(word(state, 0)) == 0) GetSystemCycle();
      return 0;
    })");
  FAKE_ASCEND(age_aicpu)(0, 21'000);
  Rig rig({.deadline = std::chrono::milliseconds(300)}, npu());
  const auto release = reinterpret_cast<std::uintptr_t>(npu().on_device(&rig.total));
  Job job(rig.context.prepare(
      complete({{{2}, {1, {0}}}, sizeof(int), 2, {}, {release}}, npu(), kernel, Kind::Handshake)));
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  Status status = Ok;
  for (const auto end = std::chrono::steady_clock::now() + kPatience;
       status == Ok && std::chrono::steady_clock::now() < end; std::this_thread::yield())
    status = job.callable->take_error();
  EXPECT_EQ(status, DeadlinePassed);
  rig.total = 1;
  rig.settle();
  FAKE_ASCEND(reset)();
}

}  // namespace
}  // namespace lanewise::binder::ascend
