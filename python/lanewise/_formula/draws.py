"""Random numbers that are a function of a seed and a place, so that a kernel can draw them.

The generator is Philox4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").
Its key is the seed, and its counter the element's row-major position and the draw's ordinal.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise._formula.decorator import pointwise
from lanewise._trace import ops
from lanewise._trace.recording import active_recording, convert, dtype_name
from lanewise._trace.tracing import Tracing

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
#: The bits of each dtype's significand. With no more than those, a draw never rounds up to 1.
_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}

Shape = int | Sequence[int] | None


def _halves(wide: Any) -> tuple[Any, Any]:
    return convert(wide, "uint32"), convert(wide >> 32, "uint32")


def philox(counter: Sequence[Any], key: Sequence[Any]) -> Sequence[Any]:
    """Four words from four and two, each a traced uint32."""
    for _ in range(_ROUNDS):
        (low0, high0), (low2, high2) = (
            _halves(convert(word, "uint64") * multiplier)
            for word, multiplier in zip(counter[::2], _MULTIPLIERS, strict=True)
        )
        counter = high2 ^ counter[1] ^ key[0], low2, high0 ^ counter[3] ^ key[1], low0
        key = [word + step for word, step in zip(key, _KEY_STEPS, strict=True)]
    return counter


def _fraction(words: Sequence[Any], dtype: str) -> Any:
    wide = convert(words[0], "uint64") << 32 | convert(words[1], "uint64")
    bits = _BITS[dtype]
    kept = convert(wide >> (64 - bits), "int64" if dtype == "float64" else "int32")
    return convert(
        convert(kept, "float64" if dtype == "float64" else "float32") * 2.0**-bits, dtype
    )


def _normal(words: Sequence[Any], dtype: str) -> Any:
    """By Box and Muller's transform."""
    work = "float64" if dtype == "float64" else "float32"
    radius = ops.sqrt(-2 * ops.log(1 - _fraction(words, work)))
    return convert(radius * ops.cos(2 * math.pi * _fraction(words[2:], work)), dtype)


def _draw(name: str, shape: Shape, seed: Any, dtype: Any) -> Any:
    tracing = active_recording()
    if not isinstance(tracing, Tracing):
        return _new_array(name, shape, seed, np.float64 if dtype is None else dtype)
    if shape is not None:
        raise TypeError(f"lw.{name} in a formula draws one number for each element; give no shape")
    default = sys.modules["torch"].get_default_dtype() if tracing.form.is_tensor else "float64"
    if (own := dtype_name(default if dtype is None else dtype)) not in _BITS:
        raise TypeError(f"lw.{name}: 'dtype' is {own}; expected one of {', '.join(_BITS)}")
    if "int" not in tracing.apply("abs", [seed])._type.dtype:
        raise TypeError(f"lw.{name}: 'seed' must be an integer, or an array of them")
    place = convert(tracing.index(None), "uint64")
    counter = *_halves(place), convert(next(tracing.draws), "uint32"), convert(0, "uint32")
    return _SHAPERS[name](philox(counter, _halves(convert(seed, "uint64"))), own)


def _new_array(name: str, shape: Shape, seed: Any, dtype: Any) -> Any:
    if shape is None:
        raise TypeError(f"lw.{name} needs a shape outside a formula")
    library = sys.modules["torch"] if type(dtype).__module__ == "torch" else np
    out = library.empty(
        shape if isinstance(shape, Sequence) else operator.index(shape), dtype=dtype
    )
    return _filled(out, name, seed, out=out)


_SHAPERS: dict[str, Callable[..., Any]] = {"rand": _fraction, "randn": _normal}
_filled = pointwise(lambda model, name, seed: _draw(name, None, seed, model.dtype))


def rand(shape: Shape = None, *, seed: Any, dtype: Any = None) -> Any:
    """Uniform numbers in [0, 1). Inside a formula, and with no shape, one for each element.

    They depend only on the seed, the element's position, and how many draws the formula has made.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> noisy = lw.pointwise(lambda x, seed: x + lw.rand(seed=seed))
    >>> bool((noisy(np.zeros(5), 7) == lw.rand(5, seed=7)).all())
    True
    """
    return _draw("rand", shape, seed, dtype)


def randn(shape: Shape = None, *, seed: Any, dtype: Any = None) -> Any:
    """As `rand`, from the standard normal distribution.

    >>> import lanewise as lw
    >>> round(float(lw.randn(100_000, seed=1).std()), 1)
    1.0
    """
    return _draw("randn", shape, seed, dtype)
