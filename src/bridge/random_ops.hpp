#pragma once

#include <ATen/core/stack.h>

#include "bridge/draw.hpp"

// PyTorch's random ops on the CPU, as calls that the core can take.
namespace lanewise::bridge {

/// Called once. It defines `lanewise::draw` and `lanewise::draw_like` for compiled graphs.
void serve_draws(TakeDraw take);

/// Offers the core a call of `bernoulli_`, `uniform_`, `normal_` or `random_`.
Outcome offer_draw(Distribution distribution, c10::ArrayRef<c10::IValue> arguments,
                   const takeover::Scope& scope);

}  // namespace lanewise::bridge
