#include <thread>

#include "binder/scheduler.hpp"
#include "binder/worker.hpp"
#include "rig.hpp"

namespace lanewise::binder {
namespace {

using enum Status;
using protocol::Cleared;
using protocol::Item;
using std::chrono::milliseconds;

std::vector<Blueprint::Task> random_tasks(Random& random) {
  std::vector<Blueprint::Task> tasks(static_cast<std::size_t>(random.between(0, 40)));
  for (std::uint32_t task = 0; task < tasks.size(); ++task) {
    tasks[task].parts = random.pick({1U, 1U, 2U, 7U});
    for (std::uint32_t earlier = 0; earlier < task; ++earlier) {
      if (random.one_in(8)) tasks[task].after.push_back(earlier);
    }
  }
  return tasks;
}

TEST(Scheduler, RunsEachPartOnceAfterWhatItWaitsFor) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const auto tasks = random_tasks(random);
    // Plain numbers, so that ThreadSanitizer sees any missing order.
    std::vector<std::array<int, 7>> runs(tasks.size());
    const auto work = [&](Item item, int /*argument*/) {
      const int run = ++runs[item.task][item.part];
      for (const std::uint32_t earlier : tasks[item.task].after) {
        EXPECT_EQ(std::ranges::count(runs[earlier], run), tasks[earlier].parts);
      }
      return Ok;
    };
    Rig rig({cpu::entries(seed % 4 == 0 ? Kind::Ordered : Kind::Handshake)});
    Job job(rig.context.prepare(blueprint_of(tasks, work, 4)));
    const runtime::Graph graph = rig.capture(job, rig.first);
    for (int i = 0; i < 5; ++i) {
      EXPECT_EQ(rig.device.replay(rig.first, graph.get()), Ok);
      EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
    }
    rig.settle();
    EXPECT_EQ(job.callable->take_error(), Ok);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      EXPECT_EQ(std::ranges::count(runs[i], 10), tasks[i].parts);
    }
  }
}

TEST(Scheduler, IndependentTasksAndATasksPartsRunSideBySide) {
  using Tasks = std::vector<Blueprint::Task>;
  for (const Tasks& tasks : {Tasks{{1}, {1}}, Tasks{{2}}}) {
    std::array<Gate, 2> gates;
    const auto meet = [&](Item item, int /*argument*/) {
      gates[item.task + item.part].open();
      return gates[1 - item.task - item.part].pass() ? Ok : TaskFailed;
    };
    Rig rig;
    Job job(rig.context.prepare(blueprint_of(tasks, meet)));
    EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
    rig.settle();
    EXPECT_EQ(job.callable->take_error(), Ok);
  }
}

TEST(Scheduler, TheFirstErrorStopsItsRunAndOutlastsTheNext) {
  for (const Kind kind : {Kind::Handshake, Kind::Ordered}) {
    Rig rig({cpu::entries(kind)});
    Job job(rig.context.prepare(blueprint_of({{1}, {1, {0}}}, [&](Item item, int status) {
      rig.total += static_cast<int>(item.task);
      return static_cast<Status>(status);
    })));
    for (const Status status : {TaskFailed, OutOfMemory, Ok}) {
      EXPECT_EQ(rig.try_submit(job, rig.first, static_cast<int>(status)), Ok);
    }
    EXPECT_EQ(rig.settle(), 1);
    EXPECT_EQ(job.callable->take_error(), TaskFailed);
    EXPECT_EQ(job.callable->take_error(), Ok);
  }
}

