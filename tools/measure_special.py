"""Measures each special function's largest error against mpmath, beside PyTorch's.

Run with `make accuracy`. It writes a table of docs/ops.md, whose text gives the method.
"""

from __future__ import annotations

import argparse
import functools
import math
import multiprocessing
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np
import scipy.special
import torch

import lanewise as lw

from measure_accuracy import Array, Function, format_error, write_table

HEADING = (
    "| Special function | float32 | PyTorch's | float64 | PyTorch's |\n|---|---|---|---|---|\n"
)
#: From a generator and a count, and for the dtype's least exponent.
Sampler = Callable[[np.random.Generator, int, int], Array]


def even(low: float, high: float) -> Sampler:
    return lambda rng, count, _: rng.uniform(low, high, count)


def sizes(low: float, high: float) -> Sampler:
    """Even in the logarithm to base 2, as far as the dtype goes."""
    return lambda rng, count, least: 2.0 ** rng.uniform(max(low, least), min(high, -least), count)


def whole(low: int, high: int) -> Sampler:
    return lambda rng, count, _: rng.integers(low, high, count, endpoint=True).astype(float)


def near_one(rng: np.random.Generator, count: int, least: int) -> Array:
    return 1 - 2.0 ** rng.uniform(-24 if least > -200 else -53, -1, count)


@dataclass(frozen=True)
class Special:
    exact: Function
    #: For each range, a sampler for each argument.
    ranges: list[tuple[Sampler, ...]]
    #: Where the function has zeros, the size below which its error counts as absolute.
    floor: Function = lambda *_: 0


def one(*samplers: Sampler) -> list[tuple[Sampler, ...]]:
    return [(sampler,) for sampler in samplers]


def _erfcx(x: Any) -> Any:
    with mp.extraprec(100):  # So that the square is exact.
        return mp.exp(x * x) * mp.erfc(x) if x < 1e12 else 1 / (mp.sqrt(mp.pi) * x)


def _ndtri(p: Any) -> Any:
    if p > 1e-6:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), -mp.sqrt(-2 * mp.log(p)))


def _beta(a: Any, b: Any) -> Any:
    with mp.extraprec(100):  # So that the sum is exact.
        return mp.beta(a, b)


def _zeta(s: Any, q: Any) -> Any:
    with mp.extraprec(int(s * mp.log(abs(q) + 2, 2))):  # Its tolerance is absolute.
        return mp.re(mp.zeta(s, q))


def _polynomial(exact: Function, low: float, high: float) -> Special:
    ranges: list[tuple[Sampler, ...]] = [
        (even(low, high), whole(0, 20)),
        (even(3 * low - 1, 3 * high), whole(0, 12)),
    ]
    return Special(lambda x, n: exact(n, x), ranges, lambda x, n: abs(exact(max(n - 1, 0), x)))


def _chebyshev(kind: str, *, shifted: bool) -> Special:
    def exact(n: Any, x: Any) -> Any:
        x = 2 * x - 1 if shifted else x
        before = {"t": -x, "u": 0, "v": -1, "w": 1}[kind]
        return mp.chebyu(n, x) + (before * mp.chebyu(n - 1, x) if n else 0)

    return _polynomial(exact, 0 if shifted else -1, 1)


