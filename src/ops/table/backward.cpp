#include "ops/table/activation.hpp"

namespace lanewise::ops::table {
namespace {

/// Each operand's gradient, for a body that can be differentiated as it is written.
template <class Lambda>
Values gradients_of_body(V g, const Values& operands) {
  const Rule body = [](std::span<const V> given) {
    Values all{};
    std::copy(given.begin(), given.end(), all.begin());
    return call_with<Lambda>(all);
  };
  Values gradients{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].present() || !is_inexact(operands[i])) continue;
    const Share share = pull_back(body, operands, i, g);
    if (share.is_known) gradients[i] = share.value.present() ? share.value : g.constant(0);
  }
  return gradients;
}

template <class Lambda>
constexpr Op row(std::string_view name, std::array<Parameter, kMostParameters> parameters,
                 Lambda body, std::string_view summary, Takes takes = Any, Typing typing = Float) {
  const auto derivative = [](G g, V a, V b, V c, V d, V e, V f) {
    return gradients_of_body<Lambda>(g, {a, b, c, d, e, f});
  };
  return {name, parameters, typing, takes, Term, body, derivative, summary};
}

V elu_backward(V g, V alpha, V scale, V input_scale, V is_result, V value) {
  const V inner = g * input_scale;
  const V below = select(equal(is_result, 0), inner * (alpha * scale) * exp(value * input_scale),
                         inner * (value + alpha * scale));
  return select(value <= 0, below, g * scale);
}

