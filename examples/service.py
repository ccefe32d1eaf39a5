"""A workload to record, and then to run from a bundle. Give it a number of rows."""

import argparse
from typing import Any

import numpy as np

import lanewise as lw


@lw.pointwise
def swish(x: Any, gain: Any, bias: float) -> Any:
    y = x * gain + bias
    return y * lw.sigmoid(y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    rows = parser.parse_args().rows
    x, gains = np.full((rows, 300), 0.25, np.float32), np.full((rows, 1), 2, np.float32)
    np.testing.assert_allclose(swish(x, gains, 0.5), 0.7310586, rtol=1e-6)
    print(f"{rows} rows are right. Kernels compiled: {lw.stats()['compiles']}")


if __name__ == "__main__":
    main()
