"""Writes the table of errors in docs/reductions.md."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

import lanewise as lw

PAGE = Path(__file__).parents[1] / "docs/reductions.md"


def cases() -> Iterator[tuple[str, str, Any, int]]:
    rng = np.random.default_rng(0)
    uniform = rng.random((8, 1_000_000), np.float32)
    columns = np.ascontiguousarray(uniform.T)
    yield "float32 in [0, 1), (8, 10⁶), axis 1", "sum", uniform, 1
    yield "float32 in [0, 1), (10⁶, 8), axis 0", "sum", columns, 0
    yield "float32 0.1, (10⁶, 2), axis 0", "sum", np.full((1_000_000, 2), 0.1, np.float32), 0
    yield "float16 ones, (5000, 2), axis 0", "sum", np.ones((5000, 2), np.float16), 0
    yield "float32 in [0, 1), (8, 10⁶), axis 1", "var", uniform, 1
    yield "float32 in [10⁵, 10⁵ + 1), (8, 10⁶), axis 1", "var", uniform + 100_000, 1
    yield "float32 in [10⁵, 10⁵ + 1), (10⁶, 8), axis 0", "var", columns + 100_000, 0


def main() -> None:
    rows = ["| Function | Elements | Lanewise | NumPy | PyTorch |", "|---|---|---|---|---|"]
    for title, name, x, axis in cases():
        exact = getattr(np, name)(x.astype(np.longdouble), axis)
        options = {"correction": 0} if name == "var" else {}
        results = (
            getattr(lw, name)(x, axis),
            getattr(np, name)(x, axis),
            getattr(torch, name)(torch.from_numpy(x), axis, **options).numpy(),
        )
        errors = [np.max(abs(y - exact) / np.spacing(exact.astype(x.dtype))) for y in results]
        cells = [
            f"{float(error):.1f}" if error < 1000 else f"{float(error):.0e}" for error in errors
        ]
        rows.append(f"| `{name}` | {title} | {' | '.join(cells)} |")
    table = "\n".join(["<!-- errors -->", *rows, "<!-- /errors -->"])
    PAGE.write_text(
        re.sub("<!-- errors -->.*<!-- /errors -->", table, PAGE.read_text(), flags=re.S)
    )


if __name__ == "__main__":
    main()