// clang-format off
constexpr auto kBackward = std::to_array<Op>({
    row("sigmoid_backward", {"grad_output", "output"},
        [](V g, V y) { return sigmoid_backward(g, any::conj(y)); }, "Of `sigmoid`, from its result.", Any | Complex),
    row("tanh_backward", {"grad_output", "output"},
        [](V g, V y) { return tanh_backward(g, any::conj(y)); }, "Of `tanh`, from its result.", Any | Complex),
    row("logit_backward", {"grad_output", "input", "eps=None"},
        [](V g, V x, V eps) { return logit_backward(g, x, eps); }, "Of `logit`."),
    row("threshold_backward", {"grad_output", "input", "threshold="},
        [](V g, V x, V least) { return select(x <= least, 0, g); }, "Of `threshold`, and with 0, of `relu`.", Any, Promote),
    row("leaky_relu_backward", {"grad_output", "input", "negative_slope=0.01"},
        [](V g, V x, V slope) { return prelu_backward(g, x, slope)[0]; }, "Of `leaky_relu` and `rrelu`."),
    row("prelu_backward.input", {"grad_output", "input", "weight"},
        [](V g, V x, V weight) { return prelu_backward(g, x, weight)[0]; }, "the gradient of `prelu`'s input"),
    row("prelu_backward.weight", {"grad_output", "input", "weight"},
        [](V g, V x, V weight) { return prelu_backward(g, x, weight)[1]; }, "that of its weight"),
    row("hardtanh_backward", {"grad_output", "input", "min_val=-1", "max_val=1"},
        [](V g, V x, V low, V high) { return hardtanh_backward(g, x, low, high); }, "Of `hardtanh` and `relu6`."),
    row("hardsigmoid_backward", {"grad_output", "input"},
        [](V g, V x) { return hardsigmoid_backward(g, x); }, "Of `hardsigmoid`."),
    row("hardswish_backward", {"grad_output", "input"},
        [](V g, V x) { return hardswish_backward(g, x); }, "Of `hardswish`."),
    row("hardshrink_backward", {"grad_output", "input", "lambd=0.5"},
        [](V g, V x, V lambd) { return shrink_backward(g, x, lambd); }, "Of `hardshrink`."),
    row("softshrink_backward", {"grad_output", "input", "lambd=0.5"},
        [](V g, V x, V lambd) { return shrink_backward(g, x, lambd); }, "Of `softshrink`."),
    row("softplus_backward", {"grad_output", "input", "beta=1", "threshold=20"},
        [](V g, V x, V beta, V most) { return softplus_backward(g, x, beta, most); }, "Of `softplus`."),
    row("log_sigmoid_backward", {"grad_output", "input"},
        [](V g, V x) { return g * sigmoid(-x); }, "Of `logsigmoid`."),
    row("elu_backward", {"grad_output", "alpha=", "scale=", "input_scale=", "is_result=", "self_or_result"},
        [](V g, V alpha, V scale, V input_scale, V is_result, V x) { return elu_backward(g, alpha, scale, input_scale, is_result, x); },
        "Of `elu`, `celu` and `selu`, from the input or the result."),
    row("gelu_backward", {"grad_output", "input"},
        [](V g, V x) { return gelu_backward(g, x); }, "Of `gelu`."),
    row("gelu_backward/approximate=tanh", {"grad_output", "input"},
        [](V g, V x) { return tanh_gelu_backward(g, x); }, "Of its approximation."),
    row("silu_backward", {"grad_output", "input"}, [](V g, V x) { return silu_backward(g, x); }, "Of `silu`."),
    row("mish_backward", {"grad_output", "input"}, [](V g, V x) { return mish_backward(g, x); }, "Of `mish`."),
    row("native_dropout_backward", {"grad_output", "mask", "scale="},
        [](V g, V mask, V scale) { return g * mask * scale; }, "Of dropout, from its mask."),

    row("glu_backward.input", {"grad_output", "input", "gate"},
        [](V g, V x, V gate) { return glu_backward(g, x, gate)[0]; }, "the gradient of `glu`'s input"),
    row("glu_backward.gate", {"grad_output", "input", "gate"},
        [](V g, V x, V gate) { return glu_backward(g, x, gate)[1]; }, "that of its gate"),
    row("silu_and_mul_backward.input", {"grad_output", "input", "other"},
        [](V g, V x, V y) { return silu_backward(g * y, x); }, "the gradient of `input`"),
    row("silu_and_mul_backward.other", {"grad_output", "input", "other"},
        [](V g, V x) { return g * silu(x); }, "that of `other`"),
    row("silu_and_mul_with_clamp_backward.input", {"grad_output", "input", "other", "limit="},
        [](V g, V x, V y, V limit) { return clamped_gate_backward(g, x, y, limit)[0]; }, "the gradient of `input`"),
    row("silu_and_mul_with_clamp_backward.other", {"grad_output", "input", "other", "limit="},
        [](V g, V x, V y, V limit) { return clamped_gate_backward(g, x, y, limit)[1]; }, "that of `other`"),
    row("gelu_and_mul_backward.input", {"grad_output", "input", "other"},
        [](V g, V x, V y) { return gelu_backward(g * y, x); }, "the gradient of `input`"),
    row("gelu_and_mul_backward.other", {"grad_output", "input", "other"},
        [](V g, V x) { return g * gelu(x); }, "that of `other`"),
    row("gelu_and_mul_backward.input/approximate=tanh", {"grad_output", "input", "other"},
        [](V g, V x, V y) { return tanh_gelu_backward(g * y, x); }, "Those of the approximation."),
    row("gelu_and_mul_backward.other/approximate=tanh", {"grad_output", "input", "other"},
        [](V g, V x) { return g * tanh_gelu(x); }, "Those of the approximation."),

    row("mse_loss_backward", {"grad_output", "input", "target"},
        [](V g, V x, V t) { return (x - t) * 2 * g; }, "Of `mse_loss`."),
    row("smooth_l1_loss_backward", {"grad_output", "input", "target", "beta=1"},
        [](V g, V x, V t, V beta) { return smooth_l1_backward(g, x - t, beta); }, "Of `smooth_l1_loss`."),
    row("huber_loss_backward", {"grad_output", "input", "target", "delta=1"},
        [](V g, V x, V t, V delta) { return g * clamp(x - t, -delta, delta); }, "Of `huber_loss`."),
    row("soft_margin_loss_backward", {"grad_output", "input", "target"},
        [](V g, V x, V t) { return -g * t * sigmoid(-x * t); }, "Of `soft_margin_loss`."),
    row("binary_cross_entropy_backward", {"grad_output", "input", "target", "weight=None"},
        [](V g, V x, V t, V weight) { return cross_entropy_backward(g, x, t, weight); }, "Of `binary_cross_entropy`."),
});
// clang-format on

}  // namespace

Family backward() {
  return {"Backward ops", kBackward};
}

}  // namespace lanewise::ops::table
