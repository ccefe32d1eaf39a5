"""`lw.rand` and `lw.randn`: random numbers that are a function of a seed and a position."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base import libraries
from lanewise._formula.decorator import pointwise
from lanewise._trace.recording import active_recording, dtype_name
from lanewise._trace.tracing import Tracing

Shape = int | Sequence[int] | None


def _draw(name: str, shape: Shape, seed: Any, dtype: Any) -> Any:
    tracing = active_recording()
    if not isinstance(tracing, Tracing):
        return _new_array(name, shape, seed, dtype)
    if shape is not None:
        raise TypeError(f"lw.{name} in a formula draws one number for each element; give no shape")
    default = sys.modules["torch"].get_default_dtype() if tracing.form.is_tensor else "float64"
    own = dtype_name(default if dtype is None else dtype)
    key, position = tracing.operand(seed, f"the seed of lw.{name}"), tracing.index(None)
    steps = tracing.step_of(key), tracing.step_of(position)
    step = tracing.scope.builder.random(name == "randn", next(tracing.draws), own, *steps)
    return tracing.value(step, own, [key, position])


def _new_array(name: str, shape: Shape, seed: Any, dtype: Any) -> Any:
    if shape is None:
        raise TypeError(f"lw.{name} needs a shape outside a formula")
    sizes = shape if isinstance(shape, Sequence) else operator.index(shape)
    if libraries.is_instance(seed, "torch", "Tensor"):
        out = sys.modules["torch"].empty(sizes, dtype=dtype, device=seed.device)
    elif type(dtype).__module__ == "torch":
        out = sys.modules["torch"].empty(sizes, dtype=dtype)
    else:  # Under `lw.fuse`, the array may never need memory.
        out = _core.without_memory(np.empty(sizes, dtype))
    return _filled(out, name, seed, out=out)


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
