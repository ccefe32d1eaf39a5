#include <lanewise/lanewise.hpp>

#include <iostream>
#include <vector>

int main() {
  const auto scale = lanewise::pointwise([](auto x, auto factor) { return x * factor; }, "scale");
  std::vector<float> weights{16, 32, 48};
  std::vector<float> biases{16};

  const auto decay = [&](auto w, auto b, auto rate) {
    scale.into({w}, w, 1 - rate);
    scale.into({b}, b, 1 - rate);
  };
  const lanewise::Program step = lanewise::prepare(decay, weights, biases, 0.1);  // Writes nothing.
  step(weights, biases, 0.75);

  const lanewise::Stream stream("cpu");
  const lanewise::Graph graph = lanewise::capture(stream, [&] { step(weights, biases, 0.5); });
  graph.replay();
  graph.replay();
  stream.synchronize();

  const bool right = weights == std::vector<float>{1, 2, 3} && biases.front() == 1;
  std::cout << (right ? "right" : "WRONG") << '\n';
  return right ? 0 : 1;
}
