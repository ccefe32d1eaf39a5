#include <lanewise/lanewise.hpp>

#include <cfenv>
#include <cmath>

#include "backends/tasks.hpp"
#include "call/batch.hpp"
#include "program/kernels.hpp"
#include "program/preparation.hpp"
#include "program/program.hpp"
#include "rig.hpp"

namespace lanewise {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

const auto& axpy() {
  static const auto formula = pointwise([](auto a, auto x, auto y) { return a * x + y; }, "axpy");
  return formula;
}

TEST(Stream, QueuedWorkKeepsItsArraysAndReportsErrorsAtSynchronize) {
  const Stream stream;
  Gate gate;
  Floats x{1, 2};
  stream.call([&] { gate.pass(); });
  {
    const StreamScope scope(stream);
    axpy().into({x}, 1, axpy()(2, x, x), 1);
  }
  stream.call([] { throw std::out_of_range("first"); });
  stream.call([] { throw std::domain_error("second"); });
  EXPECT_FALSE(stream.query());
  EXPECT_THAT(x, ElementsAre(1, 2));
  gate.open();
  EXPECT_THROW(stream.synchronize(), std::out_of_range);
  EXPECT_THAT(x, ElementsAre(4, 7));
  EXPECT_TRUE(stream.query());
}

TEST(Program, RedoesArithmeticOnNumbersAndTakesLists) {
  std::vector<Floats> data{{1, 1}, {2, 2, 2}};
  const std::vector<View> views{View(data[0].data(), {2}), View(data[1].data(), {3})};
  const auto scale = [](const auto& arrays, auto base, auto power) {
    const auto factor = derive([](double b, int n) { return std::pow(b, n); }, base, power + 1);
    for (const View& x : arrays) axpy().into({x}, -(1 - factor), axpy()(0, x, x), x);
  };
  const Program step = prepare(scale, views, 7.0, 0);
  EXPECT_THAT(data[0], Each(1));
  step(views, 2.0, 2);
  EXPECT_THAT(data[0], Each(8));
  EXPECT_THAT(data[1], Each(16));

  EXPECT_THAT([&] { step(views, 2.0); }, refuses(ErrorKind::Type, "takes 3 arguments"));
  EXPECT_THAT([&] { step(views, 2, 2); }, refuses(ErrorKind::Type, "argument 1 is an integer"));
  EXPECT_THAT([&] { step(views[0], 2.0, 2); }, refuses(ErrorKind::Type, "for a list of 2 arrays"));
  EXPECT_THAT(
      [&] {
        step(std::vector{views[1], views[0]}, 2.0, 2);
      },
      refuses(ErrorKind::Value, "argument 0[0] has shape (3,)"));
  step.close();
  EXPECT_THAT([&] { step(views, 2.0, 2); }, refuses(ErrorKind::Runtime, "the program is closed"));
}

TEST(Program, StandInsHaveNoDataAndCannotEscape) {
  Floats x{1};
  std::optional<View> array;
  std::optional<Number<int>> number;
  const Program step = prepare(
      [&](auto given, auto n) {
        EXPECT_THAT([&] { given.address(); }, refuses(ErrorKind::Type, "has no data"));
        array = given;
        number = 6 / n;
      },
      x, 2);
  EXPECT_THAT([&] { axpy()(1, *array, 1); },
              refuses(ErrorKind::Type, "argument '1' is a stand-in"));
  EXPECT_THAT([&] { *number + 1; }, refuses(ErrorKind::Type, "outside the prepare"));
  EXPECT_THAT([&] { step(x, 0); }, refuses(ErrorKind::ZeroDivision, "divided by zero"));
}

TEST(Program, RefusesAQuotientThatWouldTrap) {
  Floats x{0};
  const Program step =
      prepare([](auto y, auto a, auto b) { axpy().into({y}, a / b, 1, y); }, x, 6, 3);
  constexpr int kLeast = std::numeric_limits<int>::min();
  EXPECT_THAT([&] { step(x, kLeast, -1); }, refuses(ErrorKind::Overflow, "divided by -1"));
  step(x, kLeast, -2);
  EXPECT_EQ(x, Floats{0x1p30F});
}

TEST(Program, IsCapturedAndTracedAndRoundsAsItsCaller) {
  const Context context;
  Floats x{1};
  const Program step = prepare(
      context, [](auto a, auto y) { axpy().into({y}, a, y, y); }, 1.0, x);
  const Stream stream;
  const Trace trace;
  std::fesetround(FE_UPWARD);
  const Graph graph = capture(stream, [&] { step(0x1p-40, x); });
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(trace.text(), HasSubstr("compute  launch workers"));
  EXPECT_THAT(trace.chrome(), HasSubstr(R"("name": "launch scheduler")"));
  EXPECT_EQ(context.phase(), Phase::Ready);
  step.close();
  context.close();
  graph.replay();
  stream.synchronize();
  EXPECT_THAT(x, ElementsAre(1 + 0x1p-23F));
}

template <class Calls>
backends::ProgramWork work_for(Calls calls) {
  program::Preparation recorder("test");
  recorder.begin();
  calls();
  program::PreparedCalls prepared = std::move(recorder).take();
  return make_kernels(prepared, program::Aliases(prepared)).work;
}

/// The tasks that these calls would become.
template <class Calls>
backends::Tasks tasks_of(Calls calls) {
  const backends::ProgramWork work = work_for(calls);
  return backends::make_tasks(work.kernels, work.threads);
}

/// For each of these calls, how many must run one after another before it.
template <class Calls>
std::vector<std::uint32_t> levels_of(Calls calls) {
  return backends::find_levels(work_for(calls).kernels);
}

TEST(Tasks, KernelsThatShareMemoryAreOrderedUnlessBothRead) {
  // It can fail, so its calls are neither fused nor dropped.
  const auto divide = pointwise([](auto divisor) { return floor_divide(6, divisor); });
  std::vector<int> x(8);
  std::array others{std::vector<int>(4), std::vector<int>(4)};
  const View even(x.data(), {4}, {2});
  const std::array shared{even, View(&x[1], {4}), View(&x[7], {4}, {-1}), View(x.data(), {4})};
  const auto level_after = [&](const View& first, const View& second, unsigned writes) {
    return levels_of([&] {
      for (const std::size_t i : {0U, 1U}) {
        const View& view = i == 0 ? first : second;
        const View other(others[i].data(), {4});
        const bool is_written = (writes >> i & 1U) != 0;
        divide.into({is_written ? view : other}, is_written ? other : view);
      }
    })[1];
  };
  for (unsigned writes = 0; writes < 4; ++writes) {
    for (const View& view : shared) {
      EXPECT_EQ(level_after(even, view, writes), writes != 0 ? 1 : 0);
      EXPECT_EQ(level_after(view, even, writes), writes != 0 ? 1 : 0);
    }
    EXPECT_EQ(level_after(even, View(&x[1], {4}, {2}), writes), 0);
  }
}

TEST(Tasks, ALargeKernelIsSplit) {
  Floats x(1 << 20);
  const backends::Tasks tasks = tasks_of([&] { axpy().into({x}, 2, x, x); });
  ASSERT_EQ(tasks.graph.size(), 1);
  EXPECT_GE(tasks.graph[0].parts, 4);
  EXPECT_GT(tasks.workers, 1);
}

TEST(Tasks, SmallKernelsShareTasksThatWaitOnlyWhereTheyMust) {
  std::vector<Floats> rows(400, Floats(1000));
  const backends::Tasks apart = tasks_of([&] {
    for (Floats& row : rows) axpy().into({row}, 2, row, row);
  });
  EXPECT_THAT(apart.graph.size(), testing::AllOf(testing::Gt(1), testing::Lt(40)));
  EXPECT_THAT(apart.graph,
              Each(testing::Field(&binder::Blueprint::Task::after, testing::IsEmpty())));

  const backends::Tasks chain = tasks_of([&] {
    for (Floats& row : rows) axpy().into({rows[0]}, 2, row, rows[0]);
  });
  EXPECT_EQ(chain.graph.size(), 1);
  EXPECT_EQ(chain.workers, 1);
}

TEST(Program, RunsOnTheCallersTeamUnlessItMustBeSubmitted) {
  static int teams = 0;
  struct Counting final : backends::Caller {
    backends::Team team() const override {
      return [](int /*members*/, FunctionRef<void(int)> work) {
        ++teams;
        work(1);
      };
    }
  } caller;
  std::vector<Floats> rows(200, Floats(1000, 1));
  Floats large(1 << 20, 1);
  program::Preparation recorder("test");
  recorder.begin();
  for (Floats& row : rows) axpy().into({row}, 1, row, row);
  axpy().into({large}, 1, large, large);
  recorder.end();
  const auto prepared =
      runtime::make_retiring<program::PreparedProgram>(std::move(recorder).take(), nullptr);
  const auto run = [&] { return prepared->run_directly({}, caller); };

  EXPECT_EQ(run(), Status::Ok);
  EXPECT_EQ(teams, 2) << "the small kernels share one launch, and the large one has its own";
  EXPECT_EQ(prepared->context()->owner.phase(), Phase::Ready);
  {
    const Trace trace;
    EXPECT_EQ(run(), std::nullopt);
  }
  const auto queue = runtime::make_retiring<stream::Stream>(backends::open_device("cpu"));
  Gate gate;
  queue->call([&] { gate.pass(); });
  prepared->submit({}, *runtime::use_of(prepared), queue.get());
  EXPECT_EQ(run(), std::nullopt);
  gate.open();
  queue->synchronize();
  EXPECT_EQ(run(), Status::Ok);
  EXPECT_THAT(rows, Each(Each(8)));
  EXPECT_EQ(std::ranges::count(large, 8), large.size());
  prepared->context()->close();
  EXPECT_EQ(run(), std::nullopt);
}

TEST(Batch, IsSharedAmongThreadsOnlyIfNoCallWritesWhatAnotherTouches) {
  static int members = 0;
  struct Given final : call::Frontend {
    backends::Team team() const override {
      return [](int count, FunctionRef<void(int)> work) {
        members = count;
        work(0);
      };
    }
    char* allocate(const call::NewOutput& /*output*/) override { return nullptr; }
    std::shared_ptr<const void> hold() override { return nullptr; }
  } frontend;
  constexpr std::array<std::int64_t, 1> kShape{1 << 19};
  constexpr std::int64_t kStride = 1;
  const auto copy = ops::FormulaBuilder("copy", {"input"}).finish({0});
  Floats memory(4 << 19);
  // Each copy is from one place to another, which are counted in half arrays.
  const auto is_shared = [&](std::initializer_list<std::pair<int, int>> copies) {
    const auto at = [&](int place) {
      return Operand::array(memory.data() + place * kShape[0] / 2, DType::Float32, kShape, &kStride,
                            4, true);
    };
    call::Batch batch(copies.size());
    for (const auto& [from, to] : copies) {
      const std::array operands{at(from), at(to)};
      const call::Call call{*copy, operands, {Framework::PyTorch, DType::Float32}, {}, 1};
      call::BoundCall bound(call, frontend);
      bound.allocate_outputs();
      batch.add(bound);
    }
    members = 1;
    batch.launch(frontend, 2);
    return members > 1;
  };
  EXPECT_TRUE(is_shared({{0, 2}, {4, 6}}));
  EXPECT_TRUE(is_shared({{0, 4}, {1, 6}}));
  EXPECT_TRUE(is_shared({{0, 0}, {2, 2}}));
  EXPECT_FALSE(is_shared({{0, 4}, {6, 1}}));
  EXPECT_FALSE(is_shared({{4, 0}, {1, 6}}));
  EXPECT_FALSE(is_shared({{4, 0}, {6, 1}}));
}

}  // namespace
}  // namespace lanewise
