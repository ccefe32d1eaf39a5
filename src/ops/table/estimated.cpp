#include "ops/table/estimated.hpp"

#include <algorithm>

#include "ops/math/pieces.hpp"
#include "ops/table/activation.hpp"

namespace lanewise::ops::table {
namespace {

using std::numbers::log2e;
using std::numbers::sqrt2;

// An estimate flushes a subnormal, and bfloat16 has the subnormals' range. So what may be tiny is
// estimated at 2^kLift times its size, and a multiplication brings it down.
constexpr int kLift = 24;
constexpr double kDrop = 0x1p-24;

/// most * sigmoid(slope * x), which never exceeds `most`.
V estimated_logistic(V x, double slope = 1, double most = 1) {
  const V decay = estimate_exp2(fma(x, -slope * log2e, -kLift));
  return at_most(estimate_reciprocal(decay + kDrop) * (most * kDrop), most);
}

V estimated_tanh(V x) {
  const V a = abs(x);
  const V z = x * x;
  const V near = a * fma(fma(z, 2.0 / 15, -1.0 / 3), z, 1);
  const V far = fma(estimate_reciprocal(estimate_exp2(a * (2 * log2e)) + 1), -2, 1);
  return with_sign_of(x, select(a < 0.125, near, far));
}

/// whole * ndtr(slope * x), from the smaller tail.
V estimated_normal_share(V x, double slope = 1, double whole = 1) {
  const V t = estimate_reciprocal(fma(abs(x), slope / 4, 1));
  const V bell = estimate_exp2(fma(x * (-slope * slope * log2e / 2), x, kLift));
  auto rising = coefficients::kNormalTail32;
  for (double& coefficient : rising) coefficient *= whole * kDrop;
  const V tail = polynomial(t, rising) * t * bell;
  return select(x < 0, tail, whole - tail);
}

V estimated_gelu(V x) {
  return x * estimated_normal_share(x);
}

V estimated_tanh_gelu(V x) {
  return x * estimated_logistic(x * fma(x * x, kGeluCubic, kGeluScale));
}

V estimated_silu(V x) {
  return x * estimated_logistic(x);
}

// clang-format off
constexpr auto kEstimated = std::to_array<Estimated>({
    {"sigmoid", [](V x) { return estimated_logistic(x); }},
    {"tanh", [](V x) { return estimated_tanh(x); }, [](V x) { return estimated_logistic(x, 2, 2); }},
    {"erf", [](V x) { return erf(x); }, [](V x) { return estimated_normal_share(x, sqrt2, 2); }},
    {"gelu", [](V x) { return estimated_gelu(x); }},
    {"gelu/approximate=tanh", [](V x) { return estimated_tanh_gelu(x); }},
    {"silu", [](V x) { return estimated_silu(x); }},
    {"glu", [](V x, V gate) { return x * estimated_logistic(gate); }},
    {"silu_and_mul", [](V x, V y) { return estimated_silu(x) * y; }},
    {"gelu_and_mul", [](V x, V y) { return estimated_gelu(x) * y; }},
    {"gelu_and_mul/approximate=tanh", [](V x, V y) { return estimated_tanh_gelu(x) * y; }},
});
// clang-format on

}  // namespace

const Estimated* find_estimated(const Op& op) {
  const auto* found = std::ranges::find(kEstimated, op.name, &Estimated::name);
  return found != kEstimated.end() ? found : nullptr;
}

}  // namespace lanewise::ops::table
