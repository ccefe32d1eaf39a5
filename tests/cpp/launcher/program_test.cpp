#include <lanewise/lanewise.hpp>

#include <cfenv>
#include <cmath>

#include "engine/program/recorder.hpp"
#include "engine/program/tasks.hpp"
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

/// The tasks that these calls would become.
template <class Calls>
engine::Tasks tasks_of(Calls calls) {
  engine::Recorder recorder("test");
  recorder.begin();
  calls();
  return make_tasks(recorder.recording(), engine::Aliases(recorder.recording()),
                    recorder.recording().threads);
}

TEST(Tasks, ALargeKernelIsSplit) {
  Floats x(1 << 20);
  const engine::Tasks tasks = tasks_of([&] { axpy().into({x}, 2, x, x); });
  ASSERT_EQ(tasks.graph.size(), 1);
  EXPECT_GE(tasks.graph[0].parts, 4);
  EXPECT_GT(tasks.workers, 1);
}

TEST(Tasks, SmallKernelsShareTasksThatWaitOnlyWhereTheyMust) {
  std::vector<Floats> rows(400, Floats(1000));
  const engine::Tasks apart = tasks_of([&] {
    for (Floats& row : rows) axpy().into({row}, 2, row, row);
  });
  EXPECT_THAT(apart.graph.size(), testing::AllOf(testing::Gt(1), testing::Lt(40)));
  EXPECT_THAT(apart.graph,
              Each(testing::Field(&binder::Blueprint::Task::after, testing::IsEmpty())));

  const engine::Tasks chain = tasks_of([&] {
    for (Floats& row : rows) axpy().into({rows[0]}, 2, row, rows[0]);
  });
  EXPECT_EQ(chain.graph.size(), 1);
  EXPECT_EQ(chain.workers, 1);
}

}  // namespace
}  // namespace lanewise
