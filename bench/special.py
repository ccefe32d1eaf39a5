"""The special functions that are hardest to make fast, beside PyTorch's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special
import torch

import lanewise as lw
from bench.functions import ELEMENTS
from bench.report import judged, table
from bench.timing import interleave, timer_of

DTYPES = ("float32", "float64")
#: For each function, the range of each argument. A degree counts by its whole part.
RANGES: dict[str, list[tuple[float, float]]] = {
    "erfc": [(-5, 5)],
    "ndtr": [(-5, 5)],
    "erfinv": [(-1, 1)],
    "igamma": [(0.1, 50), (0.1, 50)],
    "igammac": [(0.1, 50), (0.1, 50)],
    "hermite_polynomial_h": [(-3, 3), (10, 11)],
    "hermite_polynomial_he": [(-3, 3), (0, 20)],
    "legendre_polynomial_p": [(-1, 1), (10, 11)],
}


def _drawn(ranges: list[tuple[float, float]], dtype: str) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.uniform(*ends, ELEMENTS).astype(dtype) for ends in ranges]


def _ratio(first: Callable[..., Any], second: Callable[..., Any], args: Any, rounds: int) -> float:
    """The time of the first over that of the second."""
    one, other = (np.asarray(f(*args)) for f in (first, second))
    # PyTorch's polynomials lose digits near their zeros.
    np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-5 * np.abs(one).max())
    timers = {"first": timer_of(first, *args), "second": timer_of(second, *args)}
    seconds = interleave(timers, rounds, batch_seconds=0.005)
    return seconds["first"] / seconds["second"]


def _against_pytorch(name: str, dtype: str, rounds: int) -> float:
    theirs = getattr(torch.special, name, None) or getattr(torch, name)
    tensors = [torch.from_numpy(x) for x in _drawn(RANGES[name], dtype)]
    return _ratio(theirs, getattr(lw, name), tensors, rounds)


def _black_scholes(normal: Callable[[Any], Any]) -> Callable[..., Any]:
    @lw.pointwise
    def call_price(spot: Any, strike: Any, years: Any) -> Any:
        spread = 0.3 * np.sqrt(years)
        d = (np.log(spot / strike) + 0.065 * years) / spread
        return spot * normal(d) - strike * np.exp(-0.02 * years) * normal(d - spread)

    return call_price


def section(rounds: int) -> str:
    rows = [
        [f"`{name}`", *(judged(_against_pytorch(name, x, rounds), 1) for x in DTYPES)]
        for name in RANGES
    ]
    by_ndtr = _black_scholes(scipy.special.ndtr)
    by_erf = _black_scholes(lambda x: 0.5 * (1 + scipy.special.erf(x * 0.5**0.5)))
    options: list[tuple[float, float]] = [(10, 50), (10, 50), (0.5, 2)]
    single, double = (_ratio(by_ndtr, by_erf, _drawn(options, x), rounds) for x in DTYPES)
    return (
        table(["PyTorch's time ÷ ours", *DTYPES], rows)
        + f"\nBlack-Scholes with SciPy's `ndtr` takes {single:.2f} times as long as with its `erf` "
        f"in float32, and {double:.2f} times in float64. The target is 1.3.\n"
    )
