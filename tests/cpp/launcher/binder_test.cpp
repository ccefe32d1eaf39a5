// The binder against a fake driver and a fake owner. It links nothing else of Lanewise.
#include <gmock/gmock.h>

#include <functional>
#include <limits>

#include "driver_log.hpp"

namespace lanewise::binder {
namespace {

using testing::ElementsAre;

struct Fake final : Driver, Owner {
  Fake() {
    lent = {
        .driver = this,
        .control = handle<StreamHandle>("control"),
        .compute = handle<StreamHandle>("compute"),
        .events = {handle<EventHandle>("PrepareTail"), handle<EventHandle>("Start"),
                   handle<EventHandle>("ControlDone"), handle<EventHandle>("ComputeDone"),
                   handle<EventHandle>("SerialTail")},
        .scheduler = handle<FunctionHandle>("scheduler"),
        .workers = handle<FunctionHandle>("workers"),
        .packet_bytes = bytes.size(),
        .placeholders = prepared,
        .clear = {4096, 16},
        .cancel = {4100, 4},
    };
  }

  /// A handle is its own name.
  template <class Handle>
  static Handle handle(const char* name) {
    return reinterpret_cast<Handle>(const_cast<char*>(name));
  }

  Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept override {
    EXPECT_EQ(region.address, value == 0 ? lent.clear.address : lent.cancel.address);
    filled.push_back(region.bytes);
    return log.note(value == 0 ? "clear" : "cancel", stream);
  }
  Status record(StreamHandle stream, EventHandle event) noexcept override {
    return log.note("record", stream, event);
  }
  Status wait(StreamHandle stream, EventHandle event) noexcept override {
    const Status status = log.note("wait", stream, event);
    return status == Status::Ok && stream == request.caller ? join : status;
  }
  Status launch(StreamHandle stream, FunctionHandle function, Packet packet) noexcept override {
    EXPECT_EQ(function, stream == lent.control ? lent.scheduler : lent.workers);
    EXPECT_EQ(packet.bytes.data() == bytes.data(), stream == lent.control);
    launched.push_back(packet);
    return log.note("launch", stream);
  }
  Status query(EventHandle event) noexcept override {
    const Status status = log.note("query", nullptr, event);
    return status == Status::Ok ? tail : status;
  }

  Status acquire(const Request& /*request*/, Lease& lease) noexcept override {
    lease = lent;
    return refusal;
  }
  void finish(const Request& /*request*/, Outcome /*outcome*/) noexcept override {}

  Result submit(Trace* trace = nullptr) { return binder::submit(owner, request, trace); }

  std::vector<std::string> lines() const {
    std::vector<std::string> all;
    for (const DriverLog::Call& call : log.calls()) {
      std::string& line = all.emplace_back();
      if (call.stream != nullptr) line.append(reinterpret_cast<char*>(call.stream)).append(" ");
      line += call.name;
      if (call.event != nullptr) line.append(" ").append(reinterpret_cast<char*>(call.event));
    }
    return all;
  }

