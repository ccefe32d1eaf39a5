#include <lanewise/lanewise.hpp>

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>

#include "launcher/rig.hpp"

namespace {
/// Of every thread.
std::atomic<int> allocations = 0;
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names.
#define COUNT_CALLS(name, parameters, arguments) \
  extern "C" decltype(name) __real_##name;       \
  extern "C" auto __wrap_##name parameters {     \
    ++allocations;                               \
    return __real_##name arguments;              \
  }
COUNT_CALLS(aligned_alloc, (std::size_t alignment, std::size_t bytes), (alignment, bytes))
COUNT_CALLS(calloc, (std::size_t count, std::size_t bytes), (count, bytes))
COUNT_CALLS(malloc, (std::size_t bytes), (bytes))
COUNT_CALLS(mmap, (void* at, std::size_t bytes, int access, int flags, int file, off_t offset),
            (at, bytes, access, flags, file, offset))
COUNT_CALLS(pthread_create,
            (pthread_t * thread, const pthread_attr_t* how, void* (*entry)(void*), void* data),
            (thread, how, entry, data))
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return operator new(bytes, std::nothrow);
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  std::free(block);
}

namespace lanewise {
namespace {

template <class Work>
int allocations_in(Work work) {
  const int before = allocations;
  work();
  return allocations - before;
}

TEST(Allocation, ACacheHitAllocatesNothing) {
  const auto formula = pointwise([](auto x, auto y, auto a) { return tanh(x) * (a + 1) + y; });
  std::vector<float> in(std::size_t{600} * 600);
  std::vector<float> out(in.size());
  const auto both = [&](const std::vector<std::int64_t>& shape, std::vector<std::int64_t> strides) {
    return std::pair(View(in.data(), shape, std::move(strides)), View(out.data(), shape));
  };
  for (const auto& views : {both({16}, {1}), both({600, 600}, {600, 1}), both({600, 600}, {1, 600}),
                            both({9000, 3}, {0, 1}), both({9000, 3}, {1, 0}), both({99}, {7})}) {
    const auto call = [&] { formula.into({views.second}, views.first, views.second, 0.5); };
    EXPECT_GT(allocations_in(call), 0) << "a miss allocates, so the count must see it";
    EXPECT_EQ(allocations_in(call), 0);
  }
}

TEST(Allocation, ACallWithStagesAllocatesNothingOnAHit) {
  const auto formula = pointwise([](auto x, auto angle) { return x * cos(angle); });
  // Scratch that a thread keeps, and scratch from the pool.
  for (const std::int64_t columns : {1000, 100'000}) {
    std::vector<float> data(static_cast<std::size_t>(9 * columns));
    const View angle(data.data(), {columns});
    const View x(data.data() + columns, {8, columns});
    ASSERT_THAT(formula.explain(x, angle).summary, testing::HasSubstr("hoisted"));
    const auto call = [&] { formula.into({x}, x, angle); };
    call();
    EXPECT_EQ(allocations_in(call), 0);
  }
}

/// What a submit did, from `acquire` to `finish`, that it must not. `extra` runs in that span.
std::vector<std::string_view> breaches(
    Rig& rig, Job& job, StreamHandle caller, const std::function<void()>& extra = [] {}) {
  struct Meddler final : binder::Owner {
    Meddler(Owner& given, const std::function<void()>& work) : inner(given), extra(work) {}
    Status acquire(const binder::Request& request, binder::Lease& lease) noexcept override {
      return inner.acquire(request, lease);
    }
    void finish(const binder::Request& request, binder::Outcome outcome) noexcept override {
      extra();
      inner.finish(request, outcome);
    }
    Owner& inner;
    const std::function<void()>& extra;
  } owner(rig.context, extra);

  rig.context.freeze();
  rig.device.log.reset();
  binder::Result result;
  binder::Trace trace;
  const int allocated =
      allocations_in([&] { result = submit(owner, job.request(caller), &trace); });
  EXPECT_FALSE(result.error);
  std::vector<std::string_view> found(allocated != 0 ? 1 : 0, "host allocation");
  constexpr std::array<std::string_view, 5> kAllowed{"clear", "record", "wait", "launch", "query"};
  for (const DriverLog::Call& call : rig.device.log.calls()) {
    if (std::ranges::count(kAllowed, call.name) == 0) found.push_back(call.name);
  }
  rig.settle();
  return found;
}

TEST(Allocation, ASubmitDoesNotAllocateSynchroniseLoadOrAskAboutCapture) {
  for (const binder::Kind kind : {binder::Kind::Handshake, binder::Kind::Ordered}) {
    Rig rig({binder::cpu::entries(kind)});
    Job job(rig.context.prepare(blueprint_of(
        {{3}}, [](auto...) { return Status::Ok; }, 1)));
    for (StreamHandle caller : {rig.first, rig.first, rig.second}) {
      EXPECT_THAT(breaches(rig, job, caller), testing::IsEmpty());
    }
  }
}

TEST(Allocation, TheShimCatchesEachOfThose) {
  Rig rig;
  Job job = rig.adder();
  Shim& device = rig.device;
  const auto expect = [&](std::string_view breach, const std::function<void()>& extra) {
    EXPECT_THAT(breaches(rig, job, rig.first, extra), testing::Contains(breach));
  };
  std::string kept;
  runtime::ModuleHandle module = nullptr;
  expect("host allocation", [&] { kept.resize(100); });
  expect("allocate", [&] { runtime::allocate(device, 8, runtime::MemoryKind::Device); });
  expect("synchronize_stream", [&] { device.synchronize_stream(rig.second, {}); });
  expect("load", [&] { device.load("", module); });
  expect("capture_of", [&] { runtime::capture_of(device, rig.first); });
}

TEST(Allocation, LaunchesAndReplaysOfAProgramAllocateNothingOnAnyThread) {
  const auto axpy = pointwise([](auto a, auto x, auto y) { return a * x + y; });
  std::vector<float> data(std::size_t{600} * 600);
  const View transposed(data.data(), {600, 600}, {1, 600});
  const std::array lists{std::vector{axpy(0, View(data.data(), {600, 600}), 0)},
                         std::vector{axpy(0, View(data.data(), {600, 600}), 0)}};
  const auto calls = [&](const auto& xs, auto a) {
    axpy.into({xs[0]}, a / 2, axpy(a, xs[0], 1), transposed);
  };
  const Program step = prepare(calls, lists[0], 1.0);
  const Stream stream;
  const Graph graph = capture(stream, [&] { step(lists[0], 3.0); });

  const auto launch = [&] {
    for (std::size_t i = 0; i < 10; ++i) step(lists[i % 2], 0.25 * static_cast<double>(i));
    const StreamScope scope(stream);
    for (int i = 0; i < 100; ++i) {
      step(lists[1], 0.5);
      graph.replay();
    }
    stream.synchronize();
  };
  EXPECT_EQ(allocations_in(launch), 0);
}

}  // namespace
}  // namespace lanewise
