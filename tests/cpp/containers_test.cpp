#include <eigen3/Eigen/Core>
#include <lanewise/lanewise.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xcomplex.hpp>
#include <xtensor/xtensor.hpp>
#include <xtensor/xview.hpp>

#include "support.hpp"

namespace lanewise {
namespace {

using testing::ElementsAre;

auto make_tens_plus() {
  return pointwise([](auto x, auto y) { return 10 * x + y; }, "tens_plus");
}

/// Its dimensions, and then its elements in row-major order as a kernel reads them.
std::vector<float> contents_of(const Argument& matrix) {
  const Array read = make_tens_plus()(0, matrix);
  std::vector<float> all(read.shape().begin(), read.shape().end());
  all.resize(all.size() + static_cast<std::size_t>(read.size()));
  const View tail = view_of(all).slice(0, std::ssize(read.shape()));
  make_tens_plus().into({tail.reshape({read.shape().begin(), read.shape().end()})}, 0, read);
  return all;
}

template <class T>
constexpr bool kIsArgument = std::convertible_to<T, Argument>;

TEST(Containers, EigensAreReadInEitherOrder) {
  const Eigen::MatrixXf m{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Array<float, 2, 3, Eigen::RowMajor> a{{1, 2, 3}, {4, 5, 6}};
  EXPECT_THAT(contents_of(m), ElementsAre(2, 3, 1, 2, 3, 4, 5, 6));
  EXPECT_EQ(contents_of(a), contents_of(m));
  EXPECT_EQ(contents_of(Eigen::Ref<const Eigen::MatrixXf>(m)), contents_of(m));
  EXPECT_THAT(contents_of(m.transpose()), ElementsAre(3, 2, 1, 4, 2, 5, 3, 6));
  EXPECT_THAT(contents_of(a.block(0, 1, 2, 2)), ElementsAre(2, 2, 2, 3, 5, 6));
  EXPECT_THAT(contents_of(m.row(1)), ElementsAre(3, 4, 5, 6));
  EXPECT_THAT(contents_of(a.col(1)), ElementsAre(2, 2, 5));
  EXPECT_THAT(contents_of(m.diagonal()), ElementsAre(2, 1, 5));
  using Spaced = Eigen::Map<const Eigen::Matrix2f, 0, Eigen::Stride<1, 3>>;
  EXPECT_THAT(contents_of(Spaced(a.data())), ElementsAre(2, 2, 1, 2, 4, 5));
  EXPECT_THAT(contents_of(Eigen::MatrixXf(0, 3)), ElementsAre(0, 3));
  static_assert(!kIsArgument<decltype(m + m)> && !kIsArgument<decltype(m.reverse())>);
  static_assert(!kIsArgument<std::vector<Eigen::Vector2d>&>);
}

TEST(Containers, EigensAreOutputsAndArgumentsOfPrograms) {
  const auto tens_plus = make_tens_plus();
  Eigen::MatrixXf m{{1, 2, 3}, {4, 5, 6}};
  tens_plus.into({m.col(0)}, m.col(1), m.col(2));
  EXPECT_THAT(contents_of(m), ElementsAre(2, 3, 23, 2, 3, 56, 5, 6));
  EXPECT_THAT([&] { tens_plus.into({std::as_const(m)}, m, 2); },
              refuses(ErrorKind::Value, "read-only"));

  const Program step = prepare([&](auto row) { tens_plus.into({row}, row, 1); }, m.row(0));
  step(m.row(1));
  EXPECT_THAT(contents_of(view_of(m).select(0, 1)), ElementsAre(3, 561, 51, 61));
}

TEST(Containers, ATemporaryIsQueuedOnlyIfItOwnsNoElements) {
  const auto tens_plus = make_tens_plus();
  Eigen::MatrixXf m{{1, 2}};
  const Stream stream("cpu");
  {
    const StreamScope scope(stream);
    tens_plus.into({m.col(0)}, m.col(1), 0);
    const auto is_refused = refuses(ErrorKind::Value, "a temporary container");
    EXPECT_THAT([&] { tens_plus(Eigen::MatrixXf(m), 0); }, is_refused);
    EXPECT_THAT([&] { tens_plus(Eigen::Vector2f(1, 2), 0); }, is_refused);
  }
  stream.synchronize();
  EXPECT_EQ(m(0, 0), 20);
}

TEST(Containers, XtensorsAreReadAndWritten) {
  xt::xtensor<float, 2> t{{1, 2, 3}, {4, 5, 6}};
  const xt::xarray<float, xt::layout_type::column_major> c{{1, 2, 3}, {4, 5, 6}};
  EXPECT_THAT(contents_of(t), ElementsAre(2, 3, 1, 2, 3, 4, 5, 6));
  EXPECT_EQ(contents_of(c), contents_of(t));
  make_tens_plus().into({xt::view(t, 1, xt::range(2, 0, -1))}, xt::view(c, 0, xt::range(0, 2)), 0);
  EXPECT_THAT(contents_of(t), ElementsAre(2, 3, 1, 2, 3, 4, 20, 10));

  using Complexes = xt::xtensor<std::complex<float>, 1>&;
  static_assert(!kIsArgument<decltype(t + t)> && !kIsArgument<decltype(xt::view(t, xt::keep(1)))>);
  static_assert(kIsArgument<Complexes> &&
                !kIsArgument<decltype(xt::imag(std::declval<Complexes>()))>);
}

/// With the members of std::mdspan, which C++20 lacks.
template <std::size_t kRank, class Reference = float&>
struct Span {
  using reference = Reference;  // NOLINT(readability-identifier-naming)
  static constexpr std::size_t rank() { return kRank; }
  static constexpr bool is_always_strided() { return true; }
  float* const& data_handle() const { return first; }
  int extent(std::size_t dim) const { return extents.at(dim); }
  int stride(std::size_t dim) const {
    static_assert(kRank > 0);
    return strides.at(dim);
  }

  float* first;
  std::array<int, kRank> extents, strides;
};
static_assert(!kIsArgument<Span<1, float>>);

TEST(Containers, TypesLikeMdspanAreReadAndWritten) {
  std::array<float, 4> numbers{1, 2, 3, 4};
  float* const first = numbers.data();
  EXPECT_THAT(contents_of(Span<2>{first, {2, 2}, {1, 2}}), ElementsAre(2, 2, 1, 3, 2, 4));
  make_tens_plus().into({Span<1>{first + 1, {2}, {2}}}, Span<0>{first, {}, {}}, std::array{7, 7});
  EXPECT_THAT(numbers, ElementsAre(1, 17, 3, 17));

  Span<kMaxContainerRank + 1> deep{first, {}, {}};
  deep.extents.fill(1);
  EXPECT_THAT([&] { contents_of(deep); }, refuses(ErrorKind::Value, "has 9 dimensions"));
  EXPECT_EQ(contents_of(view_of(deep)).size(), 10);
}

}  // namespace
}  // namespace lanewise
