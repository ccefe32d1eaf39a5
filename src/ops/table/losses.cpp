#include "ops/table/activation.hpp"

namespace lanewise::ops::table {
namespace {

Values opposed(V gradient) {
  return {gradient, -gradient};
}

/// log(1 + exp(x)).
V soft_maximum(V x) {
  return at_least(x, 0) + log1p(exp(-abs(x)));
}

V cross_entropy(V x, V target) {
  return (target - 1) * at_least(log1p(-x), -100) - target * at_least(log(x), -100);
}

V logit_cross_entropy(V x, V target, V positive) {
  return (1 - target) * soft_maximum(x) + weighted(target, positive) * soft_maximum(-x);
}

Values logit_cross_entropy_gradients(V g, V x, V target, V weight, V positive) {
  const V w = weighted(g, weight);
  return {w * ((1 - target) * sigmoid(x) - weighted(target, positive) * sigmoid(-x)),
          w * (weighted(soft_maximum(-x), positive) - soft_maximum(x)),
          g * logit_cross_entropy(x, target, positive), w * target * soft_maximum(-x)};
}

V divergence(V x, V target, V logs) {
  const V plain = select(equal(target, 0), 0, target * log(target)) - target * x;
  return select(not_equal(logs, 0), exp(target) * (target - x), plain);
}

Values divergence_gradients(G g, V x, V target, V logs) {
  return {-g * select(not_equal(logs, 0), exp(target), target),
          g * select(not_equal(logs, 0), g.result + exp(target), log(target) + 1 - x)};
}

V poisson(V x, V target, V logs, V full, V eps) {
  const V loss = select(not_equal(logs, 0), exp(x) - target * x, x - target * log(x + eps));
  const V stirling = target * log(target) - target + 0.5 * log(target * (2 * pi));
  return select(equal(full, 0) | (target <= 1), loss, loss + stirling);
}

Values poisson_gradients(G g, V x, V target, V logs, V full, V eps) {
  const V stirling = select(equal(full, 0) | (target <= 1), 0, log(target) + 0.5 / target);
  return {g * select(not_equal(logs, 0), exp(x) - target, 1 - target / (x + eps)),
          g * (stirling - select(not_equal(logs, 0), x, log(x + eps)))};
}

V gaussian(V error, V variance, V full) {
  const V loss = 0.5 * (log(variance) + error * error / variance);
  return select(equal(full, 0), loss, loss + 0.5 * std::log(2 * pi));
}

V raised_to_least(V x, V least) {
  return clamp(x, least, {});
}

/// Gradients of every order pass straight through it.
constexpr Symbolic kStraightClamp{"positive", raised_to_least};

Values gaussian_gradients(G g, V error, V variance) {
  const V ratio = error / variance;
  return {g * ratio, -g * ratio, g * 0.5 * (1 / variance - ratio * ratio)};
}

Values ranking_gradients(G g, V gap, V target, V margin) {
  const V active = select(margin - target * gap >= 0, g, 0);
  return {-active * target, active * target, -active * gap, active};
}

// clang-format off
constexpr auto kLosses = std::to_array<Op>({
    {"l1_loss", {"input", "target"}, Float, Any, Term,
     [](V x, V t) { return abs(x - t); }, [](G g, V x, V t) { return opposed(g * direction(x - t)); },
     "`abs(input - target)`."},
    {"mse_loss", {"input", "target"}, Float, Any, Term,
     [](V x, V t) { return (x - t) * (x - t); }, [](G g, V x, V t) { return opposed((x - t) * 2 * g); },
     "`(input - target) ** 2`."},
    {"smooth_l1_loss", {"input", "target", "beta=1"}, Float, Any, Term,
     [](V x, V t, V beta) { return select(abs(x - t) < beta, 0.5 * (x - t) * (x - t) / beta, abs(x - t) - 0.5 * beta); },
     [](G g, V x, V t, V beta) { return opposed(smooth_l1_backward(g, x - t, beta)); },
     "Like `l1_loss`, but a parabola within `beta` of the target."},
    {"huber_loss", {"input", "target", "delta=1"}, Float, Any, Term,
     [](V x, V t, V delta) { return select(abs(x - t) < delta, 0.5 * (x - t) * (x - t), delta * (abs(x - t) - 0.5 * delta)); },
     [](G g, V x, V t, V delta) { return opposed(g * clamp(x - t, -delta, delta)); },
     "`delta` times that, with `delta` for `beta`."},
    {"soft_margin_loss", {"input", "target"}, Float, Any, Term,
     [](V x, V t) { return soft_maximum(-x * t); },
     [](G g, V x, V t) { return Values{-g * t * sigmoid(-x * t), -g * x * sigmoid(-x * t)}; },
     "`log1p(exp(-input * target))`."},
    {"binary_cross_entropy", {"input", "target", "weight=None"}, Float, Any, Term,
     [](V x, V t, V weight) { return weighted(cross_entropy(x, t), weight); },
     [](G g, V x, V t, V weight) {
       return Values{cross_entropy_backward(g, x, t, weight), weighted(-g * logit(x), weight), g * cross_entropy(x, t)};
     },
     "The cross entropy, with each logarithm at least -100. NaN if `input` is no probability."},
    {"binary_cross_entropy_with_logits", {"input", "target", "weight=None", "pos_weight=None"}, Float, Any, Term,
     [](V x, V t, V weight, V positive) { return weighted(logit_cross_entropy(x, t, positive), weight); },
     [](G g, V x, V t, V weight, V positive) { return logit_cross_entropy_gradients(g, x, t, weight, positive); },
     "The cross entropy of `sigmoid(input)`."},
    {"kl_div", {"input", "target", "log_target=False"}, Float, Any, Term,
     [](V x, V t, V logs) { return divergence(x, t, logs); },
     [](G g, V x, V t, V logs) { return divergence_gradients(g, x, t, logs); },
     "`target * (log(target) - input)`."},
    {"poisson_nll_loss", {"input", "target", "log_input=True", "full=False", "eps=1e-08"}, Float, Any, Term,
     [](V x, V t, V logs, V full, V eps) { return poisson(x, t, logs, full, eps); },
     [](G g, V x, V t, V logs, V full, V eps) { return poisson_gradients(g, x, t, logs, full, eps); },
     "Minus the log likelihood of a Poisson count."},
    {"gaussian_nll_loss", {"input", "target", "var", "full=False", "eps=1e-06"}, Float, Any, Term,
     [](V x, V t, V var, V full, V eps) { return gaussian(x - t, clamp(var, eps, {}), full); },
     [](G g, V x, V t, V var, V, V eps) { return gaussian_gradients(g, x - t, kStraightClamp(var, eps)); },
     "Minus the log likelihood of a normal sample, with a variance of at least `eps`."},
    {"hinge_embedding_loss", {"input", "target", "margin=1"}, Float, Any, Term,
     [](V x, V t, V margin) { return select(equal(t, 1), 0, at_least(margin - x, 0)) + select(equal(t, -1), 0, x); },
     [](G g, V x, V t, V margin) {
       return Values{select(equal(t, -1), 0, g) - select(not_equal(t, 1) & (x <= margin), g, 0), g.constant(0)};
     },
     "`input` for a target of 1, and `relu(margin - input)` for one of -1."},
    {"margin_ranking_loss", {"input1", "input2", "target", "margin=0"}, Float, Any, Term,
     [](V a, V b, V t, V margin) { return at_least(margin - t * (a - b), 0); },
     [](G g, V a, V b, V t, V margin) { return ranking_gradients(g, a - b, t, margin); },
     "`relu(margin - target * (input1 - input2))`."},
});
// clang-format on

}  // namespace

Family losses() {
  return {"Losses of each element", kLosses};
}

}  // namespace lanewise::ops::table
