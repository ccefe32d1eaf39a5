"""The price of a European call, as the mean payoff of 16M normal draws in float32."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax
import numba
import numpy as np
import torch
from scipy.special import ndtr

import lanewise as lw
from bench.loops import parallel, single
from bench.report import table, verdict
from bench.timing import interleave, timer_of

DRAWS = 1 << 24
SPOT, STRIKE, RATE, VOLATILITY = 100.0, 105.0, 0.05, 0.2
DRIFT = RATE - VOLATILITY**2 / 2


def _mean_payoff(xp: Any, draw: Callable[[], Any]) -> Any:
    """The draws have no name, so no library has to keep them."""
    return (SPOT * xp.exp(DRIFT + VOLATILITY * draw()) - STRIKE).clip(0).mean()


@lw.fuse
def _ours(seed: int) -> Any:
    return _mean_payoff(np, lambda: lw.randn(DRAWS, seed=seed, dtype=np.float32))


def _eager() -> Any:
    return _mean_payoff(torch, lambda: torch.randn(DRAWS))


@parallel
def _loop() -> Any:
    total = np.float64(0)
    for _ in numba.prange(DRAWS):
        normal = single(np.random.standard_normal())
        price = single(SPOT) * np.exp(single(DRIFT) + single(VOLATILITY) * normal)
        total += max(price - single(STRIKE), single(0))
    return total / DRAWS


def _exact_mean() -> float:
    """By Black and Scholes's formula."""
    above = (math.log(SPOT / STRIKE) + DRIFT) / VOLATILITY
    return float(SPOT * math.exp(RATE) * ndtr(above + VOLATILITY) - STRIKE * ndtr(above))


def section(rounds: int) -> str:
    rng, key = np.random.default_rng(0), jax.random.key(0)
    jitted = jax.jit(lambda key: _mean_payoff(jax.numpy, lambda: jax.random.normal(key, (DRAWS,))))
    calls: dict[str, Callable[[], Any]] = {
        "Lanewise": lambda: _ours(7),
        "NumPy": lambda: _mean_payoff(np, lambda: rng.standard_normal(DRAWS, np.float32)),
        "Numba": _loop,
        "PyTorch eager": _eager,
        "Inductor": torch.compile(_eager, dynamic=False, fullgraph=True),
        "JAX": lambda: jitted(key).block_until_ready(),
    }
    for name, call in calls.items():  # Each has its own draws. The bound is six standard errors.
        np.testing.assert_allclose(float(call()), _exact_mean(), atol=0.02, err_msg=name)
    seconds = interleave({name: timer_of(call) for name, call in calls.items()}, min(rounds, 7))
    ours, *peers = seconds.values()
    row = [f"{time * 1e3:.1f}" for time in seconds.values()] + verdict(min(peers) / ours, 2.0)
    return table([*(f"{name}, ms" for name in seconds), "Fastest peer ÷ ours", "Target", ""], [row])
