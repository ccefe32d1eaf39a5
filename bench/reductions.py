"""Reductions, alone and fused, against the fastest of eager PyTorch, Inductor, JAX and Numba."""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import torch
from jax import numpy as jnp
from torch.nn import functional

import lanewise as lw
from bench import row_loops
from bench.report import judged, table, verdict
from bench.timing import interleave, timer_of

Function = Callable[..., Any]
DRAWN = 8


class Fused(NamedTuple):
    shapes: list[tuple[int, ...]]
    by_pytorch: Function
    by_jax: Function
    by_numba: Function


def _softmax(*shape: int) -> Fused:
    return Fused([shape], lambda x: x.softmax(-1), jax.nn.softmax, row_loops.softmax)


def _chi_square(a: Any, e: Any) -> Any:
    return ((a - e) ** 2 / e).sum()


FUSED = {
    "softmax, (4096, 1024)": _softmax(4096, 1024),
    "softmax, (32768, 64)": _softmax(32768, 64),
    "`layer_norm(x + z)`, (4096, 768)": Fused(
        [(4096, 768)] * 2,
        lambda x, z: functional.layer_norm(x + z, (768,)),
        lambda x, z: jax.nn.standardize(x + z),
        row_loops.layer_norm,
    ),
    "RMS norm, (4096, 768)": Fused(
        [(4096, 768)],
        lambda x: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6),
        lambda x: x * jax.lax.rsqrt((x**2).mean(-1, keepdims=True) + 1e-6),
        row_loops.rms_norm,
    ),
    "`((a - e) ** 2 / e).sum()`, 4M": Fused(
        [(1 << 22,)] * 2, _chi_square, _chi_square, row_loops.chi_square
    ),
    "a Gaussian kernel sum, 2048 x 2048 in 3-D": Fused(
        [(2048, 3)] * 2,
        lambda p, q: torch.exp(-((p[:, None] - q) ** 2).sum(-1)).sum(1),
        lambda p, q: jnp.exp(-((p[:, None] - q) ** 2).sum(-1)).sum(1),
        row_loops.gaussian,
    ),
}


def _race(
    ours: Function,
    eager: Function,
    by_jax: Function,
    by_numba: Function,
    arrays: list[Any],
    rounds: int,
) -> tuple[float, str, float]:
    """Our seconds, the fastest peer, and its time over ours."""
    tensors, jitted = [torch.from_numpy(x) for x in arrays], jax.jit(by_jax)
    calls: dict[str, tuple[Function, list[Any]]] = {
        "ours": (ours, tensors),
        "eager": (eager, tensors),
        "Inductor": (torch.compile(eager, dynamic=False), tensors),
        "JAX": (lambda *xs: jitted(*xs).block_until_ready(), [jnp.asarray(x) for x in arrays]),
        "Numba": (by_numba, arrays),
    }
    results = [np.asarray(function(*given)) for function, given in calls.values()]
    for result in results[1:]:
        np.testing.assert_allclose(result, results[0], rtol=1e-2, atol=1e-3)
    seconds = interleave({name: timer_of(f, *given) for name, (f, given) in calls.items()}, rounds)
    torch.compiler.reset()
    own = seconds.pop("ours")
    peer = min(seconds, key=seconds.__getitem__)
    return own, peer, seconds[peer] / own


def _report(results: dict[str, tuple[float, str, float]], least: float) -> str:
    rows = [
        [title, f"{seconds * 1e3:.3f}", peer, *verdict(ratio, least)]
        for title, (seconds, peer, ratio) in results.items()
    ]
    mean = statistics.geometric_mean(ratio for *_, ratio in results.values())
    heading = ["Case, in float32", "Lanewise, ms", "Fastest peer", "Its ÷ ours", "Target", ""]
    return f"{table(heading, rows)}\nGeometric mean: {judged(mean, 1.5)}\n"


def fused_section(rounds: int) -> str:
    rng, results = np.random.default_rng(0), {}
    for title, (shapes, eager, by_jax, by_numba) in FUSED.items():
        arrays = [rng.uniform(1, 2, shape).astype(np.float32) for shape in shapes]
        ours = torch.compile(eager, backend="lanewise", dynamic=False)
        results[title] = _race(ours, eager, by_jax, by_numba, arrays, rounds)
    return _report(results, 1.2)


def _along(function: Function, axis: int, **options: Any) -> Function:
    return lambda x: function(x, axis, **options)


def plain_section(rounds: int) -> str:
    """Each drawn matrix has one function, over each axis."""
    draw, rng, results = random.Random(0), np.random.default_rng(0), {}
    for case in range(DRAWN):
        name = ("sum", "amax", "var", "argmax")[case % 4]
        elements = 2 ** draw.uniform(17, 23)
        rows = round(2 ** draw.uniform(1, math.log2(elements) - 1))
        x = rng.uniform(1, 2, (rows, round(elements / rows))).astype(np.float32)
        x, layout = draw.choice([(x, ""), (x.T, ", transposed")])
        options = {"correction": 0} if name == "var" else {}
        for axis in (0, 1):
            results[f"`{name}` of {x.shape}{layout}, axis {axis}"] = _race(
                _along(getattr(lw, name), axis, **options),
                _along(getattr(torch, name), axis, **options),
                _along(getattr(jnp, name), axis),
                _along(row_loops.over_an_axis(name), axis),
                [x],
                rounds,
            )
    return _report(results, 0.9)
