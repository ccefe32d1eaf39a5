"""Reductions and a lookup, to record and then to run from a bundle at another size.

The kept record of them was made from it, so a call here must not change.
"""

import sys

import numpy as np

import lanewise as lw

pick = lw.pointwise(lambda table, i: table[i] * 2)


def run(rows, columns, there=np.asarray, back=np.asarray):
    """`there` and `back` move an array to a device and from it."""
    x = np.linspace(-2, 3, rows * columns, dtype=np.float32).reshape(rows, columns)
    weights = np.exp(x)
    found = back(lw.softmax(there(x), 1))
    np.testing.assert_allclose(found, weights / weights.sum(1, keepdims=True), 1e-5)
    np.testing.assert_allclose(back(lw.var(there(x), 0)), x.var(0, np.float64), 1e-5)
    assert back(lw.argmax(there(x))) == x.size - 1
    indices, out = np.arange(rows) % columns, there(np.empty(rows, np.float32))
    np.testing.assert_array_equal(
        back(pick(there(x[0]), there(indices), out=out)), x[0, indices] * 2
    )


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
    print(lw.stats()["compiles"])
