#include <lanewise/lanewise.hpp>

#include <algorithm>
#include <iostream>
#include <vector>

int main() {
  const auto axpy = lanewise::pointwise([](auto a, auto x, auto y) { return a * x + y; }, "axpy");

  std::vector<float> numbers{1, 2, 3, 4, 5, 6};
  const lanewise::View matrix(numbers.data(), {2, 3});
  const std::vector<float> row{10, 20, 30};

  std::cout << axpy.explain(2, matrix, row).summary << '\n';
  const lanewise::Array result = axpy(2, matrix, row);  // A new output.
  axpy.into({matrix}, 2, matrix, row);                  // In place.

  const std::vector<float> expected{12, 24, 36, 18, 30, 42};
  const bool right =
      numbers == expected && std::equal(expected.begin(), expected.end(), result.data<float>());
  std::cout << (right ? "right" : "WRONG") << '\n';
  return right ? 0 : 1;
}
