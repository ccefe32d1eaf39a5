"""References for special functions, in more precision and range than float64 has."""

import decimal
import functools
import math

import mpmath

#: Past this degree, a polynomial that has overflowed is not followed to its sign.
LONGEST = 70_000


def chebyshev(first):
    return first, lambda k, x, p, q: 2 * x * q - p


#: The polynomial of degree 1, and that of degree k + 1 from the two before it.
RECURRENCES = {
    "chebyshev_polynomial_t": chebyshev(lambda x: x),
    "chebyshev_polynomial_u": chebyshev(lambda x: 2 * x),
    "chebyshev_polynomial_v": chebyshev(lambda x: 2 * x - 1),
    "chebyshev_polynomial_w": chebyshev(lambda x: 2 * x + 1),
    "hermite_polynomial_h": (lambda x: 2 * x, lambda k, x, p, q: 2 * (x * q - k * p)),
    "hermite_polynomial_he": (lambda x: x, lambda k, x, p, q: x * q - k * p),
    "laguerre_polynomial_l": (
        lambda x: 1 - x,
        lambda k, x, p, q: ((2 * k + 1 - x) * q - k * p) / (k + 1),
    ),
    "legendre_polynomial_p": (
        lambda x: x,
        lambda k, x, p, q: ((2 * k + 1) * x * q - k * p) / (k + 1),
    ),
}


def polynomial(name, x, n):
    first, following = RECURRENCES[name.removeprefix("shifted_")]
    with decimal.localcontext(prec=60, Emax=decimal.MAX_EMAX):
        x = 2 * decimal.Decimal(x) - 1 if name.startswith("shifted_") else decimal.Decimal(x)
        p, q = 1, first(x)
        for k in range(1, int(n) + 1):
            p, q = q, following(k, x, p, q)
            if n > LONGEST and math.isinf(p):
                return [math.inf, -math.inf]
        return [float(p)]


def polygamma(x, n):
    is_pole = x <= 0 and x == int(x)
    return [math.inf, -math.inf][: 2 - int(n) % 2] if is_pole else [mpmath.psi(int(n), x)]


FUNCTIONS = {
    "airy_ai": lambda x: [mpmath.airyai(x)],
    "bessel_j0": lambda x: [mpmath.besselj(0, x)],
    "bessel_j1": lambda x: [mpmath.besselj(1, x)],
    "bessel_y0": lambda x: [mpmath.bessely(0, x)],
    "bessel_y1": lambda x: [mpmath.bessely(1, x)],
    "polygamma": polygamma,
    **{
        name: functools.partial(polynomial, name)
        for plain in RECURRENCES
        for name in (plain, f"shifted_{plain}")
    },
}


@functools.cache
def candidates(name, x, *rest):
    """The right value, or both infinities where it has no known sign. An infinity is a limit."""
    if math.isnan(x):
        return [math.nan]
    with mpmath.workdps(40):
        return [float(y) for y in FUNCTIONS[name](max(-1e300, min(x, 1e300)), *rest)]
