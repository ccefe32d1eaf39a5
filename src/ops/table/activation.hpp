#pragma once

#include "ops/math/math.hpp"
#include "ops/table/table.hpp"

// The activations and losses whose gradients are ops of their own, with those gradients. `g` is the
// gradient of the result, `x` the input and `y` the result.
namespace lanewise::ops::table {

inline V sigmoid_backward(V g, V y) {
  return g * ((1 - y) * y);
}

inline V tanh_backward(V g, V y) {
  return g * fma(-y, y, 1);
}

inline V logit_backward(V g, V x, V eps) {
  const V slope = g / (x * (1 - x));
  const V plain = select((x < 0) | (x > 1), kNan, slope);
  return eps.present() ? select((eps >= 0) & ((x < eps) | (x > 1 - eps)), 0, plain) : plain;
}

inline V hardtanh_backward(V g, V x, V low, V high) {
  return select((x <= low) | (x >= high), 0, g);
}

inline V hardsigmoid_backward(V g, V x) {
  return select(abs(x) < 3, g * (1.0 / 6), 0);
}

inline V hardswish_backward(V g, V x) {
  return select(x <= -3, 0, select(x >= 3, g, g * (x / 3 + 0.5)));
}

inline V shrink_backward(V g, V x, V lambd) {
  return select(abs(x) <= lambd, 0, g);
}

inline V softplus_backward(V g, V x, V beta, V threshold) {
  return select(x * beta > threshold, g, g * sigmoid(x * beta));
}

inline Values prelu_backward(V g, V x, V weight) {
  return {select(x > 0, g, g * weight), select(x > 0, 0, g * x)};
}

inline V gelu(V x) {
  return x * normal_share(x);
}

inline V gelu_backward(V g, V x) {
  const V density = exp(x * x * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return g * fma(x, density, normal_share(x));
}

inline constexpr double kGeluScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubic = 0.044715 * kGeluScale;

/// (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for a negative u.
inline V tanh_share(V x) {
  return sigmoid(x * fma(x * x, kGeluCubic, kGeluScale));
}

inline V tanh_gelu(V x) {
  return x * tanh_share(x);
}

inline V tanh_gelu_backward(V g, V x) {
  const V share = tanh_share(x);
  const V steepness = fma(at_most(x * x, 1e4), 3 * kGeluCubic, kGeluScale);
  return g * fma(x * share * (1 - share), steepness, share);
}

inline V silu(V x) {
  return x * sigmoid(x);
}

inline V silu_backward(V g, V x) {
  return g * sigmoid(x) * fma(x, 1 - sigmoid(x), 1);
}

/// tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2).
inline V mish(V x) {
  const V e = exp(at_most(x, 40));
  const V n = e * (e + 2);
  return x * (n / (n + 2));
}

inline V mish_backward(V g, V x) {
  const V e = exp(at_most(x, 40));
  const V n = e * (e + 2);
  const V r = 1 / (n + 2);
  return g * fma(at_most(x, 40) * r, e * (e + 1) * r * 4, n * r);
}

inline Values glu_backward(V g, V x, V gate) {
  return {g * sigmoid(gate), sigmoid_backward(g * x, sigmoid(gate))};
}

inline Values clamped_gate_backward(V g, V x, V y, V limit) {
  const V gate = clamp(x, {}, limit);
  return {select(x <= limit, silu_backward(g * clamp(y, -limit, limit), gate), 0),
          select(abs(y) <= limit, g * silu(gate), 0)};
}

inline V smooth_l1_backward(V g, V error, V beta) {
  return g * select(abs(error) >= beta, direction(error), error / beta);
}

inline V weighted(V value, V weight) {
  return weight.present() ? value * weight : value;
}

inline V cross_entropy_backward(V g, V x, V target, V weight) {
  return weighted(g * (x - target) / at_least((1 - x) * x, static_cast<double>(1e-12F)), weight);
}

}  // namespace lanewise::ops::table