TEST(Scheduler, AReplayOfARetiredCallableRunsNothing) {
  for (const Kind kind : {Kind::Handshake, Kind::Ordered}) {
    Rig rig({cpu::entries(kind)});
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
}

void do_nothing(void* /*packet*/) noexcept {}

TEST(Scheduler, EitherSideGivesUpOnAnAbsentOther) {
  for (const auto absent : {&Entries::scheduler, &Entries::workers}) {
    Entries entries = cpu::entries();
    entries.*absent = runtime::cpu::handle_of(do_nothing);
    Rig rig({.entries = entries, .deadline = milliseconds(300)});
    Job job = rig.adder();
    EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
    EXPECT_EQ(rig.settle(), 0);
    EXPECT_EQ(job.callable->take_error(), DeadlinePassed);
  }
}

TEST(Scheduler, TheDeadlineIsForAStallAndNotForALongRun) {
  Rig rig({.entries = cpu::entries(), .deadline = milliseconds(400)});
  const protocol::Slot* slot = nullptr;
  Job job(rig.context.prepare(blueprint_of({{200}}, [&](Item /*item*/, int stalls) {
    do {
      std::this_thread::sleep_for(milliseconds(5));
    } while (stalls != 0 && !protocol::has_failed(*slot));
    return Ok;
  })));
  slot = job.header().shared.slot;
  for (const int stalls : {0, 1}) {
    EXPECT_EQ(rig.try_submit(job, rig.first, stalls), Ok);
    rig.settle();
    EXPECT_EQ(job.callable->take_error(), stalls != 0 ? DeadlinePassed : Ok);
  }
}

/// Runs a callable by hand, from the state that earlier runs can leave, with all but one word of
/// the region cleared. Returns what went wrong.
std::string run_with_stale(std::size_t offset) {
  Rig rig;
  Job job = rig.adder();
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  rig.settle();
  protocol::Slot& slot = *job.header().shared.slot;
  Cleared stale = slot.cleared;
  stale.cancel = ~0U;
  stale.report = static_cast<std::uint32_t>(Cancelled);
  slot.cleared = {};
  if (offset < sizeof(Cleared)) {
    std::memcpy(reinterpret_cast<char*>(&slot.cleared) + offset,
                reinterpret_cast<char*>(&stale) + offset, sizeof(std::uint32_t));
  }
  // Nothing outside the region may matter.
  slot.cursors = {77, 5, 1234};
  slot.workers_bell.rings = slot.scheduler_bell.rings = ~0U;
  job.header().shared.deadline_nanoseconds = 1'000'000'000;

  const Entries entries = cpu::entries();
  const auto launch = [&](bool workers) {
    const Packet packet = workers
                              ? Packet{std::as_writable_bytes(std::span(&job.header().shared, 1))}
                              : Packet{job.packet, kPlaceholders};
    EXPECT_EQ(rig.device.launch(workers ? rig.first : rig.second,
                                workers ? entries.workers : entries.scheduler, packet),
              Ok);
  };
  // Either side may start first. This picks the one that reads the stale word.
  const bool workers_first = offset != offsetof(Cleared, arrived) && offset < sizeof(Cleared);
  launch(workers_first);
  const auto has_acted = [&] {
    return workers_first ? rig.device.synchronize_stream(rig.first, {}) == Ok
                         : protocol::load(slot.cleared.order) != protocol::Order::Wait;
  };
  const int most = offset < sizeof(Cleared) ? 20'000 : 20;
  for (int i = 0; i < most && !has_acted(); ++i) std::this_thread::sleep_for(milliseconds(1));
  const bool early = has_acted();
  launch(!workers_first);
  const bool ran = rig.settle() == 2;
  if (early && !workers_first) return "work is handed out with no worker there";
  return ran ? "" : std::string("nothing runs: ").append(describe(job.callable->take_error()));
}

TEST(Scheduler, EachWordOfTheClearedRegionIsNeededAndNoOtherIs) {
  static_assert(sizeof(Cleared) == 16);
  EXPECT_EQ(run_with_stale(sizeof(Cleared)), "");
  EXPECT_EQ(run_with_stale(offsetof(Cleared, cancel)),
            "nothing runs: the run was cancelled, because its submit failed");
  EXPECT_EQ(run_with_stale(offsetof(Cleared, order)),
            "nothing runs: the run made no progress within its deadline");
  EXPECT_EQ(run_with_stale(offsetof(Cleared, arrived)), "work is handed out with no worker there");
  EXPECT_EQ(run_with_stale(offsetof(Cleared, report)), "nothing runs: ok");
}

/// A platform of one thread, on which the other side acts inside each wait.
struct Scripted {
  static inline std::uint64_t clock = 0;
  static inline std::function<void()> meanwhile;

  static std::uint64_t now() { return clock; }
  static void ring(runtime::Bell& bell) { ++bell.rings; }
  static void wait(runtime::Bell& /*bell*/, std::uint32_t /*seen*/, std::uint64_t nanoseconds) {
    clock += nanoseconds;
    meanwhile();
  }
};

/// A lost ring costs a slice of a wait and changes no result, so each is looked for.
class Handshake : public testing::Test {
 protected:
  Handshake() {
    header.arguments = &job.packet[kArgumentsOffset];
    header.shared.deadline_nanoseconds = 50'000'000;
    Scripted::meanwhile = [] {};
  }

  static bool rang(runtime::Bell& bell) { return std::exchange(bell.rings, 0U) != 0; }

  Rig rig;
  Job job = rig.adder();
  protocol::Header& header = job.header();
  protocol::Slot& slot = *header.shared.slot;
  protocol::Scheduler<Scripted> scheduler{header};
  protocol::Worker<Scripted> worker{header.shared};
};

TEST_F(Handshake, EachSideRingsForWhatTheOtherWaitsFor) {
  slot.cleared.order = protocol::Order::Work;
  EXPECT_TRUE(worker.arrive());
  EXPECT_TRUE(rang(slot.scheduler_bell));
  slot.cleared.order = protocol::Order::Wait;

  Scripted::meanwhile = [&] {
    EXPECT_TRUE(rang(slot.workers_bell));
    for (auto& taken = slot.cursors.taken; taken < slot.cursors.published; ++taken)
      worker.finish(slot.image->ready[taken]);
    EXPECT_TRUE(rang(slot.scheduler_bell));
  };
  scheduler.run();
  EXPECT_EQ(slot.cursors.ended, 2);
  EXPECT_EQ(slot.cleared.order, protocol::Order::Leave);
  EXPECT_TRUE(rang(slot.workers_bell));
}

TEST_F(Handshake, AnEndThatNothingWaitsForRingsOnlyIfAnotherOvertookIt) {
  protocol::Image image = *slot.image;
  const protocol::Image* const own = std::exchange(slot.image, &image);
  for (const bool overtaken : {false, true}) {
    scheduler.upload();
    // Stored over the cursor, the entry moves it on just when another worker's end would.
    image.ended = overtaken ? &slot.cursors.ended : own->ended;
    worker.finish({1, 0});
    EXPECT_EQ(rang(slot.scheduler_bell), overtaken);
  }
  slot.image = own;
}

TEST_F(Handshake, NoWorkIsHandedOutUntilAllWorkersHaveArrived) {
  header.arrivals = 2;
  slot.cleared.arrived = 1;
  scheduler.run();
  EXPECT_EQ(slot.cleared.order, protocol::Order::Wait);
  EXPECT_EQ(job.callable->take_error(), DeadlinePassed);
}

TEST_F(Handshake, APacketOfAnotherAbiIsRefusedAndBothSidesAreWoken) {
  ++header.abi_version;
  scheduler.run();
  EXPECT_EQ(job.callable->take_error(), WrongAbi);
  EXPECT_TRUE(rang(slot.workers_bell));
  EXPECT_TRUE(rang(slot.scheduler_bell));
}

TEST_F(Handshake, ASuspendedProcessDoesNotUseUpTheDeadline) {
  Scripted::meanwhile = [&, waits = 0]() mutable {
    if (++waits == 1) Scripted::clock += 1000 * header.shared.deadline_nanoseconds;
    if (waits == 2) slot.cleared.order = protocol::Order::Work;
  };
  EXPECT_TRUE(worker.arrive());
}

}  // namespace
}  // namespace lanewise::binder
