"""Derives the series of the special functions and writes src/ops/special/series.hpp.

Each is a Chebyshev expansion, cut at the first degree that is accurate enough and written in powers
of the distance from the middle of its interval. Run with `make coefficients`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp

from fit_polynomials import Real, hexadecimal, in_two_parts

Function = Callable[[Real], Real]
NODES = 72
#: The relative error of a series for float32, and of one for float64.
TOLERANCES = (2.0**-32, 2.0**-61)
#: Terms that add up to less than this share of the result are summed in plain float64.
SLIGHT = 2.0**-7


@dataclass(frozen=True)
class Series:
    name: str
    meaning: str
    function: Function
    low: Real
    high: Real
    #: The size that errors are relative to, for a function that has zeros.
    size: Real = None
    #: Whether it is in powers of its argument, and not of the distance from the middle.
    from_zero: bool = False


def powers_of_chebyshev(offset: Real, radius: Real) -> list[list[Real]]:
    """The coefficients of each T_k((u + offset) / radius), in u."""
    rows = [[mp.mpf(1)], [offset / radius, 1 / radius]]
    while len(rows) < NODES:
        terms = zip([*rows[-1], 0], [0, *rows[-1]], [*rows[-2], 0, 0], strict=True)
        rows.append([2 * (a * offset + b) / radius - c for a, b, c in terms])
    return rows


def expand(series: Series) -> tuple[Real, list[Real], list[Real], int]:
    """The origin, the coefficients for each tolerance, and how many of the finer need two parts."""
    low, high = mp.mpf(series.low), mp.mpf(series.high)
    middle, radius = (low + high) / 2, (high - low) / 2
    origin = mp.mpf(0 if series.from_zero else float(middle))
    angles = [mp.pi * (i + 0.5) / NODES for i in range(NODES)]
    xs = [middle + radius * mp.cos(angle) for angle in angles]
    ys = [series.function(x) for x in xs]
    sizes = [series.size or abs(y) for y in ys]
    weights = [2 * mp.fdot(ys, [mp.cos(k * a) for a in angles]) / NODES for k in range(NODES)]
    weights[0] /= 2
    rows = powers_of_chebyshev(origin - middle, radius)

    def cut(tolerance: float) -> list[Real]:
        limit = tolerance * min(sizes)
        count = next(n for n in range(NODES - 4) if mp.fsum(weights[n:], absolute=True) < limit)
        return [mp.fsum(weights[k] * rows[k][n] for k in range(n, count)) for n in range(count)]

    coarse, fine = map(cut, TOLERANCES)

    def is_slight(first: int) -> bool:
        return all(
            mp.fsum(abs(c * (x - origin) ** n) for n, c in enumerate(fine) if n >= first)
            < SLIGHT * size
            for x, size in zip(xs, sizes, strict=True)
        )

    return origin, coarse, fine, next(n for n in range(1, len(fine) + 1) if is_slight(n))


def in_square(f: Function) -> Function:
    return lambda z: f(mp.sqrt(z))


def in_inverse(f: Function) -> Function:
    return lambda r: f(1 / r)


def in_inverse_square(f: Function) -> Function:
    return lambda z: f(1 / mp.sqrt(z))


def erfinv_ratio(w: Real) -> Real:
    """erfinv(x) / x, where w = -log(1 - x^2)."""
    x = mp.sqrt(-mp.expm1(-w))
    target = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - target, mp.sqrt(w) * 0.9) / x


def gamma_and_error_series() -> list[Series]:
    def erfcx(q: Real) -> Real:
        x = 8 / (1 - q) - 4
        return (x + 4) * mp.exp(x * x) * mp.erfc(x)

    def erfinv_far(v: Real) -> Real:
        return erfinv_ratio(mp.exp(v)) / mp.exp(v / 2)

    def stirling(x: Real) -> Real:
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    root = mp.findroot(mp.digamma, 1.46)
    return [
        Series("Exp", "exp(r) = S(r)", mp.exp, -0.35, 0.35),
        Series(
            "SinPi",
            "sin(pi r) = r S(r^2)",
            in_square(lambda r: mp.sinpi(r) / r),
            0,
            0.25,
            from_zero=True,
        ),
        Series("Erfcx", "erfcx(x) = S((x - 4) / (x + 4)) / (x + 4)", erfcx, -1, 1),
        Series("ErfinvNear", "erfinv(x) = x S(w), with w = -log(1 - x^2)", erfinv_ratio, 0, 6.25),
        Series("ErfinvMiddle", "erfinv(x) = x sqrt(w) S(log(w))", erfinv_far, 1.75, 3.625),
        Series("ErfinvFar", "The same", erfinv_far, 3.625, 6.625),
        Series(
            "LogGammaNear", "lgamma(2 + t) = t S(t)", lambda t: mp.loggamma(2 + t) / t, -0.5, 0.5
        ),
        Series(
            "LogGammaFar",
            "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + S(1 / x^2) / x",
            in_inverse_square(stirling),
            0,
            0.16,
            size=0.5,
        ),
        Series(
            "DigammaNear",
            "digamma(x) = (x - root) S(x)",
            lambda x: mp.digamma(x) / (x - root),
            1,
            2,
        ),
        Series(
            "DigammaFar",
            "digamma(x) = log(x) - 1 / (2 x) - S(1 / x^2) / x^2",
            in_inverse_square(lambda x: x * x * (mp.log(x) - 1 / (2 * x) - mp.digamma(x))),
            0,
            0.25,
            size=1,
        ),
        Series(
            "Trigamma",
            "trigamma(x) = 1 / (2 x^2) + S(1 / x^2) / x",
            in_inverse_square(lambda x: x * mp.psi(1, x) - 1 / (2 * x)),
            0,
            0.25,
        ),
        Series(
            "Eta",
            "2 (m - log(1 + m)) = (m S(m))^2",
            lambda m: mp.sqrt(2 * (m - mp.log1p(m))) / abs(m),
            -0.4,
            0.4,
        ),
    ]


def wave(name: str, meaning: str, envelope: Function, least: Real) -> list[Series]:
    """`envelope` is P + i Q / x, of a function that is the real part of it times a rotation."""
    p = in_inverse_square(lambda x: envelope(x).real)
    q = in_inverse_square(lambda x: envelope(x).imag * x)
    return [
        Series(f"{name}P", f"{meaning}: P(1 / x^2)", p, 0, 1 / least**2),
        Series(f"{name}Q", "Its Q(1 / x^2)", q, 0, 1 / least**2, size=1),
    ]


def bessel_series(n: int) -> list[Series]:
    def regular_y(x: Real) -> Real:
        return (mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)) / x**n

    def regular_k(x: Real) -> Real:
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x)) * x**n

    def hankel(x: Real) -> Real:
        return mp.hankel1(n, x) * mp.sqrt(x / 2) * mp.expj((2 * n + 1) * mp.pi / 4 - x)

    j, i = (in_square(lambda x, f=f: f(n, x) / x**n) for f in (mp.besselj, mp.besseli))  # type: ignore[misc]
    i_far = in_inverse(lambda x: mp.besseli(n, x) * mp.exp(-x) * mp.sqrt(x))
    k_far = in_inverse(lambda x: mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x))
    y_meaning = f"Y{n}(x) = 2 / pi (log(x) J{n}(x) - {n} / x) + x^{n} S(x^2)"
    k_meaning = f"K{n}(x) = S(x^2) / x^{n} - (-1)^{n} log(x) I{n}(x)"
    waves = f"J{n}(x) + i Y{n}(x) = sqrt(2 / x) (P + i Q / x) exp(i (x - {2 * n + 1} pi / 4))"
    return [
        Series(f"J{n}", f"J{n}(x) = x^{n} S(x^2)", j, 0, 64, size=0.25 / 8**n),
        Series(f"Y{n}", y_meaning, in_square(regular_y), 0, 64, size=0.25 / 8**n),
        *wave(f"Hankel{n}", waves, hankel, mp.mpf(8)),
        Series(f"I{n}Near", f"I{n}(x) = x^{n} S(x^2)", i, 0, 64, from_zero=True),
        Series(f"I{n}Far", f"I{n}(x) = exp(x) S(1 / x) / sqrt(x)", i_far, 0, 0.125),
        Series(f"K{n}Near", k_meaning, in_square(regular_k), 0, 4, size=0.1, from_zero=True),
        Series(f"K{n}Far", f"K{n}(x) = exp(-x) S(1 / x) / sqrt(x)", k_far, 0, 0.5),
    ]


def airy_series(n: int) -> list[Series]:
    """For Ai, or its derivative. Far from 0 they are functions of x = 2/3 |t|^(3/2)."""
    name, ai, power = ("Ai", "Ai", "-1/4") if n == 0 else ("AiSlope", "Ai'", "1/4")

    def far(x: Real, function: Function) -> Real:
        t = mp.cbrt(1.5 * x) ** 2
        return function(t) * t ** (0.25 - n / 2)

    def decay(x: Real) -> Real:
        return far(x, lambda t: mp.airyai(t, n)) * mp.exp(x)

    def envelope(x: Real) -> Real:
        both = far(x, lambda t: mp.mpc(mp.airyai(-t, n), -mp.airybi(-t, n)))
        return both / mp.sqrt(2) * mp.expj((2 * n + 1) * mp.pi / 4 - x)

    waves = f"{ai}(-t) = t^({power}) sqrt(2) Re (P + i Q / x) exp(i (x - {2 * n + 1} pi / 4))"
    return [
        Series(name, f"{ai}(t) = S(t)", lambda t: mp.airyai(t, n), -5, 2, size=0.03),
        Series(
            f"{name}Far",
            f"{ai}(t) = t^({power}) exp(-x) S(1 / x)",
            in_inverse(decay),
            0,
            0.53125 + 2**-10,
        ),
        *wave(name, waves, envelope, mp.mpf(7.4)),
    ]


def temme_rows(rows: int = 9) -> list[list[Real]]:
    """The Taylor coefficients in eta of each C_k of the uniform expansion of incomplete gamma."""
    count = 2 * rows + 4
    # m(eta) solves m m' = eta (1 + m).
    m = [mp.mpf(0), mp.mpf(1)]
    for n in range(2, count + 2):
        m.append((m[n - 1] - mp.fsum(k * m[k] * m[n + 1 - k] for k in range(2, n))) / (n + 1))
    inverse = [mp.mpf(1)]
    for n in range(1, count + 1):
        inverse.append(-mp.fsum(m[k + 1] * inverse[n - k] for k in range(1, n + 1)))
    # C_0 = 1 / m - 1 / eta. C_k = C'_(k-1) / eta + g / m, with the g that leaves no pole.
    table = [inverse[1:]]
    while len(table) < rows:
        last = table[-1]
        table.append([(n + 2) * last[n + 2] - last[1] * table[0][n] for n in range(len(last) - 2)])
    return [row[:-4] for row in table]


def array(name: str, values: list[Real]) -> list[str]:
    rows = (values[start : start + 4] for start in range(0, len(values), 4))
    lines = ["    " + " ".join(f"{hexadecimal(c)}," for c in row) for row in rows]
    return [f"inline constexpr std::array k{name}{{", *lines, "};"]


def constants() -> list[str]:
    wanted = {
        "Pi": mp.pi,
        "TwoOverPi": 2 / mp.pi,
        "Root2": mp.sqrt(2),
        "LogPi": mp.log(mp.pi),
        "StirlingOffset": (mp.log(2 * mp.pi) - 1) / 2,
        "DigammaRoot": mp.findroot(mp.digamma, 1.46),
    }
    lines = in_two_parts(wanted)
    lines += ["", "// B(2 k) / (2 k)!, from k = 1."]
    lines += array("Bernoulli", [mp.bernoulli(k) / mp.factorial(k) for k in range(2, 28, 2)])
    lines += [
        "",
        "// Temme's C_k(eta), from k = 0. The first has 18 terms, and each next two fewer.",
    ]
    return lines + array("Temme", [c for row in temme_rows() for c in row])


def declare(series: Series) -> list[str]:
    origin, coarse, fine, paired = expand(series)
    name, interval = series.name, f"[{float(series.low):g}, {float(series.high):g}]"
    return [
        "",
        f"// {series.meaning}, on {interval}.",
        *array(f"{name}Coarse", coarse),
        *array(f"{name}High", fine),
        *array(f"{name}Low", [c - float(c) for c in fine[:paired]]),
        f"inline constexpr Series k{name}{{{float(origin)!r}, {float(series.high - origin):g}, "
        f"k{name}Coarse, k{name}High, k{name}Low}};",
    ]


def header() -> str:
    table = gamma_and_error_series()
    table += [each for make in (bessel_series, airy_series) for n in (0, 1) for each in make(n)]
    lines = [
        "// Written by tools/fit_series.py.",
        "#pragma once",
        "",
        "#include <array>",
        "",
        '#include "ops/special/wide.hpp"',
        "",
        "namespace lanewise::ops::series {",
        "// clang-format off",
        *constants(),
        *(line for series in table for line in declare(series)),
    ]
    return "\n".join(
        [*lines, "", "// clang-format on", "}  // namespace lanewise::ops::series", ""]
    )


if __name__ == "__main__":
    mp.mp.dps = 60
    (Path(__file__).parents[1] / "src/ops/special/series.hpp").write_text(header())