  std::array<std::byte, 64> bytes{};
  std::array<Placeholder, 1> prepared{{{8, 32}}};
  std::array<Placeholder, 1> given = prepared;
  Request request{.caller = handle<StreamHandle>("caller"), .packet = {bytes, given}};
  Lease lent;
  Status refusal = Status::Ok;
  Status tail = Status::Ok;
  /// Of each wait of the caller's.
  Status join = Status::Ok;
  std::vector<std::size_t> filled;
  std::vector<Packet> launched;
  DriverLog log;
  CountingOwner owner{*this};
};

TEST(Binder, AHandshakeLaunchesTheWorkersFirst) {
  Fake fake;
  EXPECT_FALSE(fake.submit().error);
  EXPECT_THAT(fake.lines(),
              ElementsAre("caller clear", "caller record Start", "compute wait Start",
                          "compute launch", "compute record ComputeDone", "control wait Start",
                          "control launch", "control record ControlDone", "caller wait ControlDone",
                          "caller wait ComputeDone", "caller record SerialTail"));
  EXPECT_EQ(fake.owner.finishes, 1);
  EXPECT_EQ(fake.owner.outcome, Outcome::Submitted);
}

TEST(Binder, OrderedWorkersFollowTheScheduler) {
  Fake fake;
  fake.lent.kind = Kind::Ordered;
  fake.lent.cancel = {};
  EXPECT_FALSE(fake.submit().error);
  EXPECT_THAT(fake.lines(), ElementsAre("caller clear", "caller record Start", "control wait Start",
                                        "control launch", "control record ControlDone",
                                        "compute wait ControlDone", "compute launch",
                                        "compute record ComputeDone", "caller wait ControlDone",
                                        "caller wait ComputeDone", "caller record SerialTail"));
}

TEST(Binder, PassesOnEachPacketAndRegionWhole) {
  Fake fake;
  std::array<std::byte, 16> arguments{};
  fake.lent.worker_arguments = arguments;
  fake.log.reset(6);
  EXPECT_EQ(fake.submit().error.step, Step::LaunchScheduler);
  EXPECT_THAT(fake.filled, ElementsAre(fake.lent.clear.bytes, fake.lent.cancel.bytes));
  ASSERT_EQ(fake.launched.size(), 2);
  EXPECT_EQ(fake.launched[0].bytes.data(), arguments.data());
  EXPECT_EQ(fake.launched[0].bytes.size(), arguments.size());
  EXPECT_EQ(fake.launched[1].bytes.size(), fake.bytes.size());
  EXPECT_TRUE(std::ranges::equal(fake.launched[1].placeholders, fake.prepared));
}

TEST(Binder, OnlyAChangeOfCallerOutsideCaptureQueries) {
  for (const bool changes : {false, true}) {
    for (const bool capturing : {false, true}) {
      Fake fake;
      fake.lent.previous_caller =
          changes ? Fake::handle<StreamHandle>("other") : fake.request.caller;
      fake.request.capturing = capturing;
      EXPECT_FALSE(fake.submit().error);
      EXPECT_EQ(fake.lines().front(), changes && !capturing ? "query SerialTail" : "caller clear");
    }
  }
}

TEST(Binder, ABusyPreviousCallerIsACleanRejection) {
  Fake fake;
  fake.lent.previous_caller = Fake::handle<StreamHandle>("other");
  fake.tail = Status::NotReady;
  EXPECT_EQ(fake.submit().error, (Failure{Status::PreviousCallerBusy, Step::QuerySerialTail}));
  EXPECT_THAT(fake.lines(), ElementsAre("query SerialTail"));
  EXPECT_EQ(fake.owner.outcome, Outcome::Rejected);
}

TEST(Binder, WaitsForAnEarlierRunOnlyOnceNothingCanRejectIt) {
  Fake fake;
  fake.request.after = Fake::handle<EventHandle>("Earlier");
  fake.lent.previous_caller = Fake::handle<StreamHandle>("other");
  fake.log.reset(2);
  EXPECT_EQ(fake.submit().outcome, Outcome::Partial);
  EXPECT_THAT(fake.lines(), ElementsAre("query SerialTail", "caller wait Earlier", "caller clear"));
}

TEST(Binder, AFailedWaitForAnEarlierRunIsACleanRejection) {
  Fake fake;
  fake.request.after = Fake::handle<EventHandle>("Earlier");
  fake.log.reset(0);
  EXPECT_EQ(fake.submit().error, (Failure{DriverLog::kFirstFault, Step::WaitEarlier}));
  EXPECT_THAT(fake.lines(), ElementsAre("caller wait Earlier"));
  EXPECT_EQ(fake.owner.outcome, Outcome::Rejected);
}

TEST(Binder, AFailedAcquireGetsNoFinish) {
  Fake fake;
  fake.refusal = Status::Poisoned;
  const Result result = fake.submit();
  EXPECT_EQ(result.outcome, Outcome::Rejected);
  EXPECT_EQ(result.error, (Failure{Status::Poisoned, Step::Acquire}));
  EXPECT_EQ(fake.owner.finishes, 0);
  EXPECT_TRUE(fake.lines().empty());
}

void expect_refused(Status status, const std::function<void(Fake&)>& spoil) {
  Fake fake;
  spoil(fake);
  EXPECT_EQ(fake.submit().error.status, status);
  EXPECT_EQ(fake.owner.finishes, 1);
  EXPECT_EQ(fake.owner.outcome, Outcome::Rejected);
  EXPECT_TRUE(fake.lines().empty());
}

TEST(Preflight, RefusesEachNullOrEqualHandle) {
  const auto each = [](auto handles_of, std::size_t count, Status null, Status equal) {
    for (std::size_t i = 0; i < count; ++i) {
      expect_refused(null, [&](Fake& fake) { *handles_of(fake)[i] = nullptr; });
      for (std::size_t k = 0; k < i; ++k) {
        expect_refused(equal, [&](Fake& fake) { *handles_of(fake)[i] = *handles_of(fake)[k]; });
      }
    }
  };
  const auto streams = [](Fake& fake) {
    return std::array{&fake.request.caller, &fake.lent.control, &fake.lent.compute};
  };
  const auto events = [](Fake& fake) {
    auto& [a, b, c, d, e] = fake.lent.events;
    return std::array{&a, &b, &c, &d, &e};
  };
  each(streams, 3, Status::NullStream, Status::EqualStreams);
  each(events, 5, Status::NullEvent, Status::EqualEvents);
  expect_refused(Status::NullFunction, [](Fake& fake) { fake.lent.driver = nullptr; });
  expect_refused(Status::NullFunction, [](Fake& fake) { fake.lent.scheduler = nullptr; });
  expect_refused(Status::NullFunction, [](Fake& fake) { fake.lent.workers = nullptr; });
}

TEST(Preflight, RefusesPacketsAndRegionsOutOfBounds) {
  expect_refused(Status::BadPacket, [](Fake& fake) { fake.request.packet.bytes = {}; });
  expect_refused(Status::BadPacket, [](Fake& fake) { fake.lent.packet_bytes = 65; });
  expect_refused(Status::BadPlaceholder, [](Fake& fake) { fake.request.packet.placeholders = {}; });
  expect_refused(Status::BadPlaceholder, [](Fake& fake) { fake.given[0].data_offset = 40; });
  for (const Placeholder bad : {Placeholder{64, 0}, {4, 0}, {0, 64}, {0xfffffff8, 0}}) {
    expect_refused(Status::BadPlaceholder, [&](Fake& fake) { fake.prepared = fake.given = {bad}; });
  }
  constexpr auto kTop = std::numeric_limits<std::uintptr_t>::max();
  for (const Region bad : {Region{0, 8192}, {4096, 0}, {4096, kTop}, {kTop, 2}}) {
    expect_refused(Status::BadRegion, [&](Fake& fake) { fake.lent.clear = bad; });
  }
  for (const Region bad : {Region{4092, 8}, {4110, 4}, {4100, 0}, {4100, kTop}}) {
    expect_refused(Status::BadRegion, [&](Fake& fake) { fake.lent.cancel = bad; });
  }
}

TEST(Preflight, RefusesBadSizesThatTheOwnerAgreesWith) {
  constexpr auto kTop = std::numeric_limits<std::uintptr_t>::max();
  for (const Region bad : {Region{0, 64}, {4096, 0}, {kTop - 8, 64}, {4096, 1UL << 32U}}) {
    expect_refused(Status::BadPacket, [&](Fake& fake) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      fake.request.packet.bytes = {reinterpret_cast<std::byte*>(bad.address), bad.bytes};
      fake.lent.packet_bytes = bad.bytes;
    });
  }
  expect_refused(Status::BadPlaceholder, [](Fake& fake) {
    fake.request.packet.bytes = std::span(fake.bytes).first(fake.lent.packet_bytes = 63);
    fake.prepared = fake.given = {{{56, 0}}};
  });
  expect_refused(Status::BadRegion, [](Fake& fake) {
    fake.lent.kind = Kind::Ordered;
    fake.lent.clear = {};
  });
}

TEST(Binder, ACompensationRepeatsNoStepThatWasDone) {
  for (const Kind kind : {Kind::Handshake, Kind::Ordered}) {
    Fake fake;
    fake.lent.kind = kind;
    fake.log.reset(kSubmitCalls - 1);
    EXPECT_EQ(fake.submit().error.step, Step::RecordSerialTail);
    EXPECT_EQ(fake.lines().size(), kSubmitCalls);
  }
}

TEST(Binder, OfSeveralErrorsOfACompensationTheFirstIsReturned) {
  Fake fake;
  fake.log.reset(6, 7);
  fake.join = Status::InvalidHandle;
  EXPECT_EQ(fake.submit().compensation, (Failure{DriverLog::kSecondFault, Step::Cancel}));
  EXPECT_EQ(fake.lines().back(), "caller wait ComputeDone");
}

TEST(Binder, SurvivesAFaultAtEachCallAndAtEachCallAfterIt) {
  int compensations_failed = 0;
  for (const Kind kind : {Kind::Handshake, Kind::Ordered}) {
    for (std::size_t first = 0; first <= kSubmitCalls; ++first) {
      for (std::size_t later = 1; later <= kCompensationCalls + 1; ++later) {
        SCOPED_TRACE(testing::Message() << "faults at " << first << " and " << later << " after");
        Fake fake;
        fake.lent.kind = kind;
        fake.lent.previous_caller = Fake::handle<StreamHandle>("other");
        fake.log.reset(first, first + later);
        const Result result = fake.submit();
        expect_sound_failure(fake.log, fake.owner, fake.request.caller, result);
        EXPECT_LE(fake.log.calls().size(), first + 1 + kCompensationCalls);
        compensations_failed += result.compensation ? 1 : 0;
      }
    }
  }
  EXPECT_GT(compensations_failed, 30);
}

TEST(Binder, ATraceHasEachStepWithItsStreamAndResult) {
  Fake fake;
  fake.log.reset(6, 8);
  Trace trace;
  const Result result = fake.submit(&trace);
  EXPECT_EQ(result.error.step, Step::LaunchScheduler);
  EXPECT_EQ(result.compensation.step, Step::RecordControlDone);
  const auto steps = trace.entries().subspan(2);
  ASSERT_EQ(steps.size(), fake.log.calls().size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const DriverLog::Call& call = fake.log.calls()[i];
    EXPECT_EQ(name(role_of(steps[i].step)), reinterpret_cast<char*>(call.stream));
    EXPECT_EQ(steps[i].status == Status::Ok, call.ok);
    EXPECT_EQ(steps[i].compensates, i > 6);
  }
}

TEST(Binder, ATraceNamesTheStepsOfItsLastSubmitAlone) {
  Fake fake;
  Trace trace;
  trace.size = 1;
  fake.request.after = Fake::handle<EventHandle>("Earlier");
  fake.submit(&trace);
  std::vector<std::string> lines;
  for (const Trace::Entry& entry : trace.entries())
    lines.emplace_back(name(role_of(entry.step))).append(": ").append(name(entry.step));
  EXPECT_THAT(lines,
              ElementsAre("host: acquire", "host: preflight", "caller: wait earlier run",
                          "caller: clear", "caller: record Start", "compute: wait to compute",
                          "compute: launch workers", "compute: record ComputeDone",
                          "control: wait to schedule", "control: launch scheduler",
                          "control: record ControlDone", "caller: wait ControlDone",
                          "caller: wait ComputeDone", "caller: record SerialTail"));
}

}  // namespace
}  // namespace lanewise::binder
