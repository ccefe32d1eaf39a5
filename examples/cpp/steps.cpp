#include <lanewise/lanewise.hpp>

#include <vector>

int main() {
  const auto sub = lanewise::pointwise([](auto a, auto b) { return a - b; });
  const auto square = lanewise::pointwise([](auto a) { return a * a; });
  const auto steps = lanewise::fuse([&](const lanewise::View& x) {
    const lanewise::Array squares = square(x);  // It is never stored.
    return sub(squares.slice(0, 1), squares.slice(0, 0, -1));
  });
  const std::vector<float> x{1, 2, 3};
  return steps(x).at<float>(1) == 5 && lanewise::stats().launches == 1 ? 0 : 1;
}
