"""Calls with every kind of step, to record and then to run from a bundle at another size.

The kept records and bundles of each format were made from it, so a call here must not change.
"""

import sys

import numpy as np

import lanewise as lw


@lw.pointwise
def scaled_tanh(x, gain, bias: float = 0.5):
    return lw.tanh(x * gain + bias)


@lw.pointwise
def slope_and_place(x, count):
    x, count = lw.promote(x, count)
    y = x * x
    y += count.to(x.dtype) * x.detach()
    return lw.grad(y, x, 1.0), lw.cast(lw.index(-1), "int16") * (1 + 2j)


def run(rows, columns):
    x = np.linspace(-2, 2, rows * columns, dtype=np.float32).reshape(rows, columns)
    gain = np.linspace(1, 2, rows, dtype=np.float32)[:, None]
    np.testing.assert_allclose(scaled_tanh(x, gain), np.tanh(x * gain + 0.5), 1e-5, 1e-6)
    slope, place = slope_and_place(x, np.arange(columns, dtype=np.int8))
    np.testing.assert_array_equal(slope, 2 * x)
    np.testing.assert_array_equal(place[-1], np.arange(columns) * (1 + 2j))


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
    print(lw.stats()["compiles"])
