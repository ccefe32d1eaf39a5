"""Measures each math function's largest error, in units in the last place (ULP).

float32 is swept over all 2^32 inputs, against float64. float64 is sampled, against mpmath.
Run with `make accuracy`. It prints the table of docs/ops.md.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import mpmath as mp
import numpy as np
import scipy.special

import lanewise as lw

Array = np.ndarray[Any, Any]
#: For each function: a float64 reference, and an exact one.
REFERENCES: dict[str, tuple[Callable[[Array], Array], Callable[[Any], Any]]] = {
    "exp": (np.exp, mp.exp),
    "log": (np.log, mp.log),
    "tanh": (np.tanh, mp.tanh),
    "erf": (scipy.special.erf, mp.erf),
    "sigmoid": (scipy.special.expit, lambda x: 1 / (1 + mp.exp(-x))),
}


def float32_inputs(step: int) -> Iterator[Array]:
    """Every `step`th bit pattern, a few million at a time."""
    chunk = step << 20
    for start in range(0, 1 << 32, chunk):
        yield np.arange(start, min(start + chunk, 1 << 32), step, dtype=np.uint32).view(np.float32)


def float32_error(name: str, x: Array) -> float:
    """Infinite if a NaN, an infinity or a sign is wrong."""
    with np.errstate(all="ignore"):
        exact = REFERENCES[name][0](x.astype(np.float64))
        rounded = exact.astype(np.float32)
        ours = getattr(lw, name)(x)
        finite = np.isfinite(rounded)
        if not np.array_equal(ours[~finite], rounded[~finite], equal_nan=True) or np.any(
            finite & (np.signbit(ours) != np.signbit(rounded))
        ):
            return np.inf
        ulp = np.ldexp(1.0, np.frexp(np.maximum(np.abs(exact), 2.0**-126))[1] - 24)
        errors = np.nan_to_num(np.abs(ours - exact) / ulp, nan=np.inf)
        return float(np.max(errors, where=finite, initial=0))


def float64_inputs(name: str, count: int) -> Array:
    """A seeded mix of the busy range, the edge of overflow and every exponent."""
    rng = np.random.default_rng(0)
    spread = np.ldexp(rng.uniform(-1, 1, count), rng.integers(-1074, 1024, count))
    ranges = [rng.uniform(-end, end, count) for end in (1.5, 7, 40, 750)]
    x = np.concatenate([*ranges, spread if name == "log" else np.clip(spread, -800, 800)])
    return np.abs(x[x != 0]) if name == "log" else x


def float64_error(name: str, x: Array) -> float:
    worst = 0.0
    with mp.workprec(100):
        for argument, ours in zip(x.tolist(), getattr(lw, name)(x).tolist(), strict=True):
            exact = REFERENCES[name][1](mp.mpf(argument))
            if ours != float(exact):
                exponent = mp.frexp(max(abs(exact), mp.ldexp(1, -1022)))[1]
                error = float(mp.ldexp(abs(ours - exact), 53 - exponent))
                worst = np.inf if np.isnan(error) else max(worst, error)
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=1, help="take every STEPth float32")
    parser.add_argument("--samples", type=int, default=200_000, help="float64s in each range")
    options = parser.parse_args()
    print("| Function | float32 | float64 |\n|---|---|---|")
    for name in REFERENCES:
        single = max(float32_error(name, x) for x in float32_inputs(options.step))
        double = float64_error(name, float64_inputs(name, options.samples))
        print(f"| `{name}` | {single:.2f} | {double:.2f} |", flush=True)


if __name__ == "__main__":
    main()
