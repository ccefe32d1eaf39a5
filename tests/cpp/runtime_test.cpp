#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "runtime/cpu/borrowed_team.hpp"
#include "runtime/cpu/cgroup.hpp"
#include "runtime/cpu/module.hpp"
#include "runtime/cpu/thread_pool.hpp"
#include "support.hpp"

namespace lanewise::runtime::cpu {
namespace {

TEST(ThreadPool, RunsMembersSideBySideWhetherAwakeOrAsleep) {
  for (int round = 0; round < 20; ++round) {
    std::latch all_here(4);
    std::array<int, 4> runs{};
    run_on_pool(4, [&](int member) {
      all_here.arrive_and_wait();
      // Outlasting the caller makes it sleep too.
      if (member != 0) std::this_thread::sleep_for(std::chrono::microseconds(round * 20));
      ++runs[static_cast<std::size_t>(member)];
    });
    EXPECT_THAT(runs, testing::Each(1));
    std::this_thread::sleep_for(std::chrono::microseconds(round * 20));
  }
}

TEST(ThreadPool, RacingCallersEachFinishTheirOwnWork) {
  const auto caller = [] {
    for (int round = 0; round < 2000; ++round) {
      std::atomic<std::size_t> next = 0;
      std::array<int, 50> done{};
      run_on_pool(3, [&](int /*member*/) {
        for (std::size_t i = next++; i < done.size(); i = next++) ++done[i];
      });
      ASSERT_THAT(done, testing::Each(1));
    }
  };
  const std::array threads{std::jthread(caller), std::jthread(caller), std::jthread(caller)};
}

/// A team on a clock of its own.
class Borrowing : public testing::Test {
 protected:
  using Milliseconds = std::chrono::milliseconds;

  /// Returns whether the lent team did the work.
  bool call(int stall, int working = 0) {
    stall_ = Milliseconds(stall);
    was_lent_ = false;
    int runs = 0;
    team_.run(1, [&](int /*member*/) {
      now_ += Milliseconds(working);
      ++runs;
    });
    EXPECT_EQ(runs, 1);
    return was_lent_;
  }
  static void idle(int time) { now_ += Milliseconds(time); }

 private:
  static inline BorrowedTeam::Clock::time_point now_;
  static inline Milliseconds stall_;
  static inline bool was_lent_;
  BorrowedTeam team_{[](int /*members*/, FunctionRef<void(int)> work) {
                       work(0);
                       now_ += stall_;
                       was_lent_ = true;
                     },
                     [] { return now_; }};
};

TEST_F(Borrowing, GoesOnAfterLoneStallsAndWaitsThatAreShortBesideTheWork) {
  for (const int stall : {8, 0, 8, 1, 1, 1}) EXPECT_TRUE(call(stall));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(call(8, 20));
}

TEST_F(Borrowing, PausesAfterTwoStallsInARowAndThenTriesAgain) {
  EXPECT_TRUE(call(8) && call(8));
  idle(500);
  EXPECT_FALSE(call(8));
  idle(20);
  EXPECT_TRUE(call(60'000));
  EXPECT_FALSE(call(0));
  idle(1000);
  EXPECT_TRUE(call(0) && call(8) && call(0));
}

class Cgroups : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "cgroups-XXXXXX";
    root_ = mkdtemp(pattern.data());
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const char* text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text;
  }
  CgroupLimits read() const { return read_cgroup_limits(root_ / "self", root_); }

 private:
  std::filesystem::path root_;
};

TEST_F(Cgroups, Version2TakesTheTightestAncestor) {
  write("self", "0::/pod/job\n");
  write("pod/job/cpu.max", "max 100000\n");
  write("pod/job/memory.max", "4096\n");
  write("pod/cpu.max", "250000 100000\n");
  write("cpu.max", "800000 100000\n");
  EXPECT_EQ(read().cores, 3);
  EXPECT_EQ(read().memory_bytes, 4096);
}

TEST_F(Cgroups, Version1InAContainerThatSeesOnlyItsOwnGroup) {
  write("self", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read().cores, 1);
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(read().cores, std::nullopt);
}

TEST_F(Cgroups, NoFilesMeanNoLimits) {
  EXPECT_EQ(read().cores, std::nullopt);
  EXPECT_EQ(read().memory_bytes, std::nullopt);
}

TEST(Module, RefusesWhatIsNotAnObject) {
  EXPECT_THROW(Module("short"), InternalError);
  EXPECT_THROW(Module(std::string(200, 'x')), InternalError);
}

}  // namespace
}  // namespace lanewise::runtime::cpu
