"""Measures each math function's largest error in units in the last place (ULP), beside the peers'.

Run with `make accuracy`. It writes the table of docs/ops.md, whose text gives the method.
"""

from __future__ import annotations

import argparse
import functools
import multiprocessing
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
import scipy.special
import torch

import lanewise as lw

Array = np.ndarray[Any, Any]
Function = Callable[..., Any]
PAGE = Path(__file__).parents[1] / "docs/ops.md"
HEADING = (
    "| Function | float32 | PyTorch's | NumPy's | float64 | PyTorch's | NumPy's |\n"
    "|---|---|---|---|---|---|---|\n"
)

ELEMENTARY = [
    *("cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
]
BINARY = ["pow", "atan2", "hypot"]


def _erf(x: Array) -> Array:
    if x.dtype != np.longdouble:
        return np.asarray(scipy.special.erf(x))
    with mp.workprec(80):
        exact = [np.longdouble(mp.nstr(mp.erf(v), 25)) for v in np.clip(x.astype(float), -9, 9)]
    return np.copysign(exact, x)


#: Each is given arguments of a wider dtype than the one that is measured.
REFERENCES: dict[str, Function] = {
    **{name: getattr(np, name) for name in ELEMENTARY + BINARY},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": _erf,
}


def rivals(name: str) -> list[Function | None]:
    def on_tensors(*arrays: Array) -> Array:
        return np.asarray(getattr(torch, name)(*map(torch.from_numpy, arrays)))

    return [
        getattr(lw, name),
        on_tensors if hasattr(torch, name) else None,
        getattr(np, name, None),
    ]


@lw.pointwise
def _errors(ours: Any, high: Any, low: Any, ulp: Any) -> Any:
    """The exact result is `high + low * ulp`. It uses only comparisons and exact arithmetic."""
    rounded = high.to(ours.dtype)
    same = (ours == rounded) | ((ours != ours) & (rounded != rounded))
    finite = abs(rounded) < np.inf
    error = lw.where(finite, abs((ours - high) / ulp - low), lw.where(same, 0, np.inf))
    wrong_sign = finite & (lw.signbit(ours) != lw.signbit(rounded))
    return lw.where(wrong_sign | (error != error), np.inf, error)


def largest_errors(
    name: str, batches: Iterable[tuple[Array, ...]], functions: list[Function | None]
) -> list[float | None]:
    worst = [None if function is None else 0.0 for function in functions]
    for args in batches:
        info = np.finfo(args[0].dtype)
        wide = np.float64 if info.bits == 32 else np.longdouble
        with np.errstate(all="ignore"):
            exact = REFERENCES[name](*(x.astype(wide) for x in args))
            high = exact.astype(np.float64, copy=False)
            binade = (high.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
            ulp = np.maximum(binade, info.smallest_normal) * float(info.eps)
            low = 0.0 if wide is np.float64 else ((exact - high) / ulp).astype(np.float64)
            for i, function in enumerate(functions):
                if function is not None:
                    worst[i] = max(worst[i] or 0.0, _errors(function(*args), high, low, ulp).max())
    return worst


def every_float32(step: int = 1) -> Iterator[tuple[Array]]:
    """Every `step`th bit pattern, in batches that fit the cache."""
    chunk = step << 16
    for start in range(0, 1 << 32, chunk):
        yield (
            np.arange(start, min(start + chunk, 1 << 32), step, dtype=np.uint32).view(np.float32),
        )


def samples(name: str, dtype: type[Any], count: int) -> Iterator[tuple[Array, ...]]:
    """Seeded: the busy ranges, the edges of overflow, and every exponent."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    count = min(count, 20_000) if name == "erf" else count

    def spread(least: int, most: int) -> Array:
        return np.ldexp(rng.uniform(-1, 1, count), rng.integers(least, most, count))

    ranges: list[Array] = [
        rng.uniform(-end, end, count) for end in (1, 3, 7, 40, info.maxexp * 1.1)
    ]
    ranges += [spread(info.minexp - info.nmant, info.maxexp), spread(-60, 60)]
    ranges += [1 + spread(-info.nmant, 0), spread(-info.nmant, 0) - 1]
    ranges.append(rng.integers(-(10**6), 10**6, count) * (np.pi / 2))
    arrays = [x.astype(dtype) for x in ranges]
    if name not in BINARY:
        yield from ((x,) for x in arrays)
        return
    for shift in (0, 3):
        yield from ((x, arrays[i - shift][::-1].copy()) for i, x in enumerate(arrays))
    for x in map(np.abs, arrays) if name == "pow" else ():
        with np.errstate(all="ignore"):  # Exponents that take the result over its whole range.
            yield x, (ranges[4] / np.log2(x.astype(np.float64))).astype(dtype)


def format_error(error: float) -> str:
    return "∞" if error > 1e300 else f"{error:.2f}" if error < 100 else f"{error:.0e}"


def with_table(page: str, heading: str, rows: Iterable[str]) -> str:
    """The page, with these rows in the place of those under the heading."""
    before, found, after = page.partition(heading)
    if not found:
        raise ValueError(f"{PAGE} has no table that begins with:\n{heading}")
    return before + heading + "".join(rows) + re.sub(r"\A(\|.*\n)*", "", after)


def write_table(heading: str, rows: Iterable[str]) -> None:
    measured = list(rows)  # The page may be edited meanwhile.
    PAGE.write_text(with_table(PAGE.read_text(), heading, measured))


def row(name: str, step: int, count: int) -> str:
    torch.set_num_threads(1)
    singles = samples(name, np.float32, count) if name in BINARY else every_float32(step)
    batches = (singles, samples(name, np.float64, count))
    errors = [error for batch in batches for error in largest_errors(name, batch, rivals(name))]
    cells = ("" if error is None else format_error(error) for error in errors)
    line = f"| `{name}` | {' | '.join(cells)} |\n"
    print(line, end="", flush=True)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--step", type=int, default=1, help="take every STEPth float32, and only print"
    )
    parser.add_argument("--samples", type=int, default=400_000, help="inputs in each range")
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    os.environ["LANEWISE_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        measure = functools.partial(row, step=options.step, count=options.samples)
        rows = list(pool.imap(measure, REFERENCES))
    if options.step == 1:
        write_table(HEADING, rows)


if __name__ == "__main__":
    main()
