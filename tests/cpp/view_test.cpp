#include <lanewise/lanewise.hpp>

#include <numeric>

#include "support.hpp"

namespace lanewise {
namespace {

using testing::ElementsAre;

class Views : public testing::Test {
 protected:
  Views() { std::iota(numbers.begin(), numbers.end(), 0); }

  /// The elements in row-major order, as a kernel reads them.
  std::vector<int> read(const View& view) const {
    std::vector<int> dense(static_cast<std::size_t>(view.size()));
    add.into({View(dense.data(), {view.shape().begin(), view.shape().end()})}, view, 0);
    return dense;
  }

  const Pointwise<2, 1> add = pointwise([](auto x, auto y) { return x + y; }, "add");
  std::vector<int> numbers = std::vector<int>(12);
  const View matrix = view_of(numbers).reshape({3, -1});
};

TEST_F(Views, AreSlicedTransposedReshapedAndBroadcast) {
  EXPECT_THAT(read(matrix.slice(0, 1).slice(1, 1, -1)), ElementsAre(5, 6, 9, 10));
  EXPECT_THAT(read(matrix.select(0, -1).slice(0, std::nullopt, std::nullopt, -2)),
              ElementsAre(11, 9));
  EXPECT_THAT(read(matrix.slice(1, 0, 2).transpose()), ElementsAre(0, 4, 8, 1, 5, 9));
  EXPECT_THAT(read(matrix.reshape({3, 2, 2}).permute({2, 0, 1}).select(1, 1)),
              ElementsAre(4, 6, 5, 7));
  EXPECT_THAT(read(matrix.select(1, 2).broadcast_to({2, 3})), ElementsAre(2, 6, 10, 2, 6, 10));
  EXPECT_THAT(read(matrix.select(0, 1).select(0, 3)), ElementsAre(7));
  EXPECT_THAT(matrix.slice(1, 9, 99).shape(), ElementsAre(3, 0));
  EXPECT_THAT(View(static_cast<int*>(nullptr), {0, 4}).slice(1, 2).shape(), ElementsAre(0, 2));
}

TEST_F(Views, CanBeOutputsUnlessTheyAreConstOrBroadcast) {
  add.into({matrix.select(1, 0)}, matrix.select(1, 1), matrix.select(1, 2));
  EXPECT_THAT(read(matrix.select(1, 0)), ElementsAre(3, 11, 19));
  EXPECT_THAT([&] { add.into({view_of(std::as_const(numbers)).slice(0, 0)}, numbers, 2); },
              refuses(ErrorKind::Value, "read-only"));
  EXPECT_THAT(
      [&] {
        add.into({matrix.select(0, 0).broadcast_to({3, 4})}, matrix, 2);
      },
      testing::Throws<Error>());
}

TEST_F(Views, NameWhatTheyRefuse) {
  const auto bad = [](const char* words) { return refuses(ErrorKind::Value, words); };
  EXPECT_THAT([&] { matrix.slice(2, 0); }, bad("View::slice: dimension 2 is out of range"));
  EXPECT_THAT([&] { matrix.select(0, 3); }, bad("View::select: index 3 is out of range"));
  EXPECT_THAT([&] { matrix.permute({0, 0}); }, bad("does not name each dimension"));
  EXPECT_THAT([&] { matrix.transpose().reshape({12}); }, bad("would have to be copied"));
  EXPECT_THAT([&] { matrix.broadcast_to({4, 4}); }, bad("does not broadcast to (4, 4)"));
  EXPECT_THAT([&] { View(numbers.data(), {9}, {INT64_MAX}).select(0, 8); }, bad("no memory"));
}

TEST_F(Views, GiveElementsByCheckedIndex) {
  const Array sums = add(matrix.transpose(), 100);
  EXPECT_EQ(sums.at<int>(3, std::size_t{1}), 107);
  sums.at<int>(-1, -1) = 5;
  EXPECT_EQ(sums.select(0, 3).select(0, 2).at<const int>(), 5);
  EXPECT_THAT([&] { sums.at<int>(4, 0); }, refuses(ErrorKind::Value, "(4, 3) has no index (4, 0)"));
  EXPECT_THAT([&] { sums.at<int>(0, -4); }, refuses(ErrorKind::Value, "has no index"));
  EXPECT_THAT([&] { sums.at<int>(0, SIZE_MAX); }, refuses(ErrorKind::Value, "has no index"));
  EXPECT_THAT([&] { sums.at<int>(0); }, refuses(ErrorKind::Value, "has no index (0,)"));
  EXPECT_THAT([&] { sums.at<float>(0, 0); }, refuses(ErrorKind::Type, "int32, not float32"));
  EXPECT_THAT([&] { sums.on("cuda:0").at<int>(0, 0); }, refuses(ErrorKind::Type, "are on cuda:0"));
}

TEST_F(Views, KeepTheMemoryOfAnArray) {
  auto owner = std::make_shared<std::vector<int>>(numbers);
  const std::weak_ptr<void> watched = owner;
  std::optional<View> row = Array(view_of(*owner), owner).reshape({3, 4}).select(0, 1);
  owner.reset();
  EXPECT_THAT(read(*row), ElementsAre(4, 5, 6, 7));

  const Stream stream("cpu");
  const Graph graph = capture(stream, [&] { add.into({matrix.select(0, 0)}, *row, 1); });
  row.reset();
  EXPECT_FALSE(watched.expired());
  graph.replay();
  stream.synchronize();
  EXPECT_THAT(read(matrix.select(0, 0)), ElementsAre(5, 6, 7, 8));
}

TEST_F(Views, OfAStandInFollowTheLaunchsArray) {
  const auto shift = [&](auto x) { add.into({x.slice(0, 1, {})}, add(x, 1).slice(0, {}, -1), 10); };
  std::vector<float> first{1, 2, 3};
  std::vector<float> second{4, 5, 6};
  prepare(shift, first)(second);
  EXPECT_THAT(first, testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(second, testing::ElementsAre(4, 15, 16));
}

}  // namespace
}  // namespace lanewise
