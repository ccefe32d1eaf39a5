#include "ops/table/activation.hpp"

namespace lanewise::ops::table {
namespace {

constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluAlpha = 1.6732632423543772;

V elu(V x, V alpha, V argument) {
  return select(x > 0, x, alpha * expm1(argument));
}

V relu6(V x) {
  return at_most(at_least(x, 0), 6);
}

// clang-format off
constexpr auto kActivation = std::to_array<Op>({
    {"relu", {"input"}, Promote, Any, Term,
     [](V x) { return at_least(x, 0); }, [](G g, V x) { return select(x <= 0, 0, g); },
     "`input`, or 0 where it is negative."},
    {"relu6", {"input"}, Promote, Counting, Term,
     [](V x) { return relu6(x); }, [](G g, V x) { return hardtanh_backward(g, x, x.constant(0), x.constant(6)); },
     "`input`, clamped to between 0 and 6."},
    {"leaky_relu", {"input", "negative_slope=0.01"}, Float, Any, Term,
     [](V x, V slope) { return select(x > 0, x, x * slope); },
     [](G g, V x, V slope) { return prelu_backward(g, x, slope); },
     "`input`, times the slope where it is negative."},
    {"prelu", {"input", "weight"}, Float, Any, Term,
     [](V x, V weight) { return select(x > 0, x, x * weight); },
     [](G g, V x, V weight) { return prelu_backward(g, x, weight); },
     "As `leaky_relu`, with a slope that is an operand. It broadcasts as any other does."},
    {"rrelu", {"input", "lower=0.125", "upper=0.3333333333333333"}, Float, Any, Term,
     [](V x, V lower, V upper) { return select(x > 0, x, x * ((lower + upper) * 0.5)); },
     [](G g, V x, V lower, V upper) { return prelu_backward(g, x, (lower + upper) * 0.5)[0]; },
     "`leaky_relu` with the mean slope, as outside training. With given noise it is `prelu`."},
    {"threshold", {"input", "threshold=", "value="}, Promote, Any, Bound,
     [](V x, V least, V value) { return select(x <= least, value, x); },
     [](G g, V x, V least) { return Values{select(x <= least, 0, g), g.constant(0), select(x <= least, g, 0)}; },
     "`input` above the threshold, else `value`."},
    {"hardtanh", {"input", "min_val=-1", "max_val=1"}, Promote, Counting, Bound,
     [](V x, V low, V high) { return clamp(x, low, high); },
     [](G g, V x, V low, V high) { return hardtanh_backward(g, x, low, high); }, "`input`, clamped."},
    {"hardsigmoid", {"input"}, Float, Any, Term,
     [](V x) { return relu6(x + 3) / 6; }, [](G g, V x) { return hardsigmoid_backward(g, x); },
     "`relu6(input + 3) / 6`."},
    {"hardswish", {"input"}, Float, Any, Term,
     [](V x) { return x * relu6(x + 3) / 6; }, [](G g, V x) { return hardswish_backward(g, x); },
     "`input * hardsigmoid(input)`."},
    {"hardshrink", {"input", "lambd=0.5"}, Float, Any, Term,
     [](V x, V lambd) { return select(abs(x) <= lambd, 0, x); },
     [](G g, V x, V lambd) { return shrink_backward(g, x, lambd); }, "`input`, or 0 within `lambd` of 0."},
    {"softshrink", {"input", "lambd=0.5"}, Float, Any, Term,
     [](V x, V lambd) { return select(abs(x) <= lambd, 0, x - times_sign_of(x, lambd)); },
     [](G g, V x, V lambd) { return shrink_backward(g, x, lambd); }, "`input`, moved toward 0 by up to `lambd`."},
    {"tanhshrink", {"input"}, Float, Any | Complex, Term,
     [](V x) { return x - tanh(x); }, [](G g, V x) { return g * (tanh(x) * tanh(x)); },
     "`input - tanh(input)`."},
    {"softsign", {"input"}, Float, Any, Term,
     [](V x) { return x / (1 + abs(x)); }, [](G g, V x) { return g / ((1 + abs(x)) * (1 + abs(x))); },
     "`input / (1 + abs(input))`."},
    {"softplus", {"input", "beta=1", "threshold=20"}, Float, Any, Term,
     [](V x, V beta, V most) { return select(x * beta > most, x, log1p(exp(x * beta)) / beta); },
     [](G g, V x, V beta, V most) { return softplus_backward(g, x, beta, most); },
     "`log1p(exp(beta * input)) / beta`, or `input` where `beta * input` is past the threshold."},
    {"logsigmoid", {"input"}, Float, Any, Term,
     [](V x) { return at_most(x, 0) - log1p(exp(-abs(x))); }, [](G g, V x) { return g * sigmoid(-x); },
     "`log(sigmoid(input))`."},
    {"elu", {"input", "alpha=1"}, Float, Any, Term,
     [](V x, V alpha) { return elu(x, alpha, x); },
     [](G g, V x, V alpha) { return Values{select(x <= 0, g * alpha * exp(x), g), select(x > 0, 0, g * expm1(x))}; },
     "`input`, or `alpha * expm1(input)` where it is negative."},
    {"celu", {"input", "alpha=1"}, Float, Any, Term,
     [](V x, V alpha) { return elu(x, alpha, x * (1 / alpha)); },
     [](G g, V x, V alpha) { return select(x <= 0, g * exp(x * (1 / alpha)), g); },
     "As `elu`, with `expm1(input / alpha)`."},
    {"selu", {"input"}, Float, Any, Term,
     [](V x) { return kSeluScale * elu(x, x.constant(kSeluAlpha), x); },
     [](G g, V x) { return g * select(x <= 0, kSeluScale * kSeluAlpha * exp(x), kSeluScale); },
     "`elu`, with the self-normalising scale and `alpha`."},
    {"gelu", {"input"}, Float, Any, Term,
     [](V x) { return gelu(x); }, [](G g, V x) { return gelu_backward(g, x); }, "`input * ndtr(input)`."},
    {"gelu/approximate=tanh", {"input"}, Float, Any, Term,
     [](V x) { return tanh_gelu(x); }, [](G g, V x) { return tanh_gelu_backward(g, x); },
     "Its approximation by `tanh`."},
    {"silu", {"input"}, Float, Any, Term,
     [](V x) { return silu(x); }, [](G g, V x) { return silu_backward(g, x); }, "`input * sigmoid(input)`."},
    {"mish", {"input"}, Float, Any, Term,
     [](V x) { return mish(x); }, [](G g, V x) { return mish_backward(g, x); }, "`input * tanh(softplus(input))`."},

    {"glu", {"input", "gate"}, Float, Any, Factor,
     [](V x, V gate) { return x * sigmoid(gate); }, [](G g, V x, V gate) { return glu_backward(g, x, gate); },
     "`input * sigmoid(gate)`. They are the two halves of what PyTorch's takes."},
    {"silu_and_mul", {"input", "other"}, Float, Any, Factor,
     [](V x, V y) { return silu(x) * y; }, [](G g, V x, V y) { return Values{silu_backward(g * y, x), g * silu(x)}; },
     "`silu(input) * other`."},
    {"silu_and_mul_with_clamp", {"input", "other", "limit="}, Float, Any, Factor,
     [](V x, V y, V limit) { return silu(clamp(x, {}, limit)) * clamp(y, -limit, limit); },
     [](G g, V x, V y, V limit) { return clamped_gate_backward(g, x, y, limit); },
     "The same, with `input` at most `limit`, and `other` within it of 0."},
    {"gelu_and_mul", {"input", "other"}, Float, Any, Factor,
     [](V x, V y) { return gelu(x) * y; }, [](G g, V x, V y) { return Values{gelu_backward(g * y, x), g * gelu(x)}; },
     "`gelu(input) * other`."},
    {"gelu_and_mul/approximate=tanh", {"input", "other"}, Float, Any, Factor,
     [](V x, V y) { return tanh_gelu(x) * y; },
     [](G g, V x, V y) { return Values{tanh_gelu_backward(g * y, x), g * tanh_gelu(x)}; },
     "The same, with the approximation by `tanh`."},
});
// clang-format on

}  // namespace

Family activation() {
  return {"Activations", kActivation};
}

}  // namespace lanewise::ops::table
