"""What NumPy's and PyTorch's functions and methods are, when a formula calls them on its values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from lanewise import _ops
from lanewise._tracing import Tracer, convert

Function = Callable[..., Any]

_OTHER_NAMES = {
    "abs": "absolute",
    "acos": "arccos",
    "acosh": "arccosh",
    "asin": "arcsin",
    "asinh": "arcsinh",
    "atan": "arctan",
    "atan2": "arctan2",
    "atanh": "arctanh",
    "bitwise_left_shift": "left_shift",
    "bitwise_not": "invert",
    "bitwise_right_shift": "right_shift",
    "clamp": "clip",
    "deg2rad": "radians",
    "div": "divide true_divide",
    "eq": "equal",
    "ge": "greater_equal",
    "gt": "greater",
    "le": "less_equal",
    "logsigmoid": "log_sigmoid",
    "lt": "less",
    "mul": "multiply",
    "ne": "not_equal",
    "neg": "negative",
    "pow": "power",
    "rad2deg": "degrees",
    "round": "around",
    "sigmoid": "expit",
    "sign": "sgn",
    "sub": "subtract",
    "threshold": "_threshold",
    "trunc": "fix",
}
_DTYPE_METHODS = {
    "bool": "bool",
    "byte": "uint8",
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
}


def _same(x: Tracer) -> Tracer:
    return Tracer(x._recording, x._step)


def _full_like(x: Tracer, fill_value: object, dtype: object = None) -> Any:
    model = x if dtype is None else x.to(dtype)
    # The choice is made at once, but leaves the model's say in promotion.
    return _ops.where(True, convert(fill_value, model.dtype), model)


def _extreme(op: Function) -> Function:
    def of_two(x: Tracer, other: object = None, **options: object) -> Any:
        if options or not isinstance(other, Tracer):
            raise TypeError("max and min of one tensor reduce it, which a formula cannot do")
        return op(x, other)

    return of_two


_FUNCTIONS: dict[str, Function] = {name: getattr(_ops, name) for name in _ops.__all__}
_FUNCTIONS |= {
    other: _FUNCTIONS[name] for name, others in _OTHER_NAMES.items() for other in others.split()
}
_FUNCTIONS |= dict.fromkeys(["clone", "conj", "conjugate", "contiguous", "copy", "real"], _same)
_FUNCTIONS |= {
    "astype": Tracer.to,
    "clamp_max": lambda x, max: _ops.clamp(x, max=max),
    "clamp_min": lambda x, min: _ops.clamp(x, min=min),
    "full_like": _full_like,
    "masked_fill": lambda x, mask, value: _ops.where(mask, convert(value, x.dtype), x),
    "ones_like": lambda x, dtype=None: _full_like(x, 1, dtype),
    "zeros_like": lambda x, dtype=None: _full_like(x, 0, dtype),
}
#: Where one name means something else in one place. None is no elementwise op.
_NUMPY: dict[str, Function | None] = {
    "clip": lambda x, a_min=None, a_max=None, *, min=None, max=None: _ops.clamp(
        x, min if a_min is None else a_min, max if a_max is None else a_max
    ),
    "nan_to_num": lambda x, copy=True, **values: call(
        "nan_to_num", [x], values | {"inplace": not copy}
    ),
}
_TORCH: dict[str, Function | None] = {
    "equal": None,
    "max": _extreme(_ops.maximum),
    "min": _extreme(_ops.minimum),
}
_METHODS: dict[str, Function | None] = {
    **_TORCH,
    **{name: functools.partial(convert, dtype=dtype) for name, dtype in _DTYPE_METHODS.items()},
    "real": None,
    "where": lambda x, condition, other: _ops.where(condition, x, other),
}


def _run(name: str, function: Function | None, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if function is None:
        raise TypeError(
            f"'{name}' is not an elementwise op that Lanewise has, so a formula cannot call it"
        )
    options = {key: value for key, value in kwargs.items() if key != "inplace"}
    result = function(*args, **options)
    return _assign(args[0], result) if kwargs.get("inplace") else result


def _assign(target: Tracer, result: Tracer) -> Tracer:
    """Changes the value for each name that it has. No array is written."""
    target._step = result.to(target.dtype)._step
    return target


def call(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return _run(name, _FUNCTIONS.get(name), args, kwargs)


def call_numpy(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return _run(name, _NUMPY.get(name, _FUNCTIONS.get(name)), args, kwargs)


def call_torch(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    plain = name.removeprefix("special_").removesuffix("_")
    options = kwargs | {"inplace": True} if name.endswith("_") else kwargs
    return _run(name, _TORCH.get(plain, _FUNCTIONS.get(plain)), args, options)


def method(x: Tracer, name: str) -> Function:
    plain = name.removesuffix("_")
    function = None if name.startswith("_") else _METHODS.get(plain, _FUNCTIONS.get(plain))
    if function is None:
        raise AttributeError(
            f"a traced value has no '{name}': it stands for one element, and has only the methods "
            "that work on each element alone"
        )
    return lambda *args, **kwargs: _run(
        name, function, (x, *args), kwargs | {"inplace": plain != name}
    )
