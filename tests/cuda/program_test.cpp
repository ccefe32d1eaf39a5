// The C++ interface on a GPU, and what only the fake driver can show.

#include <cuda.h>

#include <lanewise/lanewise.hpp>

#include "../cpp/support.hpp"
#include "base/library.hpp"
#include "call/call.hpp"
#include "ops/op.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/handles.hpp"

namespace lanewise {
namespace {

using testing::Each;
using testing::ElementsAre;

const auto& scaled_add() {
  static const auto formula = pointwise([](auto a, auto x, auto y) { return a * x + y; }, "axpy");
  return formula;
}

/// Floats that the host and the GPU both reach.
struct SharedFloats {
  SharedFloats(std::int64_t count, float value)
      : memory(allocate(runtime::cuda::Device::open(0),
                        static_cast<std::size_t>(count) * sizeof value,
                        runtime::MemoryKind::Shared)),
        values(static_cast<float*>(memory.get()), static_cast<std::size_t>(count)),
        view(View(values.data(), {count}).on("cuda")) {
    std::ranges::fill(values, value);
  }
  std::vector<float> read() const { return {values.begin(), values.end()}; }

  runtime::Memory memory;
  std::span<float> values;
  View view;
};

TEST(CudaCalls, WithNoStreamAreSynchronous) {
  const SharedFloats x(3, 1);
  const Array made = scaled_add()(2, x.view, x.view);
  EXPECT_EQ(made.device(), "cuda:0");
  float on_host = 10;
  scaled_add().into({x.view}, View(&on_host, {}), made, 1);
  EXPECT_THAT(x.read(), Each(31));
  EXPECT_EQ(scaled_add().explain(2, made, made).target, Target::Cuda);
  EXPECT_THAT([&] { scaled_add()(2, x.view, x.read()); },
              refuses(ErrorKind::Value, "is on cpu, but argument '1' is on cuda:0"));
  const View crooked(reinterpret_cast<char*>(x.values.data()) + 1, DType::Float32, {2}, {1}, false);
  EXPECT_THAT([&] { scaled_add()(2, crooked.on("cuda"), 1); },
              refuses(ErrorKind::Value, "argument '1' is not aligned"));
}

TEST(CudaCalls, ReduceDirectlyAndInAProgram) {
  const SharedFloats x(40'000, 2);
  const SharedFloats found(1, 0);
  scaled_add().into({found.view}, 1, sum(x.view, {.keepdims = true}), 0);
  EXPECT_THAT(found.read(), ElementsAre(80'000));
  const auto step = [](auto in, auto out) {
    scaled_add().into({out}, 2, mean(scaled_add()(3, in, 1), {.keepdims = true}), 0);
  };
  prepare(step, x.view, found.view)(x.view, found.view);
  EXPECT_THAT(found.read(), ElementsAre(14));
}

TEST(CudaCalls, OnCopiesWaitForFaultsOnlyIfTheirFrontendDoes) {
  struct OnDefaultStream final : call::Frontend {
    char* allocate(const call::NewOutput& /*output*/) override { return nullptr; }
    std::shared_ptr<const void> hold() override { return nullptr; }
    std::optional<StreamHandle> stream_on(Place /*place*/) const override { return nullptr; }
    bool waits_for_faults() const override { return waits; }
    bool waits = true;
  } frontend;
  ops::FormulaBuilder builder("power", {"x"});
  const ops::StepId power = builder.apply(ops::find_op("pow"), std::array<ops::StepId, 2>{0, 0});
  const auto formula = std::move(builder).finish({power});
  // Read as integers, these are negative.
  const SharedFloats x(3, -1);
  const std::array<std::int64_t, 1> shape{2};
  const std::int64_t stride = sizeof(std::int32_t);
  const auto from = [&](std::size_t first) {
    return Operand::array(&x.values[first], DType::Int32, shape, &stride, 1, true,
                          {Target::Cuda, 0});
  };
  const std::array overlapping{from(0), from(1)};
  const auto call = [&] {
    call::run({*formula, overlapping, {Framework::NumPy, DType::Float64}, {}, 1}, frontend);
  };
  EXPECT_THAT(call, refuses(ErrorKind::Value, "negative integer power"));
  frontend.waits = false;
  EXPECT_NO_THROW(call());
  runtime::cuda::Device& device = runtime::cuda::Device::open(0);
  EXPECT_EQ(device.synchronize_stream(device.default_stream(), runtime::kForever), Status::Ok);
  runtime::collect();
}

TEST(CudaPrograms, RunEagerlyAndFromAGraph) {
  const SharedFloats x(5, 1);
  const Program step = prepare(
      [](auto array, auto a) { scaled_add().into({array}, 1, scaled_add()(a, array, 0), 1); },
      x.view, 0.0);
  step(x.view, 3.0);
  EXPECT_THAT(x.read(), Each(4));
  const Stream stream("cuda");
  const Graph graph = capture(stream, [&] { step(x.view, 2.0); });
  step.close();
  graph.replay();
  graph.replay();
  stream.synchronize();
  EXPECT_THAT(x.read(), Each(19));
}

class CudaFake : public testing::Test {
 protected:
  void SetUp() override {
    const Library library("libcuda.so.1");
    if (!library.find("fake_reset", reset)) GTEST_SKIP() << "the driver is real";
    library.find("fake_skip_wait", skip_wait);
    library.find("fake_fail", fail);
    library.find("fake_count", count);
  }
  void TearDown() override {
    if (reset != nullptr) reset(0);
  }

  /// A kernel, a program and a kernel on a stream, all after a kernel on the default one.
  struct Sandwich {
    void enqueue() const {
      const StreamScope scope(stream);
      step(x.view, 3.0);
      scaled_add().into({x.view}, 10, x.view, 0);
    }
    /// Whether each ran after the last, and with its own arguments.
    bool is_right(bool captured) const {
      runtime::cuda::Device& device = runtime::cuda::Device::open(0);
      std::ranges::fill(x.values, 100);
      const Region all{reinterpret_cast<std::uintptr_t>(x.values.data()), x.values.size_bytes()};
      EXPECT_EQ(device.fill(device.default_stream(), all, 0), Status::Ok);
      captured ? capture(stream, [&] { enqueue(); }).replay() : enqueue();
      stream.synchronize();
      return x.values[0] == 30;
    }
    /// Leaves other arguments on the device.
    void settle() const {
      runtime::cuda::Device& device = runtime::cuda::Device::open(0);
      EXPECT_EQ(device.synchronize_stream(device.default_stream(), runtime::kForever), Status::Ok);
      EXPECT_EQ(device.synchronize(runtime::kForever), Status::Ok);
      step(x.view, 7.0);
    }

    SharedFloats x{1, 0};
    Stream stream{"cuda"};
    Program step =
        prepare([](auto array, auto a) { scaled_add().into({array}, 1, array, a); }, x.view, 0.0);
  };

  void (*reset)(unsigned seed) = nullptr;
  void (*skip_wait)(long which) = nullptr;
  void (*fail)(const char* name, long which, int result) = nullptr;
  long (*count)(const char* name) = nullptr;
};

TEST_F(CudaFake, EachWaitOfALaunchIsNeeded) {
  const Sandwich sandwich;
  const auto goes_wrong_without = [&](long wait, bool captured) {
    for (unsigned seed = 0; seed < 40; ++seed) {
      reset(seed);
      sandwich.settle();
      reset(seed);
      skip_wait(wait);
      try {
        if (!sandwich.is_right(captured)) return true;
      } catch (const Error&) {
        return true;
      }
    }
    return false;
  };
  // Eagerly: for the default stream, Start, ControlDone on the compute stream, and the two joins.
  // The join of the control stream follows from the others, unless a submit fails: see below.
  std::vector<bool> needed;
  for (long wait = -1; wait < 5; ++wait) needed.push_back(goes_wrong_without(wait, false));
  EXPECT_THAT(needed, ElementsAre(false, true, true, true, false, true));
  // In a capture the wait for the default stream comes last, at the replay.
  needed.clear();
  for (const long wait : {-1, 3, 4}) needed.push_back(goes_wrong_without(wait, true));
  EXPECT_THAT(needed, ElementsAre(false, true, true));
}

TEST_F(CudaFake, TheJoinOfTheControlStreamSavesACaptureWhoseSubmitFailed) {
  for (const bool joins : {true, false}) {
    const Sandwich sandwich;
    reset(0);
    fail("cuStreamWaitEvent", 1, CUDA_ERROR_INVALID_VALUE);
    if (!joins) skip_wait(2);
    const auto record = [&] {
      capture(sandwich.stream, [&] {
        EXPECT_THAT([&] { sandwich.enqueue(); },
                    refuses(ErrorKind::Runtime, "cuStreamWaitEvent gave CUDA_ERROR_INVALID_VALUE"));
      });
    };
    if (joins) {
      EXPECT_NO_THROW(record());
    } else {
      EXPECT_THAT(record, refuses(ErrorKind::Runtime, "CUDA_ERROR_STREAM_CAPTURE_UNJOINED"));
    }
  }
}

TEST_F(CudaFake, ALaunchAllocatesLoadsAndWaitsForNothing) {
  const Sandwich sandwich;
  for (int warm = 0; warm < 2; ++warm) ASSERT_TRUE(sandwich.is_right(false));
  reset(0);
  {
    const StreamScope scope(sandwich.stream);
    sandwich.step(sandwich.x.view, 1.0);
  }
  for (const char* name :
       {"cuMemAlloc", "cuMemAllocFromPoolAsync", "cuMemHostAlloc", "cuEventCreate",
        "cuModuleLoadData", "cuModuleGetFunction", "cuStreamSynchronize"})
    EXPECT_EQ(count(name), 0) << name;
  EXPECT_EQ(count("cuLaunchKernel"), 2);
  sandwich.stream.synchronize();
}

TEST_F(CudaFake, AnOutputIsNeitherZeroedNorGivenBackUntilThePoolIsEmptied) {
  long (*spare_bytes)() = nullptr;
  ASSERT_TRUE(Library("libcuda.so.1").find("fake_spare_bytes", spare_bytes));
  const SharedFloats x(1000, 1);
  scaled_add()(2, x.view, x.view);
  empty_pool();
  reset(0);
  scaled_add()(2, x.view, x.view);
  EXPECT_EQ(count("cuMemFreeAsync"), 1);
  EXPECT_EQ(count("cuMemsetD8Async"), 0);
  EXPECT_EQ(count("cuStreamSynchronize"), 1) << "only the call's own wait for its kernel";
  ASSERT_EQ(runtime::cuda::Device::open(0).synchronize(runtime::kForever), Status::Ok);
  const runtime::Memory later =
      allocate(runtime::cuda::Device::open(0), 1, runtime::MemoryKind::Device);
  EXPECT_GT(spare_bytes(), 0);
  EXPECT_EQ(count("cuMemPoolTrimTo"), 0);
  empty_pool();
  EXPECT_EQ(spare_bytes(), 0);
}

/// Each of these would let a wrong use of the driver pass.
TEST_F(CudaFake, EnforcesTheRulesOfCapture) {
  const runtime::cuda::Api& api = runtime::cuda::api();
  runtime::cuda::RawContext context = nullptr;
  ASSERT_EQ(api.DevicePrimaryCtxRetain(&context, 0), Status::Ok);
  StreamHandle stream = nullptr;
  EXPECT_EQ(api.StreamCreate.function(&stream, 1), CUDA_ERROR_INVALID_CONTEXT);
  api.CtxPushCurrent(context);
  runtime::cuda::RawEvent event = nullptr;
  runtime::cuda::RawGraph graph = nullptr;
  runtime::cuda::Address address = 0;
  api.StreamCreate(&stream, CU_STREAM_DEFAULT);
  api.EventCreate(&event, CU_EVENT_DISABLE_TIMING);
  api.EventRecord(event, stream);
  const std::vector<std::pair<int, std::function<int()>>> illegal{
      {900, [&] { return api.StreamQuery.function(stream); }},
      {900, [&] { return api.EventQuery.function(event); }},
      {900, [&] { return api.MemAlloc.function(&address, 8); }},
      {905, [&] { return api.StreamWaitEvent.function(stream, event, 0); }},
      {906, [&] { return api.EventRecord.function(event, nullptr); }},
      {907,
       [&] { return api.EventRecord.function(event, stream) + api.EventQuery.function(event); }},
  };
  for (const auto& [code, call] : illegal) {
    ASSERT_EQ(api.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), Status::Ok);
    EXPECT_EQ(call(), code);
    EXPECT_EQ(api.StreamEndCapture.function(stream, &graph), 901);
  }
  api.EventDestroy(event);
  api.StreamDestroy(stream);
  api.CtxPopCurrent(&context);
}

}  // namespace
}  // namespace lanewise