_ANY = sizes(-1000, 1000)
_WAVES = one(even(0, 8), even(8, 60), sizes(-1000, 0), sizes(5, 20))
_MODIFIED = one(even(0, 2), even(2, 8), even(8, 80), sizes(-1000, 0))
_GAMMA = one(even(0, 3), even(3, 30), even(-12, 0), _ANY)
_INCOMPLETE: list[tuple[Sampler, ...]] = [
    (sizes(-20, 0), sizes(-20, 3)),
    (even(0, 5), even(0, 10)),
    (even(5, 60), even(0, 100)),
    (even(150, 250), even(100, 300)),
    (even(4000, 4200), even(3800, 4400)),
]
SPECIALS = {
    "erfc": Special(mp.erfc, one(even(-6, 1), even(1, 10), even(10, 26.5), sizes(-60, 0))),
    "erfcx": Special(_erfcx, one(even(-9, 0), even(0, 10), _ANY)),
    "erfinv": Special(mp.erfinv, one(even(-1, 1), sizes(-1000, 0), near_one)),
    "erfcinv": Special(
        lambda y: -_ndtri(y / 2) / mp.sqrt(2), one(even(0, 2), sizes(-1000, 0), near_one)
    ),
    "ndtr": Special(mp.ncdf, one(even(-3, 8), even(-12, -3), even(-37, -12))),
    "log_ndtr": Special(
        lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
        one(even(-3, 6), even(6, 37), even(-1000, -3)),
    ),
    "ndtri": Special(_ndtri, one(even(0, 1), sizes(-1000, 0), near_one)),
    "gamma": Special(mp.gamma, one(even(0, 3), even(3, 170), even(-170, 0), sizes(-100, 0))),
    "beta": Special(
        _beta,
        [
            (even(0, 5), even(0, 5)),
            (even(0, 300), even(0, 300)),
            (sizes(0, 60), even(-3, 10)),
            (even(-30, 30), even(-30, 30)),
            (even(-1e6 - 9, -1e6), even(1e6 - 9, 1e6)),
            (sizes(-60, 0), sizes(-60, 10)),
        ],
    ),
    "lgamma": Special(lambda x: mp.re(mp.loggamma(x)), _GAMMA, lambda x: int(x < 0)),
    "digamma": Special(mp.digamma, _GAMMA, lambda x: int(x < 0)),
    "polygamma": Special(
        lambda n, x: (-1) ** (n + 1) * mp.factorial(n) * _zeta(n + 1, x),
        [(whole(1, 1), even(-5, 20)), (whole(2, 8), even(0, 20)), (whole(1, 3), sizes(-20, 20))],
    ),
    "multigammaln": Special(
        lambda x, p: (
            p * (p - 1) / 4 * mp.log(mp.pi) + sum(mp.loggamma(x - j / 2) for j in range(int(p)))
        ),
        [(even(3, 50), whole(1, 6))],
    ),
    "igamma": Special(lambda a, x: mp.gammainc(a, 0, x, regularized=True), _INCOMPLETE),
    "igammac": Special(lambda a, x: mp.gammainc(a, x, mp.inf, regularized=True), _INCOMPLETE),
    "zeta": Special(
        _zeta,
        [(even(1, 3), even(0, 5)), (even(3, 30), even(0.5, 20)), (even(1, 4), sizes(-20, 25))],
    ),
    **{
        f"bessel_{kind}{n}": Special(
            functools.partial(exact, n), _WAVES, lambda x: (x > 0.5) * 0.8 / mp.sqrt(x + 1)
        )
        for kind, exact in (("j", mp.besselj), ("y", mp.bessely))
        for n in (0, 1)
    },
    **{f"i{n}": Special(functools.partial(mp.besseli, n), _MODIFIED) for n in (0, 1)},
    **{
        f"i{n}e": Special(lambda x, n=n: mp.besseli(n, x) * mp.exp(-x), _MODIFIED + one(_ANY))
        for n in (0, 1)
    },
    **{
        f"modified_bessel_k{n}": Special(functools.partial(mp.besselk, n), _MODIFIED)
        for n in (0, 1)
    },
    **{
        f"scaled_modified_bessel_k{n}": Special(
            lambda x, n=n: mp.besselk(n, x) * mp.exp(x), _MODIFIED
        )
        for n in (0, 1)
    },
    "spherical_bessel_j0": Special(mp.sinc, _WAVES),
    "airy_ai": Special(
        mp.airyai,
        one(even(-5, 2), even(2, 25), even(-1000, -5)),
        lambda x: (x < -1) * 0.56 / (1 + abs(x)) ** 0.25,
    ),
    **{
        f"{'shifted_' * shifted}chebyshev_polynomial_{kind}": _chebyshev(kind, shifted=shifted)
        for shifted in (False, True)
        for kind in "tuvw"
    },
    "hermite_polynomial_h": _polynomial(mp.hermite, -5, 5),
    "hermite_polynomial_he": _polynomial(
        lambda n, x: mp.hermite(n, x / mp.sqrt(2)) / mp.sqrt(2) ** n, -5, 5
    ),
    "laguerre_polynomial_l": _polynomial(lambda n, x: mp.laguerre(n, 0, x), 0, 30),
    "legendre_polynomial_p": _polynomial(mp.legendre, -1, 1),
}


def pytorchs(name: str, *arrays: Array) -> Array:
    """SciPy's, for a function that PyTorch lacks."""
    function = getattr(torch.special, name, None) or getattr(torch, name, None)
    if function is None:
        return np.asarray(getattr(scipy.special, name)(*arrays))
    tensors: list[Any] = [torch.from_numpy(x) for x in arrays]
    place = {"polygamma": 0, "multigammaln": 1}.get(name)
    if place is None:
        return np.asarray(function(*tensors))
    result = np.empty_like(arrays[0])
    for n in np.unique(arrays[place]):  # It takes only a Python integer there.
        tensors[place] = int(n)
        result[arrays[place] == n] = np.asarray(function(*tensors))[arrays[place] == n]
    return result


def error_of(got: float, exact: Any, floor: Any, info: np.finfo[Any]) -> float:
    if abs(exact) > float(info.max):
        return 0.0 if got == math.copysign(math.inf, exact) else math.inf
    size = max(abs(exact), floor, float(info.smallest_normal))
    unit = mp.ldexp(float(info.eps), int(mp.floor(mp.log(size, 2))))
    return float(abs(got - exact) / unit) if math.isfinite(got) else math.inf


@mp.workprec(100)  # type: ignore[untyped-decorator]
def largest_errors(name: str, dtype: type[Any], count: int) -> list[float]:
    """Ours and PyTorch's, in units in the last place, on `count` inputs of each range."""
    special, info, rng = SPECIALS[name], np.finfo(dtype), np.random.default_rng(0)
    drawn = [[sampler(rng, count, info.minexp) for sampler in each] for each in special.ranges]
    args = [np.concatenate(parts).astype(dtype) for parts in zip(*drawn, strict=True)]
    points = [[mp.mpf(float(x)) for x in point] for point in zip(*args, strict=True)]
    truths = [(special.exact(*point), special.floor(*point)) for point in points]
    return [
        max(error_of(got, *truth, info) for got, truth in zip(result.tolist(), truths, strict=True))
        for result in (getattr(lw, name)(*args), pytorchs(name, *args))
    ]


def row(name: str, count: int) -> str:
    torch.set_num_threads(1)
    errors = [e for dtype in (np.float32, np.float64) for e in largest_errors(name, dtype, count)]
    line = f"| `{name}` | {' | '.join(map(format_error, errors))} |\n"
    print(line, end="", flush=True)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500, help="inputs in each range")
    with multiprocessing.get_context("spawn").Pool(len(os.sched_getaffinity(0))) as pool:
        measure = functools.partial(row, count=parser.parse_args().samples)
        write_table(HEADING, pool.imap(measure, SPECIALS))


if __name__ == "__main__":
    main()
