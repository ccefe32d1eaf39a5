// The scheduler on the AICPU, with the workers on the vector cores.

#include "../cpp/launcher/rig.hpp"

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
  Blueprint blueprint(const std::vector<Blueprint::Task>& tasks) const {
    std::vector<std::uint64_t> state{
        reinterpret_cast<std::uintptr_t>(npu().on_device(memory_.get())),
        static_cast<std::uint64_t>(TaskFailed)};
    for (const Blueprint::Task& task : tasks) {
      state.insert(state.end(), {task.parts, 0});
      for (const std::uint32_t earlier : task.after) state.back() |= std::uint64_t{1} << earlier;
    }
    return complete({tasks, sizeof(int), 1000, {}, state}, npu(), tallying_workers());
  }

  std::uint32_t runs(std::uint32_t task, std::uint32_t part = 0) const {
    return static_cast<const Tally*>(memory_.get())[kMostTallies * task + part].runs;
  }

 private:
  runtime::Memory memory_ =
      runtime::allocate(npu(), sizeof(Tally) * kMostTallies * 64, runtime::MemoryKind::Shared);
};

TEST(AicpuRelay, RunsEachPartOnceAfterWhatItWaitsFor) {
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
    Rig rig({entries()}, npu());
    Job job(rig.context.prepare(tallies.blueprint(tasks)));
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

TEST(AicpuRelay, TheFirstErrorStopsItsRunAndOutlastsTheNext) {
  const Tallies tallies;
  Rig rig({entries()}, npu());
  Job job(rig.context.prepare(tallies.blueprint({{1}, {1, {0}}})));
  for (const Status status : {NegativePower, OutOfMemory, Ok})
    EXPECT_EQ(rig.try_submit(job, rig.first, static_cast<int>(status)), Ok);
  rig.settle();
  EXPECT_EQ(tallies.runs(0), 3);
  EXPECT_EQ(tallies.runs(1), 1);
  EXPECT_EQ(job.callable->take_error(), NegativePower);
  EXPECT_EQ(job.callable->take_error(), Ok);
}

TEST(AicpuRelay, AReplayOfARetiredCallableRunsNothing) {
  Rig rig({entries()}, npu());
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
  Entries half = entries();
  half.scheduler = absent.handle();
  Rig rig({.entries = half, .deadline = std::chrono::milliseconds(300)}, npu());
  Job job = rig.adder();
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_EQ(rig.settle(), 0);
  EXPECT_EQ(job.callable->take_error(), DeadlinePassed);
}

}  // namespace
}  // namespace lanewise::binder::ascend
