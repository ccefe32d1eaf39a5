"""What a formula can ask of its own trace: an index, a common dtype, a gradient."""

from __future__ import annotations

from typing import Any, Literal

from lanewise._trace.recording import Tracer, active_recording

_CATEGORIES = ("bool", "integer", "float", "complex")
_MOST_DIMENSIONS = 64


def _recording(function: str) -> Any:
    active = active_recording()
    if active is None:
        raise TypeError(f"lw.{function} is used outside a formula; it needs @lw.pointwise")
    return active


def _as_tuple(values: object) -> tuple[object, ...]:
    return tuple(values) if isinstance(values, tuple | list) else (values,)


def index(dim: int | None = None) -> Any:
    """Inside a formula: the element's index along a dimension of the result, as int64.

    A negative `dim` counts from the last. With none, it is the position in row-major order.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> lower = lw.pointwise(lambda x: lw.where(lw.index(-1) <= lw.index(-2), x, 0))
    >>> lower(np.ones((2, 2))).tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """
    active = _recording("index")
    if dim is not None and dim.__class__ is not int:
        raise TypeError(f"index: 'dim' is {dim!r}; expected None or an integer")
    dim = None if dim is None else int(dim)
    if dim is not None and not -_MOST_DIMENSIONS <= dim < _MOST_DIMENSIONS:
        raise ValueError(f"index: 'dim' is {dim}, past the limit of {_MOST_DIMENSIONS} dimensions")
    return active.index(dim)


def promote(
    *values: object, at_least: Literal["bool", "integer", "float", "complex"] = "bool"
) -> tuple[Any, ...]:
    """Inside a formula: each value in the dtype that the framework promotes all of them to.

    If that is of a lower category than `at_least`, they get the default dtype of that one.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> @lw.pointwise
    ... def mean(x, y):
    ...     x, y = lw.promote(x, y, at_least="float")
    ...     return (x + y) / 2
    >>> mean(np.array([200], np.uint8), 100)
    array([150.])
    """
    active = _recording("promote")
    if at_least not in _CATEGORIES:
        raise ValueError(f"promote: 'at_least' is {at_least!r}; expected one of {_CATEGORIES}")
    return tuple(active.promote(values, _CATEGORIES.index(at_least)))


def grad(outputs: Any, inputs: Any, grad_outputs: Any = None) -> Any:
    """Inside a formula: each element's gradient of `inputs`, as `torch.autograd.grad` defines it.

    Each argument is one value or a tuple, and the result is like `inputs`. The gradient of each
    output is 1 unless it is given. Nothing is summed over a broadcast.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> @lw.pointwise
    ... def backward(x, y, g):
    ...     return lw.grad(x * x * y, (x, y), g)
    >>> backward(np.array([3.0]), np.array([5.0]), 2.0)
    (array([60.]), array([18.]))
    """
    active = _recording("grad")
    results = _as_tuple(outputs)
    seeds = (1.0,) * len(results) if grad_outputs is None else _as_tuple(grad_outputs)
    if not results or len(seeds) != len(results):
        raise ValueError(
            f"grad: there are {len(results)} outputs and {len(seeds)} grad_outputs; "
            "expected as many of each, and at least one"
        )
    if not all(isinstance(x, Tracer) for x in _as_tuple(inputs)):
        raise TypeError("grad: an input is a constant; expected a traced value")
    sums = tuple(active.gradient(results, _as_tuple(inputs), seeds))
    return sums if isinstance(inputs, tuple | list) else sums[0]
