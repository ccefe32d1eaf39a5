// ACL's rules as the runtime and the binder meet them. Where they avoid a refusal, the same call is
// made raw, to show that the fake would have given it.

#include <cstdlib>
#include <filesystem>
#include <set>
#include <thread>

#include "../cpp/launcher/rig.hpp"
#include "fake_hook.hpp"

namespace lanewise::runtime::ascend {
namespace {

using enum Status;

/// A capture as a framework makes it, in the strictest mode.
class ForeignCapture {
 public:
  explicit ForeignCapture(StreamHandle stream) : stream_(stream) {
    EXPECT_EQ(api().mdlRICaptureBegin.function(stream, 0), 0);
  }
  ForeignCapture(const ForeignCapture&) = delete;
  ForeignCapture& operator=(const ForeignCapture&) = delete;
  ~ForeignCapture() { EXPECT_EQ(api().mdlRIDestroy.function(graph_), 0); }

  int end() { return api().mdlRICaptureEnd.function(stream_, &graph_); }
  int replay() { return api().mdlRIExecuteAsync.function(graph_, stream_); }

 private:
  StreamHandle stream_;
  RawExecutable graph_ = nullptr;
};

class AclRules : public testing::Test {
 protected:
  void SetUp() override {
    if (FAKE_ASCEND(reset) == nullptr) GTEST_SKIP() << "it needs the fake";
    FAKE_ASCEND(reset)();
    ASSERT_EQ(acl.rtSetDevice(0), Ok);
    ASSERT_EQ(acl.rtCreateEventExWithFlag(&raw_event, kEventForWaits), Ok);
  }
  void TearDown() override {
    if (IsSkipped()) return;
    FAKE_ASCEND(reset)();
    FAKE_ASCEND(refuse_every_query)(0);
    EXPECT_EQ(acl.rtDestroyEvent(raw_event), Ok);
    capture_again();  // Nothing may outlive the rig's device.
  }

  /// CANN 8.5 does not tell when a graph is destroyed. A later graph at the same address does.
  void capture_again() const {
    ForeignCapture later(rig.first);
    EXPECT_NE(capture_of(npu(), rig.first), kNoCapture);
    EXPECT_EQ(later.end(), 0);
  }

  static long count(const char* name) { return FAKE_ASCEND(count)(name); }

