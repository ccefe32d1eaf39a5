// One program, built twice. With the whole library, it runs once to record its kernels. With the
// small runtime, it takes them from a bundle, for rows of any number and length.

#include <lanewise/lanewise.hpp>

#include <cmath>
#include <iostream>
#include <vector>

int main(int count, char** arguments) try {
  const auto swish = lanewise::pointwise(
      [](auto x, auto gain, auto bias) {
        const auto y = x * gain + bias;
        return y * lanewise::sigmoid(y);
      },
      "swish");
  if (count > 1) lanewise::load_bundle(arguments[1]);

  const std::int64_t rows = count > 1 ? 1000 : 4;
  const std::int64_t columns = count > 1 ? 300 : 3;
  const std::vector<float> x(static_cast<std::size_t>(rows * columns), 0.25F);
  const std::vector<float> gains(static_cast<std::size_t>(rows), 2);
  const lanewise::Array result = swish(lanewise::View(x.data(), {rows, columns}),
                                       lanewise::View(gains.data(), {rows, 1}), 0.5);

  const bool right = std::abs(result.data<float>()[x.size() - 1] - 0.7310586F) < 1e-6F;
  std::cout << (right ? "right" : "WRONG") << ", with " << lanewise::stats().compiles
            << " compiles\n";
  return right ? 0 : 1;
} catch (const lanewise::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
