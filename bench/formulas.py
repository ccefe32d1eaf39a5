"""Formulas over a namespace `xp`, such as numpy, torch or lanewise. It imports none of them."""

from typing import Any


def add(_: Any, a: Any, b: Any) -> Any:
    return a + b


def bias_gelu(xp: Any, x: Any, b: Any, cubic: float = 0.044715) -> Any:
    y = x + b
    return 0.5 * y * (1 + xp.tanh(0.7978845608 * (y + cubic * y * y * y)))
