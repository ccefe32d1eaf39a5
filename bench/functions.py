"""Each elementary function, on data that fits in the cache, beside PyTorch's and NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

import lanewise as lw
from bench.timing import interleave, timer_of

ELEMENTS = 1 << 16
DTYPES = ("float32", "float64", "bfloat16")
#: For each function, the range of each argument.
RANGES: dict[str, list[tuple[float, float]]] = {
    **{name: [(0.01, 100)] for name in ("sqrt", "rsqrt", "cbrt", "log", "log2", "log10", "log1p")},
    **{name: [(-10, 10)] for name in ("exp", "exp2", "expm1", "sigmoid", "sin", "cos", "tan")},
    **{name: [(-5, 5)] for name in ("atan", "sinh", "cosh", "tanh", "asinh", "erf")},
    **{name: [(-0.99, 0.99)] for name in ("asin", "acos", "atanh")},
    "acosh": [(1, 100)],
    "pow": [(0.01, 10), (-5, 5)],
    "atan2": [(-5, 5), (-5, 5)],
    "hypot": [(-5, 5), (-5, 5)],
}


def ratio(name: str, dtype: str, rounds: int) -> float | None:
    """The faster peer's time over the slower of our front ends'. None if no peer has it."""
    rng = np.random.default_rng(0)
    exact = [torch.from_numpy(rng.uniform(*ends, ELEMENTS)) for ends in RANGES[name]]
    tensors = [x.to(getattr(torch, dtype)) for x in exact]
    frameworks: list[tuple[Any, list[Any]]] = [(torch, tensors)]
    if dtype != "bfloat16":
        frameworks.append((np, [x.numpy().copy() for x in tensors]))
    ours, peers = {}, {}
    for framework, args in frameworks:
        if hasattr(framework, name):
            functions = getattr(lw, name), getattr(framework, name)
            torch.testing.assert_close(*(torch.as_tensor(f(*args)) for f in functions))
            ours[f"ours, {framework.__name__}"] = timer_of(functions[0], *args)
            peers[framework.__name__] = timer_of(functions[1], *args)
    if not peers:
        return None
    seconds = interleave(ours | peers, rounds, batch_seconds=0.005)
    return min(seconds[name] for name in peers) / max(seconds[name] for name in ours)


def ratios(rounds: int) -> dict[str, list[float | None]]:
    return {name: [ratio(name, dtype, rounds) for dtype in DTYPES] for name in RANGES}
