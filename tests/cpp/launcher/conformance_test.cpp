// What every back end's runtime::Device must do. A back end adds a Kit to the list at the end.
#include <thread>

#include "codegen/llvm/compiler.hpp"
#include "rig.hpp"

namespace lanewise::runtime {
namespace {

using enum Status;

/// The module's one function does `*word = *word * 10 + digit`. Its packet begins with a
/// placeholder for one of these.
struct Append {
  void* word;
  std::uint32_t digit;
};

struct Kit {
  Device& (*device)();
  /// A module that defines `append`.
  std::string (*image)();
};

class Conformance : public testing::TestWithParam<Kit> {
 protected:
  void SetUp() override { ASSERT_EQ(device.find(module.get(), "append", function), Ok); }
  void TearDown() override { EXPECT_EQ(device.synchronize(kPatience), Ok); }

  Status append(const Stream& stream, std::uint32_t digit) {
    struct {
      const Append* placeholder;
      Append data;
    } packet{nullptr, {device.on_device(word), digit}};
    const std::array<Placeholder, 1> placeholders{{{0, sizeof(void*)}}};
    const Status status = device.launch(
        stream.get(), function, {std::as_writable_bytes(std::span(&packet, 1)), placeholders});
    packet = {};
    return status;
  }

  void order(const Stream& earlier, const Stream& later) {
    EXPECT_EQ(device.record(earlier.get(), event.get()), Ok);
    EXPECT_EQ(device.wait(later.get(), event.get()), Ok);
  }

  /// The digits so far, once `stream` has finished. They start again.
  std::uint32_t digits(const Stream& stream) {
    EXPECT_EQ(device.synchronize_stream(stream.get(), kPatience), Ok);
    return std::exchange(*word, 0);
  }

  void begin(const Stream& stream) { EXPECT_EQ(device.begin_capture(stream.get()), Ok); }
  Status end(const Stream& stream) {
    GraphHandle made = nullptr;
    const Status status = device.end_capture(stream.get(), made);
    graph = {device, made};
    return status;
  }

  /// `illegal` must be refused under capture, after which the stream must work.
  void expect_refused(Status expected, const std::function<Status()>& illegal) {
    begin(a);
    EXPECT_EQ(illegal(), expected);
    EXPECT_EQ(end(a), device.capabilities().refusal_invalidates_capture ? CaptureInvalidated : Ok);
    EXPECT_EQ(append(a, 7), Ok);
    EXPECT_EQ(digits(a), 7);
  }

