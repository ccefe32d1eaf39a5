"""Derives the polynomials of the math functions and writes src/ops/math/coefficients.hpp.

Each is a weighted minimax fit, on a fixed grid. The weight turns the
polynomial's error into the relative error of the function that uses it. Coefficients are rounded
to the dtype one at a time, lowest first, and the rest are fitted again to absorb that rounding.

Run with `make coefficients`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import mpmath as mp
import numpy as np
from scipy.optimize import linprog

mp.mp.dps = 80
Real: TypeAlias = Any  # mpmath has no types.
GRID_POINTS = 600
PRECISION = {"float32": 24, "float64": 53}
# Past the first few, a coefficient's rounding is too small to matter.
REFITTED = 4
#: The pivot, n0, d0, d1 and d2 of a tail that is its Gaussian times exp(P) times the ratio
#: (x + n0) / (d2 x^2 + d1 x + d0). Each ratio is exact at 0, and has multiples of 1/64 that
#: leave P small.
TAILS = {
    "Erfc": (2.0, 1.1875, 1.1875, 2.203125, 1.75),
    "Ndtr": (2.75, 2.15625, 4.3125, 5.234375, 2.5),
}


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    #: For each dtype: the interval, and the number of coefficients.
    cases: dict[str, tuple[Real, Real, int]]


def minimax(xs: list[Real], ys: list[Real], weights: list[Real], count: int) -> list[Real]:
    """The `count` coefficients that make the largest of `|weight * (p(x) - y)|` least.

    A least-squares fit in high precision leaves a small residual. In an orthonormal basis, the
    linear program that levels that residual is well enough conditioned for float64.
    """
    powers = mp.matrix([[w * x**n for n in range(count)] for x, w in zip(xs, weights, strict=True)])
    wanted = mp.matrix([w * y for y, w in zip(ys, weights, strict=True)])
    to_coefficients = mp.inverse(mp.cholesky(powers.T * powers).T)
    basis = powers * to_coefficients
    projection = basis.T * wanted
    residual = wanted - basis * projection
    scale = mp.norm(residual, mp.inf)

    columns = np.array(basis.tolist(), dtype=float)
    rest = np.array([float(r / scale) for r in residual])
    bound = -np.ones((len(xs), 1))
    levelled = linprog(
        c=[0] * count + [1],
        A_ub=np.block([[columns, bound], [-columns, bound]]),
        b_ub=np.concatenate([rest, -rest]),
        bounds=(None, None),
    )
    return list(to_coefficients * (projection + scale * mp.matrix(levelled.x[:count].tolist())))


def weighted_errors(
    coefficients: list[Real], xs: list[Real], ys: list[Real], weights: list[Real]
) -> list[Real]:
    falling = coefficients[::-1]
    return [w * (mp.polyval(falling, x) - y) for x, y, w in zip(xs, ys, weights, strict=True)]


def solve(fit: Fit, dtype: str) -> tuple[list[Real], Real]:
    """The rounded coefficients, lowest first, and their error in units of 2^-precision."""
    low, high, count = fit.cases[dtype]
    middle, radius = (low + high) / 2, (high - low) / 2
    xs = [middle - radius * mp.cos(mp.pi * (i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    ys = [fit.function(x) for x in xs]
    weights = [abs(fit.weight(x)) for x in xs]

    rounded: list[Real] = []
    rest, rest_weights = ys, weights
    while len(rounded) < count:
        exact = minimax(xs, rest, rest_weights, count - len(rounded))
        with mp.workprec(PRECISION[dtype]):
            rounded += [+c for c in (exact[:1] if len(rounded) < REFITTED else exact)]
        rest = [(y - rounded[-1]) / x for x, y in zip(xs, rest, strict=True)]
        rest_weights = [w * abs(x) for x, w in zip(xs, rest_weights, strict=True)]
    worst = max(map(abs, weighted_errors(rounded, xs, ys, weights)))
    return rounded, worst * 2 ** PRECISION[dtype]


def fits() -> list[Fit]:
    half_ln2 = mp.log(2) / 2 * mp.mpf("1.001")
    root2 = mp.sqrt(2)
    zero = mp.mpf(0)

    def odd_tail(f: Callable[[Real], Real]) -> Callable[[Real], Real]:
        return lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    def normal_tail(t: Real) -> Real:
        x = 4 / t - 4
        return mp.ncdf(-x) * mp.exp(x * x / 2) / t

    def odd_fit(name: str, f: Callable[[Real], Real], end: str, single: int, double: int) -> Fit:
        return Fit(
            name.title(),
            f"{name}(x) = x + x^3 P(x^2), for |x| <= {end}",
            odd_tail(f),
            lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)),
            both(zero, mp.mpf(end) ** 2, single, double),
        )

    def both(low: Real, high: Real, single: int, double: int) -> dict[str, tuple[Real, Real, int]]:
        return {"float32": (low, high, single), "float64": (low, high, double)}

    def tail_fit(
        name: str,
        scaled: Callable[[Real], Real],
        ends: tuple[float, float],
        counts: tuple[int, int],
    ) -> Fit:
        pivot, n0, d0, d1, d2 = TAILS[name]

        def rest(q: Real) -> Real:
            x = pivot * (1 + q) / (1 - q)
            return mp.log(scaled(x) * ((d2 * x + d1) * x + d0) / (x + n0))

        cases = {
            dtype: (mp.mpf(-1), mp.mpf(end - pivot) / (end + pivot), count)
            for dtype, end, count in zip(PRECISION, ends, counts, strict=True)
        }
        meaning = f"P((x - pivot) / (x + pivot)) of k{name}Form"
        where = f"for x in [0, {ends[0]}] or [0, {ends[1]}]"
        return Fit(name, f"{meaning}, {where}", rest, lambda _: 1, cases)

    half = mp.mpf("0.5")
    return [
        odd_fit("sin", mp.sin, "0.83", 3, 6),
        odd_fit("tan", mp.tan, "0.83", 7, 15),
        odd_fit("asin", mp.asin, "0.5", 5, 12),
        odd_fit("atan", mp.atan, "1", 9, 20),
        odd_fit("sinh", mp.sinh, "1", 4, 7),
        odd_fit("tanh", mp.tanh, "0.5505", 4, 10),
        Fit(
            "Cos",
            "cos(x) = 1 + x^2 P(x^2), for |x| <= 0.83",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
            both(zero, mp.mpf("0.83") ** 2, 4, 7),
        ),
        Fit(
            "TwoTo",
            "2^r = 1 + r P(r), for |r| <= 1 / 2",
            lambda r: (2**r - 1) / r,
            lambda r: r / 2**r,
            both(-half, half, 6, 11),
        ),
        Fit(
            "ExpLessOne",
            "expm1(r) = r + r^2 P(r), for |r| <= ln(2) / 2",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.expm1(r),
            both(-half_ln2, half_ln2, 6, 11),
        ),
        Fit(
            "Cbrt",
            "cbrt(m) = P(m), for m in [1 / 2, 1], as the start of Newton's method",
            mp.cbrt,
            lambda m: 1 / mp.cbrt(m),
            {"float32": (half, mp.mpf(1), 5)},
        ),
        Fit(
            "AtanhFine",
            "2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2), for |s| <= 3 - 2 sqrt(2)",
            lambda z: (2 * odd_tail(mp.atanh)(z) - mp.mpf(2) / 3) / z,
            lambda z: z * z / 2,
            both(zero, (3 - 2 * root2) ** 2, 3, 8),
        ),
        Fit(
            "Exp",
            "exp(r) = 1 + r + r^2 P(r), for |r| <= ln(2) / 2",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            {"float32": (-half_ln2, half_ln2, 5), "float64": (-half_ln2, half_ln2, 10)},
        ),
        Fit(
            "Log",
            "log(1 + f) = f + f^2 P(f), for 1 + f in [sqrt(1/2), sqrt(2)]",
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / mp.log1p(f),
            {"float32": (1 / root2 - 1, root2 - 1, 9)},
        ),
        Fit(
            "Atanh",
            "2 atanh(s) = 2 s + s^3 P(s^2), for |s| <= 3 - 2 sqrt(2)",
            lambda z: 2 * odd_tail(mp.atanh)(z),
            lambda z: z / 2,
            {"float64": (zero, (3 - 2 * root2) ** 2, 7)},
        ),
        Fit(
            "ErfNear",
            "erf(x) = x + x P(x^2), for |x| <= 1",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            {"float32": (zero, mp.mpf(1), 7), "float64": (zero, mp.mpf(1), 12)},
        ),
        Fit(
            "ErfFar",
            "erf(1 + t) = 1 - exp(P(t)), for t in [0, 3] in float32 and [0, 5] in float64",
            lambda t: mp.log(mp.erfc(1 + t)),
            lambda t: mp.erfc(1 + t) / mp.erf(1 + t),
            {"float32": (zero, mp.mpf(3), 7), "float64": (zero, mp.mpf(5), 17)},
        ),
        Fit(
            "NormalShare",
            "ndtr(-a) = 2^(a P(a) - 1), to an absolute error, until that is all of it",
            lambda a: (mp.log(mp.ncdf(-a), 2) + 1) / a,
            lambda a: 2 * a * mp.ncdf(-a) * mp.log(2),
            {"float32": (zero, mp.mpf("5.5"), 8), "float64": (zero, mp.mpf("8.375"), 21)},
        ),
        Fit(
            "ExpCubic",
            "exp(r) = 1 + r + r^2 / 2 + r^3 P(r), for |r| <= 0.36",
            lambda r: (mp.expm1(r) - r - r * r / 2) / r**3,
            lambda r: r**3 / mp.exp(r),
            both(mp.mpf("-0.36"), mp.mpf("0.36"), 4, 9),
        ),
        tail_fit("Erfc", lambda x: mp.erfc(x) * mp.exp(x * x), (10.25, 27.5), (13, 28)),
        tail_fit("Ndtr", lambda x: mp.ncdf(-x) * mp.exp(x * x / 2), (14.5, 38.75), (11, 26)),
        Fit(
            "NormalTail",
            "ndtr(-x) = exp(-x^2 / 2) t P(t), with t = 1 / (1 + x / 4), for x in [0, 15]",
            normal_tail,
            lambda t: 1 / normal_tail(t),
            {"float32": (mp.mpf(4) / 19, mp.mpf(1), 7)},
        ),
    ]


def hexadecimal(value: Real) -> str:
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


def in_two_parts(constants: dict[str, Real]) -> list[str]:
    lines = ["", "// Each is the nearest float64, and then what that leaves."]
    for name, value in constants.items():
        parts = f"{hexadecimal(value)}, {hexadecimal(value - float(value))}"
        lines.append(f"inline constexpr std::array k{name}{{{parts}}};")
    return lines


def constants() -> list[str]:
    wanted = {
        "HalfPi": mp.pi / 2,
        "Ln2": mp.log(2),
        "Log2OfE": 1 / mp.log(2),
        "Log10OfE": 1 / mp.log(10),
        "Log10Of2": mp.log10(2),
        "TwoThirds": mp.mpf(2) / 3,
    }
    lines = in_two_parts(wanted)
    lines += ["", "// The pivot, n0, d0, d1 and d2 of the tails in error_function.cpp."]
    for name, form in TAILS.items():
        lines.append(f"inline constexpr std::array k{name}Form{{{', '.join(map(str, form))}}};")
    with mp.workprec(1400):
        words = [int(2 / mp.pi * 2 ** (64 * i)) % 2**64 for i in range(20)]
    lines += ["", "// The bits of 2 / pi, from 64 before its point."]
    lines.append("inline constexpr std::array<std::uint64_t, 20> kTwoOverPiBits{")
    lines += ["    " + " ".join(f"{w:#018x}," for w in words[i : i + 4]) for i in range(0, 20, 4)]
    return [*lines, "};"]


def header() -> str:
    lines = [
        "// Written by tools/fit_polynomials.py. Coefficients stand lowest first. Each error is",
        "// the fit's alone, relative to the function, in units of 2^-24 or 2^-53.",
        "#pragma once",
        "",
        "#include <array>",
        "#include <cstdint>",
        "",
        "namespace lanewise::ops::coefficients {",
        "// clang-format off",
        *constants(),
    ]
    for fit in fits():
        lines += ["", f"// {fit.meaning}."]
        for dtype in fit.cases:
            coefficients, error = solve(fit, dtype)
            name = f"k{fit.name}{dtype.removeprefix('float')}"
            lines.append(f"inline constexpr std::array {name}{{  // error {float(error):.2f}")
            for start in range(0, len(coefficients), 3):
                row = coefficients[start : start + 3]
                lines.append("    " + " ".join(f"{hexadecimal(c)}," for c in row))
            lines.append("};")
    return "\n".join(
        [*lines, "", "// clang-format on", "}  // namespace lanewise::ops::coefficients", ""]
    )


if __name__ == "__main__":
    (Path(__file__).parents[1] / "src/ops/math/coefficients.hpp").write_text(header())
