#include <thread>

#include "lanewise/limits.hpp"
#include "rig.hpp"

namespace lanewise::binder {
namespace {

using enum Status;
using std::chrono::milliseconds;

auto fails_with(const char* words) {
  return refuses(ErrorKind::Runtime, words);
}

struct Platform {
  Entries entries;
  runtime::Device& (*device)() = runtime::cpu::device;
};

runtime::Device& any_npu() {
  return npu();
}

class BothKinds : public testing::TestWithParam<Platform> {
 protected:
  Rig rig{{GetParam().entries}, GetParam().device()};
};
INSTANTIATE_TEST_SUITE_P(Cpu, BothKinds,
                         testing::Values(Platform{cpu::entries(Kind::Handshake)},
                                         Platform{cpu::entries(Kind::Ordered)}));
INSTANTIATE_TEST_SUITE_P(Cuda, BothKinds,
                         testing::Values(Platform{cuda::entries(),
                                                  []() -> runtime::Device& { return gpu(); }}));
INSTANTIATE_TEST_SUITE_P(Ascend, BothKinds,
                         testing::Values(Platform{ascend::entries(Kind::Handshake), any_npu},
                                         Platform{ascend::entries(Kind::Ordered), any_npu}));

/// Submits with two faults, and holds the context and the caller's capture to what must follow.
void inject(const Platform& platform, bool capturing, std::size_t first, std::size_t second) {
  // Where the cancel itself fails, the workers leave by their deadline.
  const bool strands = platform.entries.kind == Kind::Handshake && second == first + 1;
  Rig rig({.entries = platform.entries, .deadline = milliseconds(strands ? 500 : 50'000)},
          platform.device());
  Job job = rig.adder();
  ASSERT_EQ(rig.try_submit(job, rig.second), Ok);
  ASSERT_EQ(rig.settle(), 1);
  if (capturing) ASSERT_EQ(rig.device.begin_capture(rig.first), Ok);

  CountingOwner owner(rig.context);
  rig.device.log.reset(first, second);
  const Result result = submit(owner, job.request(rig.first, capturing));
  expect_sound_failure(rig.device.log, owner, rig.first, result);
  const bool launched = rig.device.log.has("launch", owner.lent.control) &&
                        rig.device.log.has("launch", owner.lent.compute);
  const bool cancelled = rig.device.log.has("cancel");
  rig.device.log.reset();

  if (capturing) {
    runtime::GraphHandle handle = nullptr;
    const Status ended = rig.device.end_capture(rig.first, handle);
    const runtime::Graph graph(rig.device, handle);
    if (!result.compensation) ASSERT_EQ(ended, Ok) << "the compensation must save the capture";
    if (ended == Ok) EXPECT_EQ(rig.device.replay(rig.first, handle), Ok);
    if (ended != Ok) return;
  }
  EXPECT_EQ(rig.settle(), launched ? 2 : 1);
  if (cancelled) EXPECT_EQ(job.callable->take_error(), Cancelled);

  const bool clean = result.outcome == Outcome::Rejected;
  EXPECT_EQ(rig.context.phase(), clean ? Phase::Ready : Phase::Poisoned);
  EXPECT_EQ(rig.try_submit(job, rig.first), clean ? Ok : Poisoned);
  rig.context.close();
  EXPECT_EQ(rig.context.phase(), Phase::Closed);
}

TEST_P(BothKinds, SurviveAFaultAtEachCallAndAtEachCallAfterIt) {
  for (const bool capturing : {false, true}) {
    // An eager submit from another caller starts with a query.
    for (std::size_t first = 0; first < kSubmitCalls + (capturing ? 0 : 1); ++first) {
      for (std::size_t later = 1; later <= kCompensationCalls + 1; ++later) {
        SCOPED_TRACE(testing::Message()
                     << capturing << ": at " << first << " and " << later << " after");
        inject(GetParam(), capturing, first, first + later);
      }
    }
  }
}

TEST_P(BothKinds, CaptureRightAfterPrepare) {
  Job job = rig.adder();
  const runtime::Graph graph = rig.capture(job, rig.first, 5);
  EXPECT_EQ(rig.settle(), 0);
  EXPECT_EQ(rig.device.replay(rig.first, graph.get()), Ok);
  EXPECT_EQ(rig.settle(), 5);
}

TEST_P(BothKinds, ACaptureKeepsWhatIsKnownOfARunningLaunch) {
  Gate gate;
  Job a = rig.adder();
  Job b = rig.adder();
  gate.block(rig.device, rig.first);
  EXPECT_EQ(rig.try_submit(a, rig.first, 1), Ok);

  rig.device.log.reset();
  const runtime::Graph graph = rig.capture(b, rig.second, 10);
  EXPECT_FALSE(rig.device.log.has("query"));
  EXPECT_EQ(rig.device.replay(rig.second, graph.get()), Ok);
  EXPECT_EQ(rig.device.synchronize_stream(rig.second, kPatience), Ok);
  EXPECT_EQ(rig.total, 10);

  EXPECT_EQ(rig.try_submit(a, rig.second), PreviousCallerBusy);
  EXPECT_EQ(rig.try_submit(a, rig.first, 100), Ok);
  gate.open();
  EXPECT_EQ(rig.settle(), 111);
  EXPECT_EQ(rig.try_submit(a, rig.second, 1000), Ok);
  EXPECT_EQ(rig.settle(), 1111);
}

TEST_P(BothKinds, AGraphOutlivesItsContext) {
  std::optional<Job> job = rig.adder();
  const std::weak_ptr<Callable> callable = job->callable;
  runtime::Graph graph = rig.capture(*job, rig.first);
  job.reset();
  rig.context.close();
  EXPECT_EQ(rig.device.replay(rig.first, graph.get()), Ok);
  EXPECT_EQ(rig.settle(), 1);

  rig.device.log.reset();
  EXPECT_EQ(graph.close(), Ok);
  EXPECT_FALSE(callable.expired());
  rig.settle();
  EXPECT_TRUE(callable.expired());
  EXPECT_TRUE(rig.device.log.has("free"));
}

TEST(Context, AfterPoisonANewOneWorks) {
  Rig poisoned;
  Job job = poisoned.adder();
  poisoned.device.before = [](std::string_view call, auto, auto) {
    return call == "launch" ? DriverFailure : Ok;
  };
  EXPECT_EQ(poisoned.submit(job, poisoned.first).outcome, Outcome::Partial);
  EXPECT_THAT([&] { poisoned.adder(); }, fails_with("poisoned"));
  Rig rig;
  Job next = rig.adder();
  EXPECT_EQ(rig.try_submit(next, rig.first), Ok);
  EXPECT_EQ(rig.settle(), 1);
}

TEST(Context, CapacityGrowsUntilItIsFrozen) {
  Rig rig({.entries = cpu::entries(), .capacity = {.programs = 1, .argument_bytes = 0}});
  Blueprint large = blueprint_of({}, {});
  large.argument_bytes = 4 << 20;
  std::vector<Job> jobs{rig.adder(), Job(rig.context.prepare(large)), rig.adder()};
  EXPECT_EQ(rig.context.phase(), Phase::Collecting);
  EXPECT_EQ(submit(rig.context, jobs[0].request(rig.first)).error.status, NotFrozen);
  for (Job& job : jobs) EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_EQ(rig.context.phase(), Phase::Ready);

  ++large.argument_bytes;
  EXPECT_THAT([&] { rig.context.prepare(large); }, fails_with("exceeded: it needs argument_bytes"));
  jobs.push_back(rig.adder());
  EXPECT_THAT([&] { rig.adder(); }, fails_with("it needs programs of 5, and is frozen at 4"));
  EXPECT_EQ(rig.settle(), 2);
  jobs.pop_back();
  jobs.push_back(rig.adder());
  EXPECT_EQ(rig.try_submit(jobs.back(), rig.first), Ok);
  EXPECT_EQ(rig.settle(), 3);
}

TEST(Context, CapacityDoesNotGrowPastItsLimit) {
  Rig rig;
  Blueprint large = blueprint_of({}, {});
  large.argument_bytes = kMaxArgumentBytes + 1;
  EXPECT_THAT([&] { rig.context.prepare(large); },
              refuses(ErrorKind::Value, "argument_bytes would be"));
}

TEST(Context, RefusesAPacketThatIsNotTheCallablesOwn) {
  Rig rig;
  Job job = rig.adder();
  Job other = rig.adder();
  const auto expect = [&](Status status, auto spoil) {
    Job spoiled = job;
    spoil(spoiled);
    rig.device.log.reset();
    const auto result = rig.context.submit(*spoiled.callable, rig.first, spoiled.packet,
                                           *runtime::use_of(job.callable));
    EXPECT_EQ(result.error.status, status);
    EXPECT_EQ(result.outcome, Outcome::Rejected);
    EXPECT_FALSE(rig.device.log.has("clear") || rig.device.log.has("retain"));
  };
  expect(WrongAbi, [](Job& it) { ++it.header().abi_version; });
  expect(WrongAbi, [](Job& it) { ++it.header().bytes; });
  expect(StaleContext, [](Job& it) { ++it.header().context; });
  expect(StaleProgram, [&](Job& it) { it.packet = other.packet; });
  expect(WrongBindings, [&](Job& it) { it.header().shared = other.header().shared; });
  expect(BadPacket, [](Job& it) { it.packet.resize(8); });
  expect(BadPacket, [](Job& it) { it.packet.emplace_back(); });
  expect(CapacityExceeded, [](Job& it) { it.packet.resize(1 << 20); });
  Context sibling(rig.device, {cpu::entries()});
  expect(StaleContext, [&](Job& it) { it = Job(sibling.prepare(blueprint_of({}, {}))); });
  Rig elsewhere;
  expect(WrongDevice, [&](Job& it) { it = elsewhere.adder(); });
  EXPECT_EQ(rig.try_submit(job, nullptr), NullStream);
  EXPECT_EQ(rig.context.phase(), Phase::Collecting);
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_EQ(rig.settle(), 1);
}

TEST(Context, ChecksEachWordOfARequestByItself) {
  Rig rig;
  Job job = rig.adder();
  rig.context.freeze();
  const auto status_with = [&](auto spoil) {
    Job spoiled = job;
    Request request = spoiled.request(rig.first);
    spoil(spoiled.header(), request);
    return submit(rig.context, request).error.status;
  };
  EXPECT_EQ(status_with([](auto& header, auto&) { ++header.arrivals; }), WrongBindings);
  EXPECT_EQ(status_with([](auto& header, auto&) { ++header.shared.deadline_nanoseconds; }),
            WrongBindings);
  EXPECT_EQ(status_with([](auto&, auto& request) { request.callable = nullptr; }), InvalidHandle);
  const auto cut_short = [](auto& header, auto& request) {
    request.packet.bytes = request.packet.bytes.first(8);
    header.context = 0;  // It lies past the end, so it must not be read.
  };
  EXPECT_EQ(status_with(cut_short), BadPacket);
  Context sibling(rig.device, {cpu::entries()});
  const auto foreign = sibling.prepare(blueprint_of({}, {}));
  EXPECT_EQ(status_with([&](auto&, auto& request) { request.callable = foreign.get(); }),
            StaleContext);
}

TEST(Context, ALeaseHoldsOffPrepareAndClose) {
  for (const bool closes : {false, true}) {
    std::atomic<bool> leased = true;
    Rig rig;
    Job job = rig.adder();
    rig.context.freeze();
    rig.device.before = [&](auto... /*call*/) {
      EXPECT_FALSE(leased);
      return Ok;
    };
    Lease lease;
    ASSERT_EQ(rig.context.acquire(job.request(rig.first), lease), Ok);
    const std::jthread rival([&] { closes ? rig.context.close() : void(rig.adder()); });
    std::this_thread::sleep_for(milliseconds(30));
    leased = false;
    rig.context.finish(job.request(rig.first), Outcome::Rejected);
  }
}

TEST(Context, ACapturedSubmitWaitsOnlyForAnotherBranchOfItsCapture) {
  Rig rig;
  Job job = rig.adder();
  const runtime::Event fork = runtime::make_event(rig.device);
  const runtime::Event earlier = runtime::make_event(rig.device);
  const auto waits = [&](StreamHandle caller) {
    Trace trace;
    const auto result = rig.context.submit(*job.callable, caller, job.packet,
                                           *runtime::use_of(job.callable), &trace, earlier.get());
    EXPECT_EQ(result.error.status, Ok);
    return std::ranges::count(trace.entries(), Step::WaitEarlier, &Trace::Entry::step) != 0;
  };
  const auto order = [&](StreamHandle before, StreamHandle after) {
    EXPECT_EQ(rig.device.record(before, fork.get()), Ok);
    EXPECT_EQ(rig.device.wait(after, fork.get()), Ok);
  };
  EXPECT_TRUE(waits(rig.first)) << "an eager one waits for the event that it is given";
  rig.capture(rig.first, [&] {
    order(rig.first, rig.second);
    EXPECT_FALSE(waits(rig.first));
    EXPECT_FALSE(waits(rig.first));
    EXPECT_TRUE(waits(rig.second));
    order(rig.second, rig.first);
  });
  rig.capture(rig.first, [&] { EXPECT_FALSE(waits(rig.first)); });
}

TEST(Context, ARunThatCouldNotBeJoinedKeepsItsCallable) {
  Rig rig({cpu::entries(Kind::Ordered)});
  std::optional<Job> job = rig.adder();
  const std::weak_ptr<Callable> callable = job->callable;
  Gate gate;
  rig.device.before = [&](std::string_view call, StreamHandle stream, EventHandle /*event*/) {
    if (call == "launch") gate.block(rig.inner, stream);
    return call == "wait" && stream == rig.first ? DriverFailure : Ok;
  };
  EXPECT_EQ(rig.submit(*job, rig.first).compensation.step, Step::JoinControl);
  job.reset();
  EXPECT_EQ(rig.device.synchronize_stream(rig.first, kPatience), Ok);
  runtime::collect();
  EXPECT_FALSE(callable.expired());
  gate.open();
  EXPECT_EQ(rig.settle(), 1);
  EXPECT_TRUE(callable.expired());
}

TEST(Context, AFailedPrepareKeepsItsImageUntilTheUploadHasEnded) {
  Rig rig;
  Gate gate;
  rig.device.before = [&](std::string_view call, StreamHandle stream, EventHandle event) {
    if (call == "copy") gate.block(rig.inner, stream);
    return call == "synchronize_event" ? DriverFailure : rig.device.log.note(call, stream, event);
  };
  EXPECT_THAT([&] { rig.adder(); }, fails_with("the driver failed"));
  runtime::collect();
  EXPECT_FALSE(rig.device.log.has("free"));
  gate.open();
  rig.settle();
  EXPECT_TRUE(rig.device.log.has("free"));
}

TEST(Context, ANewCallableDoesNotInheritAnErrorOfItsSlot) {
  Rig rig;
  std::optional<Job> job(
      rig.context.prepare(blueprint_of({{1}}, [](auto...) { return TaskFailed; })));
  const protocol::Slot* slot = job->header().shared.slot;
  EXPECT_EQ(rig.try_submit(*job, rig.first), Ok);
  job.reset();
  rig.settle();
  job = rig.adder();
  ASSERT_EQ(job->header().shared.slot, slot);
  EXPECT_EQ(job->callable->take_error(), Ok);
}

TEST(Context, OnceClosedItAsksNothingOfTheDriver) {
  Rig rig;
  Job job = rig.adder();
  rig.context.close();
  rig.capture(rig.first, [&] {
    rig.device.log.reset();
    rig.context.close();
    EXPECT_EQ(rig.try_submit(job, rig.first), ContextClosed);
    EXPECT_TRUE(rig.device.log.calls().empty());
  });
}

TEST_P(BothKinds, RefusalsLeaveACaptureUsable) {
  Job job = rig.adder();
  const runtime::Graph graph = rig.capture(rig.first, [&] {
    EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
    EXPECT_THAT([&] { rig.adder(); }, fails_with("prepare: that is not allowed under capture"));
    EXPECT_THAT([&] { rig.context.close(); }, fails_with("under capture"));
    std::jthread([&] {
      EXPECT_THAT([&] { rig.context.close(); }, fails_with("in use by a capture"));
      EXPECT_EQ(rig.try_submit(job, rig.second), StreamsInOtherCapture);
      rig.adder();
    }).join();
    EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  });
  EXPECT_EQ(rig.device.replay(rig.second, graph.get()), Ok);
  EXPECT_EQ(rig.settle(), 2);
}

TEST(Context, WhileItsThreadCapturesItRefusesOnlyWhatWouldSpoilTheCapture) {
  Rig rig;
  Job job = rig.adder();
  const runtime::Stream captured = runtime::make_stream(rig.device);
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  rig.capture(captured.get(), [&] {
    EXPECT_THAT([&] { const Context context(rig.device, {cpu::entries()}); },
                fails_with("making a context: that is not allowed under capture"));
    EXPECT_EQ(rig.try_submit(job, rig.second), RefusedUnderCapture);
    EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  });
  EXPECT_EQ(rig.settle(), 2);
}

TEST(Context, ACloseThatFailsAnywhereCanBeTriedAgain) {
  for (std::size_t fault = 0; fault < 14; ++fault) {
    Rig rig;
    Job job = rig.adder();
    rig.device.log.reset(fault);
    EXPECT_THAT([&] { rig.context.close(); }, fails_with("the driver failed"));
    if (fault >= 2) {
      EXPECT_EQ(rig.context.phase(), Phase::Closing);
      EXPECT_EQ(rig.try_submit(job, rig.first), ContextClosed);
    }
    rig.context.close();
    EXPECT_EQ(rig.context.phase(), Phase::Closed);
    const auto destroyed = std::ranges::count_if(rig.device.log.calls(), [](const auto& call) {
      return call.ok && call.name.starts_with("destroy");
    });
    EXPECT_EQ(destroyed, 3 + 6);
  }
}

TEST(Context, ACloseDoesNotWaitForEver) {
  Rig rig({.entries = cpu::entries(Kind::Ordered), .deadline = milliseconds(300)});
  Job job = rig.adder();
  Gate gate;
  gate.block(rig.device, rig.first);
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_THAT([&] { rig.context.close(); }, refuses(ErrorKind::Timeout, "has not finished"));
  gate.open();
  EXPECT_EQ(rig.settle(), 1);
  rig.context.close();
}

TEST(Context, APrepareThatFailsAnywhereLeavesItUsable) {
  Rig rig({.entries = cpu::entries(), .capacity = {.programs = 1}});
  rig.context.freeze();
  for (std::size_t fault = 0; fault < 4; ++fault) {
    rig.device.log.reset(fault);
    EXPECT_THAT([&] { rig.adder(); }, fails_with("the driver failed"));
  }
  rig.device.log.reset();
  Job job = rig.adder();
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_EQ(rig.settle(), 1);
}

TEST(Context, TakesTheCallersOwnHandles) {
  runtime::Device& device = runtime::cpu::device();
  const runtime::Stream control = runtime::make_stream(device);
  const runtime::Stream compute = runtime::make_stream(device);
  std::vector<runtime::Event> events;
  const auto event = [&](runtime::EventKind kind = runtime::EventKind::Ordering) {
    return events.emplace_back(runtime::make_event(device, kind)).get();
  };
  const Handles own{
      control.get(), compute.get(), {event(), event(), event(), event(), event()}, event()};
  const auto making = [&](auto spoil) {
    return [&, spoil] {
      Handles handles = own;
      spoil(handles);
      const Context context(device, {.entries = cpu::entries(), .handles = handles});
    };
  };
  EXPECT_THAT(making([](Handles& it) { it.control = nullptr; }), fails_with("a stream is null"));
  EXPECT_THAT(making([](Handles& it) { it.control = it.compute; }),
              fails_with("streams are equal"));
  EXPECT_THAT(making([](Handles& it) { it.events.start = nullptr; }), fails_with("event is null"));
  EXPECT_THAT(making([](Handles& it) { it.captured_tail = it.events.serial_tail; }),
              fails_with("events are equal"));
  EXPECT_THAT(making([&](Handles& it) { it.events.start = event(runtime::EventKind::HostOnly); }),
              fails_with("not made for streams to wait on"));

  Rig rig({.entries = cpu::entries(), .handles = own});
  Job job = rig.adder();
  EXPECT_EQ(rig.try_submit(job, control.get()), EqualStreams);
  EXPECT_EQ(rig.try_submit(job, rig.first), Ok);
  EXPECT_TRUE(rig.device.log.has("wait", compute.get(), own.events.start));
  rig.context.close();
  EXPECT_EQ(rig.settle(), 1);
  EXPECT_EQ(device.synchronize_stream(control.get(), kPatience), Ok) << "it is still the caller's";
}

TEST(Context, TheCallersOwnStreamsDoNotGrow) {
  runtime::Device& device = runtime::cpu::device();
  const std::array streams{runtime::make_stream(device), runtime::make_stream(device)};
  std::vector<runtime::Event> events;
  const auto event = [&] { return events.emplace_back(runtime::make_event(device)).get(); };
  const Handles own{
      streams[0].get(), streams[1].get(), {event(), event(), event(), event(), event()}, event()};
  Rig rig({.entries = cpu::entries(), .capacity = {.argument_bytes = 0}, .handles = own});
  EXPECT_THAT([&] { rig.adder(); }, fails_with("it needs argument_bytes of 4, and is frozen at 0"));
}

}  // namespace
}  // namespace lanewise::binder