  const Api& acl = api();
  Rig rig{{binder::ascend::entries(binder::Kind::Handshake)}, npu()};
  RawEvent raw_event = nullptr;
  int state = 0;
};

TEST_F(AclRules, ACaptureWaitsOnNoEventFromBeforeIt) {
  const Event event = make_event(npu());
  Job job = rig.adder();
  EXPECT_EQ(rig.try_submit(job, rig.first, 1), Ok);
  EXPECT_EQ(npu().record(rig.first, event.get()), Ok);
  EXPECT_EQ(acl.rtRecordEvent(raw_event, rig.first), Ok);
  EXPECT_EQ(rig.settle(), 1);

  ForeignCapture capture(rig.first);
  EXPECT_EQ(acl.rtStreamWaitEvent(rig.first, raw_event), EventOutsideCapture);
  EXPECT_THAT(explain(EventOutsideCapture), testing::HasSubstr("aclrtStreamWaitEvent gave 107024"));
  const long waits = count("aclrtStreamWaitEvent");
  EXPECT_EQ(npu().wait(rig.first, event.get()), EventOutsideCapture);
  EXPECT_EQ(count("aclrtStreamWaitEvent"), waits);
  EXPECT_EQ(rig.try_submit(job, rig.first, 10), Ok);
  EXPECT_EQ(capture.end(), 0);
  EXPECT_EQ(capture.replay(), 0);
  EXPECT_EQ(rig.settle(), 11);
}

TEST_F(AclRules, ACallerChangesUnderCaptureWithNoQueryOnEitherReading) {
  Job job = rig.adder();
  for (const int every : {0, 1}) {
    FAKE_ASCEND(refuse_every_query)(every);
    rig.total = 0;
    FAKE_ASCEND(hold)(rig.second);
    EXPECT_EQ(rig.try_submit(job, rig.second, 1), Ok);
    EXPECT_EQ(acl.rtRecordEvent(raw_event, rig.second), Ok);

    ForeignCapture capture(rig.first);
    EXPECT_EQ(acl.rtQueryEventStatus.function(raw_event, &state), every == 1 ? 107028 : 0);
    EXPECT_EQ(acl.rtRecordEvent(raw_event, rig.first), Ok);
    EXPECT_EQ(acl.rtQueryEventStatus.function(raw_event, &state), 107028);
    const long queries = count("aclrtQueryEventStatus");
    EXPECT_EQ(rig.try_submit(job, rig.first, 10), Ok);
    EXPECT_EQ(count("aclrtQueryEventStatus"), queries);
    EXPECT_EQ(capture.end(), 0);

    EXPECT_EQ(rig.total, 0);
    FAKE_ASCEND(release)(rig.second);
    EXPECT_EQ(rig.settle(), 1);
    EXPECT_EQ(capture.replay(), 0);
    EXPECT_EQ(rig.settle(), 11);
  }
}

TEST_F(AclRules, AnUnjoinedStreamIsNamed) {
  const Event event = make_event(npu());
  ASSERT_EQ(npu().begin_capture(rig.first), Ok);
  EXPECT_EQ(npu().record(rig.first, event.get()), Ok);
  EXPECT_EQ(npu().wait(rig.second, event.get()), Ok);
  GraphHandle graph = nullptr;
  EXPECT_THAT([&] { check(npu().end_capture(rig.first, graph), "capturing"); },
              refuses(ErrorKind::Runtime, "aclmdlRICaptureEnd gave 107025, an unjoined stream"));
}

TEST_F(AclRules, AFrameworksCaptureIsSparedWhatItForbids) {
  const Memory memory = allocate(npu(), 4, MemoryKind::Device);
  ForeignCapture capture(rig.first);
  EXPECT_EQ(acl.rtSynchronizeStream.function(rig.first), 107027);
  EXPECT_EQ(npu().synchronize_stream(rig.first, kPatience), RefusedUnderCapture);
  EXPECT_EQ(npu().destroy_stream(rig.first), RefusedUnderCapture);
  EXPECT_EQ(count("aclrtSynchronizeStream") + count("aclrtDestroyStream"), 1);
  std::jthread([&] {
    EXPECT_EQ(npu().write(memory.get(), &state, sizeof state), Ok);
    EXPECT_EQ(acl.rtMemcpy.function(memory.get(), 4, &state, 4, kHostToDevice), 107030);
  }).join();
  EXPECT_EQ(capture.end(), 0);
}

TEST_F(AclRules, OnlyAnEventMadeAsOursIsCanBeCapturedAndWaitedOn) {
  RawEvent plain = nullptr;
  RawEvent for_timing = nullptr;
  ASSERT_EQ(find_in_acl<int(RawEvent*)>("aclrtCreateEvent")(&plain), 0);
  ASSERT_EQ(acl.rtCreateEventExWithFlag(&for_timing, 8), Ok);
  const Event ours = make_event(npu());
  ForeignCapture capture(rig.first);
  EXPECT_EQ(acl.rtRecordEvent.function(plain, rig.first), 207000);
  EXPECT_EQ(acl.rtStreamWaitEvent.function(rig.first, for_timing), 207000);
  EXPECT_EQ(npu().record(rig.first, ours.get()), Ok);
  EXPECT_EQ(npu().wait(rig.first, ours.get()), Ok);
  EXPECT_EQ(capture.end(), 0);
}

TEST_F(AclRules, OnlyTheShimSeesAnAllocationUnderCapture) {
  Job job = rig.adder();
  const long before = count("aclrtMalloc") + count("aclrtMallocHost");
  ForeignCapture capture(rig.first);
  rig.device.log.reset();
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_FALSE(rig.device.log.has("allocate"));
  EXPECT_EQ(count("aclrtMalloc") + count("aclrtMallocHost"), before);
  const Memory unnoticed = allocate(rig.device, 8, MemoryKind::Device);
  EXPECT_TRUE(rig.device.log.has("allocate"));
  EXPECT_EQ(count("aclrtMalloc") + count("aclrtMallocHost"), before + 1);
  EXPECT_EQ(capture.end(), 0);
}

TEST_F(AclRules, AFrameworksGraphKeepsItsCallableUntilItIsDestroyed) {
  std::optional<Job> job = rig.adder();
  const std::weak_ptr<binder::Callable> callable = job->callable;
  {
    ForeignCapture capture(rig.first);
    EXPECT_EQ(rig.try_submit(*job, rig.first, 3), Ok);
    EXPECT_EQ(capture.end(), 0);
    job.reset();
    rig.settle();
    EXPECT_EQ(capture.replay(), 0);
    EXPECT_EQ(capture.replay(), 0);
    EXPECT_EQ(rig.settle(), 6);
    EXPECT_FALSE(callable.expired());
  }
  collect();
  EXPECT_EQ(callable.expired(), acl.call_on_destroy != nullptr);
  capture_again();
  collect();
  EXPECT_TRUE(callable.expired());
}

TEST_F(AclRules, AGraphAtTheAddressOfADestroyedGraphIsANewCapture) {
  Job job = rig.adder();
  std::set<CaptureId> captures;
  for (StreamHandle stream : {rig.first, rig.second, rig.first}) {
    ForeignCapture capture(stream);
    EXPECT_EQ(rig.try_submit(job, stream, 1), Ok);
    captures.insert({capture_of(npu(), stream), capture_of(npu(), stream)});
    EXPECT_EQ(capture.end(), 0);
    EXPECT_EQ(capture.replay(), 0);
    rig.settle();
  }
  EXPECT_EQ(captures.size(), 3);
  EXPECT_EQ(rig.total, 3);
}

TEST_F(AclRules, AThreadGetsItsOwnDeviceBack) {
  const Stream elsewhere = make_stream(Device::open(1));
  EXPECT_EQ(Device::current_index(), 0);
  EXPECT_THAT([&] { capture_of(npu(), elsewhere.get()); }, refuses(ErrorKind::Runtime, "107003"));
  EXPECT_THAT([] { Device::open(2); },
              refuses(ErrorKind::Value, "'ascend:2' (107001); this process sees 2"));
}

TEST_F(AclRules, AnErrorNamesTheStepTheCodeAndItsMeaning) {
  const auto expect = [](const char* call, int code, ErrorKind kind, const char* pattern,
                         auto action) {
    FAKE_ASCEND(fail)(call, 1, code);
    EXPECT_THAT(action, testing::Throws<Error>(testing::AllOf(
                            testing::Property(&Error::kind, kind),
                            testing::Property(&Error::what, testing::ContainsRegex(pattern)))));
    action();
  };
  expect("aclrtMalloc", 207001, ErrorKind::Memory,
         "^allocating device memory: .*aclrtMalloc gave 207001, out of memory",
         [] { allocate(npu(), 8, MemoryKind::Device); });
  expect("aclrtCreateStream", 207008, ErrorKind::Runtime,
         "^making a stream: .*207008, no stream is left", [] { make_stream(npu()); });
  expect("aclrtSynchronizeStream", 507034, ErrorKind::Timeout,
         "^waiting: .*507034, a vector core's timeout",
         [&] { check(npu().synchronize_stream(rig.first, kPatience), "waiting"); });
  expect("aclrtMemcpyAsync", 999999, ErrorKind::Runtime,
         "^prepare: .*aclrtMemcpyAsync gave 999999.*ascend/log", [&] { rig.adder(); });
}

TEST_F(AclRules, AKernelThatStraysStopsTheDevice) {
  const Module module = load(npu(), compile_for_npu(kAppendInAscendC));
  FunctionHandle function = nullptr;
  ASSERT_EQ(npu().find(module.get(), "append", function), Ok);
  // The host's address for the word, where the device's belongs.
  std::array<void*, 3> packet{nullptr, &rig.total, nullptr};
  const std::array<Placeholder, 1> placeholders{{{0, sizeof(void*)}}};
  EXPECT_EQ(
      npu().launch(rig.first, function, {std::as_writable_bytes(std::span(packet)), placeholders}),
      Ok);
  for (StreamHandle stream : {rig.first, rig.second}) {
    EXPECT_THAT([&] { check(npu().synchronize_stream(stream, kPatience), "waiting"); },
                refuses(ErrorKind::Runtime, "507035, a vector core's exception"));
  }
}

TEST_F(AclRules, CodeThatIsNotForThisDeviceIsRefused) {
  EXPECT_THAT([] { compile_for_npu("not Ascend C"); },
              refuses(ErrorKind::Runtime, "aclrtcCompileProg with 176003, a compile error"));
  FAKE_ASCEND(fail)("aclrtcCreateProg", 1, 576000);
  EXPECT_THAT([] { compile_for_npu(kAppendInAscendC); },
              refuses(ErrorKind::Runtime, "are likely missing, so install all of CANN's toolkit"));
  const auto& chips = codegen::ascend::kChips;
  const std::string foreign =
      compile_for_npu(kAppendInAscendC, chips[npu_chip().target == chips[0].target ? 1 : 0]);
  EXPECT_THAT([&] { load(npu(), foreign); },
              refuses(ErrorKind::Runtime, "aclrtBinaryLoadFromData gave 107000"));
  const Kernel* kernel = nullptr;
  EXPECT_EQ(npu().load_control(foreign, "lanewise_schedule", kernel), DriverFailure);
}

/// In a process that has not loaded ACL yet, `action` must throw or return what matches `pattern`.
void expect_at_start(const std::function<std::string()>& action, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto report = [&] {
    try {
      std::fputs(action().c_str(), stderr);
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(report(), testing::ExitedWithCode(0), pattern);
}

TEST(AclStart, NeedsARecentCannAndLivesBesideAFramework) {
  const char* home = std::getenv("ASCEND_HOME_PATH");
  if (home == nullptr || !std::filesystem::exists(std::string(home) + "/old"))
    GTEST_SKIP() << "it needs the fake";
  const auto from = [&](const char* folder) {
    return [=] {
      setenv("ASCEND_HOME_PATH", (std::string(home) + folder).c_str(), 1);
      return npu().model();
    };
  };
  expect_at_start(from("/absent"),
                  "CANN cannot be loaded .*libacl_rt.so.*install CANN 8.5 or later");
  expect_at_start(from("/old"),
                  "too old .207000.*release 8.0.0-fake, which has no acl.*8.5 or later");
  const auto as_release = [](const char* release) {
    return [=] {
      setenv("FAKE_ASCEND_RELEASE", release, 1);
      return npu().release();
    };
  };
  expect_at_start(as_release("8.3.RC1"), "too old .*release 8.3.RC1; install CANN 8.5 or later$");
  expect_at_start(as_release("10.0"), "^10.0$");
  expect_at_start(
      [] {
        FAKE_ASCEND(fail)("aclInit", 1, 507899);
        return npu().model();
      },
      "^starting ACL: .*aclInit gave 507899, a driver error");
  expect_at_start(
      [] {
        auto* init = find_in_acl<int(const char*)>("aclInit");
        init(nullptr);
        return npu().release() + " " + std::to_string(init(nullptr));
      },
      "^9.0.0-fake 100002$");
}

}  // namespace
}  // namespace lanewise::runtime::ascend
