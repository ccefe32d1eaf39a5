"""Two formulas and a stencil, at real sizes: their plans, a check against NumPy, and the times.

Edit a formula, or add your own to `main`, and run `make demo` again.
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import torch

import lanewise as lw

Function = Callable[..., Any]


def normalise(xp: Any) -> Function:
    """`xp` is the library that runs it: lanewise, numpy, torch or jax.numpy."""

    def normalise(pixel: Any, mean: Any, std: Any) -> Any:
        return (pixel / np.float32(255) - mean) / std

    return normalise


def bias_gelu(xp: Any) -> Function:
    def bias_gelu(x: Any, b: Any) -> Any:
        y = x + b
        return 0.5 * y * (1 + xp.tanh(0.7978845608 * (y + 0.044715 * y * y * y)))

    return bias_gelu


def diffuse(heat: Any, steps: int) -> Any:
    """Plain NumPy, as it would be written without Lanewise."""
    new = heat.copy()
    for _ in range(steps):
        around = heat[2:, 1:-1] + heat[:-2, 1:-1] + heat[1:-1, 2:] + heat[1:-1, :-2]
        new[1:-1, 1:-1] = heat[1:-1, 1:-1] + 0.2 * (around - 4 * heat[1:-1, 1:-1])
        heat, new = new, heat
    return np.abs(heat - new).max()


def milliseconds(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """The libraries take turns, and each turn waits for the last one's threads to rest."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(7):
        for name, call in calls.items():
            time.sleep(0.02)
            for _ in range(5):
                start = time.perf_counter()
                call()
                samples[name].append(time.perf_counter() - start)
    return {name: 1e3 * statistics.median(times) for name, times in samples.items()}


def show(formula: Callable[[Any], Function], *arrays: Any) -> None:
    fused = lw.pointwise(formula(lw))
    print(fused.explain(*arrays), flush=True)

    tensors, on_device = [torch.from_numpy(a) for a in arrays], jax.device_put(arrays)
    compiled, jitted = torch.compile(formula(torch)), jax.jit(formula(jax.numpy))
    calls: dict[str, Callable[[], Any]] = {
        "Lanewise": lambda: fused(*arrays),
        "JAX": lambda: jitted(*on_device).block_until_ready(),
        "Inductor": lambda: compiled(*tensors),
        "PyTorch": lambda: formula(torch)(*tensors),
        "NumPy": lambda: formula(np)(*arrays),
    }
    expected = calls["NumPy"]()
    difference = np.abs(fused(*arrays) - expected).max()
    print(f"\n  largest difference from NumPy: {difference:.1e}\n", flush=True)
    for name, call in calls.items():
        np.testing.assert_allclose(call(), expected, rtol=1e-5, atol=2e-6, err_msg=name)
    show_times(calls)


def show_program(function: Function, grid: Any, steps: int) -> None:
    fused = lw.fuse(function)
    print(fused.explain(grid, steps), flush=True)
    ours, theirs = grid.copy(), grid.copy()
    assert fused(ours, steps) == function(theirs, steps)
    np.testing.assert_array_equal(ours, theirs)
    print("\n  the same bits as NumPy\n", flush=True)
    show_times({"Lanewise": lambda: fused(ours, steps), "NumPy": lambda: function(theirs, steps)})


def show_times(calls: dict[str, Callable[[], Any]]) -> None:
    times = milliseconds(calls)
    for name, taken in times.items():
        bar = "#" * max(1, round(40 * taken / max(times.values())))
        print(f"  {name:9}{taken:8.2f} ms {taken / times['Lanewise']:6.1f}x  {bar}")
    print()


def main() -> None:
    # On Intel processors, PyTorch's first tanh can be inaccurate if two threads start it at once.
    torch.tanh(torch.ones(1))
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (1080, 1920, 3), dtype=np.uint8)
    mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    show(normalise, image, mean, std)

    activations = rng.standard_normal((1024, 3072), dtype=np.float32)
    show(bias_gelu, activations, rng.standard_normal(3072, dtype=np.float32))

    show_program(diffuse, rng.random((700, 700)), 10)


if __name__ == "__main__":
    main()