  Device& device = GetParam().device();
  Module module = load(device, GetParam().image());
  FunctionHandle function = nullptr;
  Memory memory = allocate(device, sizeof(std::uint32_t), MemoryKind::Shared);
  std::uint32_t* word = static_cast<std::uint32_t*>(memory.get());
  Stream a = make_stream(device);
  Stream b = make_stream(device);
  Stream c = make_stream(device);
  Event event = make_event(device);
  Graph graph;
  Gate gate;
};

TEST_P(Conformance, AStreamIsAsynchronousAndInOrder) {
  gate.block(device, a.get());
  for (const std::uint32_t digit : {1U, 2U, 3U}) EXPECT_EQ(append(a, digit), Ok);
  EXPECT_EQ(device.synchronize_stream(a.get(), std::chrono::milliseconds(2)), NotReady);
  EXPECT_EQ(append(b, 9), Ok);
  EXPECT_EQ(digits(b), 9);
  gate.open();
  EXPECT_EQ(digits(a), 123);
}

TEST_P(Conformance, FillsAndCopiesRunInOrder) {
  for (const std::size_t size : {3U, 16U, 100'000U}) {
    const Memory block = allocate(device, size, MemoryKind::Device);
    std::vector<std::uint8_t> host(size, 1);
    EXPECT_EQ(device.copy(a.get(), block.get(), host.data(), size), Ok);
    EXPECT_EQ(device.fill(a.get(), {reinterpret_cast<std::uintptr_t>(block.get()), size - 1}, 5),
              Ok);
    EXPECT_EQ(device.copy(a.get(), host.data(), block.get(), size), Ok);
    EXPECT_EQ(device.synchronize_stream(a.get(), kPatience), Ok);
    EXPECT_EQ(std::count(host.begin(), host.end() - 1, 5), size - 1);
    EXPECT_EQ(host.back(), 1);
  }
}

TEST_P(Conformance, AWaitIsForTheRecordThatCameBeforeIt) {
  EXPECT_EQ(device.query(event.get()), Ok);
  EXPECT_EQ(device.wait(b.get(), event.get()), Ok);
  gate.block(device, a.get());
  EXPECT_EQ(append(a, 1), Ok);
  order(a, b);
  EXPECT_EQ(device.query(event.get()), NotReady);
  EXPECT_EQ(device.record(c.get(), event.get()), Ok);
  EXPECT_EQ(device.synchronize_event(event.get(), kPatience), Ok);
  EXPECT_EQ(append(b, 2), Ok);
  EXPECT_EQ(device.synchronize_stream(b.get(), std::chrono::milliseconds(2)), NotReady);
  gate.open();
  EXPECT_EQ(digits(b), 12);
}

TEST_P(Conformance, FunctionsOnManyStreamsRunAtOnce) {
  if (!device.capabilities().concurrent_streams) GTEST_SKIP() << "streams need not run at once";
  std::vector<Stream> blocked;
  for (int i = 0; i < 12; ++i) gate.block(device, blocked.emplace_back(make_stream(device)).get());
  const auto open = [](void* closed) noexcept { static_cast<Gate*>(closed)->open(); };
  EXPECT_EQ(device.call(a.get(), open, &gate), Ok);
  EXPECT_EQ(device.synchronize(kPatience), Ok);
}

TEST_P(Conformance, AFullQueueLosesNothing) {
  Random random(1);
  std::uint32_t expected = 0;
  std::vector<std::byte> bytes(20'000);
  gate.block(device, a.get());
  const std::jthread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    gate.open();
  });
  for (std::uint32_t i = 0; i < 3000; ++i) {
    const auto size = static_cast<std::uint32_t>(random.between(4, 2500) * 8);
    const Append data{device.on_device(word), i};
    const std::array<Placeholder, 1> last{{{0, size - std::uint32_t{sizeof data}}}};
    std::memcpy(&bytes[size - sizeof data], &data, sizeof data);
    ASSERT_EQ(device.launch(a.get(), function, {std::span(bytes).first(size), last}), Ok);
    expected = expected * 10 + i;
    if (i % 8 == 0) {  // Before the early digits are shifted out.
      const auto fold = [](void* sum) noexcept {
        *static_cast<std::uint32_t*>(sum) ^= *static_cast<std::uint32_t*>(sum) >> 13U;
      };
      ASSERT_EQ(device.call(a.get(), fold, word), Ok);
      fold(&expected);
    }
  }
  EXPECT_EQ(digits(a), expected);
}

TEST_P(Conformance, WorkOutlivesItsStreamAndKeepsWhatItWasGiven) {
  auto kept = std::make_shared<int>();
  const std::weak_ptr<int> watched = kept;
  gate.block(device, a.get());
  EXPECT_EQ(append(a, 4), Ok);
  retain(device, a.get(), use_of(std::move(kept)));
  order(a, b);
  EXPECT_EQ(a.close(), Ok);
  EXPECT_EQ(event.close(), Ok);
  collect();
  EXPECT_FALSE(watched.expired());
  gate.open();
  EXPECT_EQ(digits(b), 4);
  collect();
  EXPECT_TRUE(watched.expired());
}

TEST_P(Conformance, CaptureFollowsForksAndChainedJoins) {
  begin(a);
  EXPECT_EQ(append(a, 1), Ok);
  order(a, b);
  EXPECT_EQ(capture_of(device, b.get()), capture_of(device, a.get()));
  EXPECT_EQ(capture_of(device, c.get()), kNoCapture);
  EXPECT_EQ(append(b, 2), Ok);
  order(b, c);
  EXPECT_EQ(append(c, 3), Ok);
  order(c, a);
  EXPECT_EQ(append(a, 4), Ok);
  ASSERT_EQ(end(a), Ok);
  EXPECT_EQ(capture_of(device, b.get()), kNoCapture);
  EXPECT_EQ(digits(a), 0);

  gate.block(device, b.get());  // A replay does not run on the streams that were captured.
  EXPECT_EQ(device.replay(c.get(), graph.get()), Ok);
  EXPECT_EQ(device.replay(c.get(), graph.get()), Ok);
  EXPECT_EQ(append(c, 5), Ok);
  EXPECT_EQ(digits(c), 123412345);
  gate.open();
}

TEST_P(Conformance, AGraphsReplaysDoNotOverlapAndOutliveIt) {
  auto kept = std::make_shared<int>();
  const std::weak_ptr<int> watched = kept;
  begin(a);
  EXPECT_EQ(append(a, 1), Ok);
  gate.block(device, a.get());
  EXPECT_EQ(append(a, 2), Ok);
  retain(device, a.get(), use_of(std::move(kept)));
  ASSERT_EQ(end(a), Ok);
  for (const Stream* stream : {&a, &b, &c})
    EXPECT_EQ(device.replay(stream->get(), graph.get()), Ok);
  EXPECT_EQ(graph.close(), Ok);
  collect();
  EXPECT_FALSE(watched.expired());
  gate.open();
  EXPECT_EQ(device.synchronize(kPatience), Ok);
  EXPECT_EQ(*word, 121212);
  collect();
  EXPECT_TRUE(watched.expired());
}

TEST_P(Conformance, AnUnjoinedStreamFailsTheCapture) {
  const auto unjoined = [&](auto after_fork) {
    begin(a);
    order(a, b);
    after_fork();
    EXPECT_EQ(end(a), CaptureUnjoined);
    EXPECT_EQ(graph.get(), nullptr);
  };
  unjoined([&] {
    order(b, a);
    EXPECT_EQ(append(b, 1), Ok);
  });
  if (device.capabilities().strict_joins) {
    unjoined([] {});
    unjoined([&] {
      order(b, a);
      EXPECT_EQ(device.record(b.get(), event.get()), Ok);
    });
  }
  EXPECT_EQ(append(b, 7), Ok);
  EXPECT_EQ(digits(b), 7);
}

TEST_P(Conformance, ACaptureEndsWhereItBegan) {
  begin(a);
  order(a, b);
  order(b, a);
  EXPECT_EQ(end(b), CaptureUnmatched);
  std::jthread([&] { EXPECT_EQ(end(a), CaptureUnmatched); }).join();
  EXPECT_EQ(end(a), Ok);
}

TEST_P(Conformance, ACaptureCannotWaitOnAnEventFromOutsideIt) {
  EXPECT_EQ(device.record(b.get(), event.get()), Ok);
  EXPECT_EQ(device.synchronize_event(event.get(), kPatience), Ok);
  expect_refused(EventOutsideCapture, [&] { return device.wait(a.get(), event.get()); });

  begin(b);
  EXPECT_EQ(device.record(b.get(), event.get()), Ok);
  ASSERT_EQ(end(b), Ok);
  expect_refused(EventOfOtherCapture, [&] { return device.wait(a.get(), event.get()); });
  EXPECT_EQ(device.wait(a.get(), event.get()), EventOfOtherCapture);
  EXPECT_EQ(device.query(event.get()), EventOfOtherCapture);
}

TEST_P(Conformance, ACapturingThreadCannotQueryWaitAllocateOrLoad) {
  begin(b);
  ASSERT_EQ(end(b), Ok);
  const Graph other = std::move(graph);
  void* block = nullptr;
  ModuleHandle loaded = nullptr;
  const std::string image = GetParam().image();
  const std::vector<std::function<Status()>> calls{
      [&] { return device.query(event.get()); },
      [&] { return device.synchronize_event(event.get(), kPatience); },
      [&] { return device.synchronize_stream(a.get(), kPatience); },
      [&] { return device.synchronize_stream(b.get(), kPatience); },
      [&] { return device.synchronize(kPatience); },
      [&] { return device.allocate(8, MemoryKind::Device, block); },
      [&] { return memory.close(); },
      [&] { return device.load(image, loaded); },
      [&] { return module.close(); },
      [&] { return a.close(); },
      [&] { return device.begin_capture(a.get()); },
      [&] { return device.replay(a.get(), other.get()); },
  };
  for (const auto& call : calls) expect_refused(RefusedUnderCapture, call);
}

TEST_P(Conformance, NothingIsRetiredUnderCapture) {
  auto seen = std::make_shared<int>();
  const std::weak_ptr<int> watched = seen;
  auto holder = make_retiring<std::shared_ptr<int>>(std::move(seen));
  begin(a);
  holder.reset();
  collect();
  EXPECT_FALSE(watched.expired());
  EXPECT_EQ(end(a), Ok);
  collect();
  EXPECT_TRUE(watched.expired());
}

TEST_P(Conformance, BadHandlesAreRefused) {
  const Event host_only = make_event(device, EventKind::HostOnly);
  EXPECT_EQ(device.wait(a.get(), host_only.get()), WrongEventKind);
  EXPECT_EQ(device.wait(nullptr, event.get()), InvalidHandle);
  EXPECT_EQ(device.record(a.get(), nullptr), InvalidHandle);
  EXPECT_EQ(device.launch(a.get(), nullptr, {}), InvalidHandle);
  EXPECT_NE(device.find(module.get(), "absent", function), Ok);
  EXPECT_THROW(load(device, "not a module"), Error);
}

std::string cpu_image() {
  static const std::string image = codegen::llvm::compile(R"(
    define void @append(ptr %packet) nounwind {
      %data = load ptr, ptr %packet
      %word = load ptr, ptr %data
      %place = getelementptr ptr, ptr %data, i64 1
      %digit = load i32, ptr %place
      %old = load i32, ptr %word
      %shifted = mul i32 %old, 10
      %new = add i32 %shifted, %digit
      store i32 %new, ptr %word
      ret void
    })",
                                                          codegen::llvm::host_isa());
  return image;
}

std::string cuda_image() {
  static const std::string image = compile_for_gpu(R"(
    struct Append { unsigned* word; unsigned digit; };
    struct Packet { unsigned long long offset; unsigned data[5000]; };
    extern "C" __global__ void append(const __grid_constant__ Packet packet) {
      const Append& data = *(const Append*)((const char*)&packet + packet.offset);
      *data.word = *data.word * 10 + data.digit;
    })");
  return image;
}

std::string ascend_image() {
  static const std::string image = compile_for_npu(kAppendInAscendC);
  return image;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Conformance, testing::Values(Kit{cpu::device, cpu_image}));
INSTANTIATE_TEST_SUITE_P(Cuda, Conformance,
                         testing::Values(Kit{[]() -> Device& { return gpu(); }, cuda_image}));
INSTANTIATE_TEST_SUITE_P(Ascend, Conformance,
                         testing::Values(Kit{[]() -> Device& { return npu(); }, ascend_image}));

}  // namespace
}  // namespace lanewise::runtime
