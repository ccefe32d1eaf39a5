"""What NumPy's and PyTorch's functions and methods are, when a formula calls them on its values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise import _ops
from lanewise._tracing import Tracer, alias, assign, convert, detach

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
    "bessel_j0": "j0",
    "bessel_j1": "j1",
    "bessel_y0": "y0",
    "bessel_y1": "y1",
    "bitwise_left_shift": "left_shift",
    "bitwise_not": "invert",
    "bitwise_right_shift": "right_shift",
    "clamp": "clip",
    "conj": "conjugate conj_physical",
    "deg2rad": "radians",
    "digamma": "psi",
    "div": "divide true_divide",
    "eq": "equal",
    "ge": "greater_equal",
    "gt": "greater",
    "i0": "modified_bessel_i0",
    "i1": "modified_bessel_i1",
    "igamma": "gammainc",
    "igammac": "gammaincc",
    "le": "less_equal",
    "lgamma": "gammaln",
    "logsigmoid": "log_sigmoid",
    "lt": "less",
    "modified_bessel_k0": "k0",
    "modified_bessel_k1": "k1",
    "mul": "multiply",
    "multigammaln": "mvlgamma",
    "ne": "not_equal",
    "neg": "negative",
    "pow": "power",
    "rad2deg": "degrees",
    "round": "around",
    "scaled_modified_bessel_k0": "k0e",
    "scaled_modified_bessel_k1": "k1e",
    "sigmoid": "expit",
    "sign": "sgn",
    "sub": "subtract",
    "threshold": "_threshold",
    "trunc": "fix",
    "zeta": "_zeta",
}
_KEYWORDS = {"x": "input", "self": "input"}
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
    "cfloat": "complex64",
    "cdouble": "complex128",
}


def _same(x: Tracer) -> Tracer:
    return x


def _full_like(x: Tracer, fill_value: object, dtype: object = None) -> Any:
    model = detach(x if dtype is None else x.to(dtype))
    return _ops.fill(model, fill_value).to(model.dtype)


def _filled(value: int, x: Tracer, dtype: object = None) -> Any:
    return _full_like(x, value, dtype)


def _extreme(op: Function) -> Function:
    def of_two(x: Tracer, other: object = None, **options: object) -> Any:
        if options or isinstance(other, int | None):
            raise TypeError("max and min of one tensor reduce it, which a formula cannot do")
        return op(x, other)

    return of_two


def _unreduced(name: str) -> Function:
    def loss(*args: object, reduction: str = "mean", **options: object) -> Any:
        given = {key: value for key, value in options.items() if value is not None}
        if reduction != "none" or given.keys() & {"size_average", "reduce"}:
            raise TypeError(f'{name} reduces, which a formula cannot do; pass reduction="none"')
        return getattr(_ops, name)(*args, **given)

    return loss


def _not_random(name: str, function: Function) -> Function:
    def outside_training(*args: object, training: bool = False, **options: object) -> Any:
        if training:
            raise TypeError(f"{name} is random in training, which a formula cannot be")
        return function(*args, **options)

    return outside_training


_LOSSES = [name for name in _ops.__all__ if name.endswith(("_loss", "entropy", "logits", "kl_div"))]
_FUNCTIONS: dict[str, Function] = {name: getattr(_ops, name) for name in _ops.__all__}
_FUNCTIONS |= {
    other: _FUNCTIONS[name] for name, others in _OTHER_NAMES.items() for other in others.split()
}
_FUNCTIONS |= dict.fromkeys(["contiguous", "resolve_conj"], _same)
_FUNCTIONS |= {
    "astype": Tracer.to,
    "clamp_max": lambda x, max: _ops.clamp(x, max=max),
    "clamp_min": lambda x, min: _ops.clamp(x, min=min),
    "clone": alias,
    "copy": alias,
    "detach": detach,
    "full_like": _full_like,
    "ones_like": functools.partial(_filled, 1),
    "zeros_like": functools.partial(_filled, 0),
}
#: Where one name means something else in one place. None is no elementwise op.
_NUMPY: dict[str, Function | None] = {
    "angle": lambda z, deg=False: (_ops.rad2deg if deg else _same)(_ops.atan2(z.imag, z.real)),
    "iscomplex": lambda x: ~_ops.isreal(x),
    "clip": lambda x, a_min=None, a_max=None, *, min=None, max=None: _ops.clamp(
        x, min if a_min is None else a_min, max if a_max is None else a_max
    ),
    "nan_to_num": lambda x, copy=True, **values: call(
        "nan_to_num", [x], values | {"inplace": not copy}
    ),
}
_TORCH: dict[str, Function | None] = {
    **{name: _unreduced(name) for name in _LOSSES},
    "dropout": _not_random("dropout", lambda x, p: _same(x)),
    "rrelu": _not_random("rrelu", _ops.rrelu),
    "equal": None,
    # These take a mean by default.
    **{f"{name}_backward": None for name in _LOSSES},
    # These work along a dimension.
    "glu": None,
    "glu_backward": None,
    "prelu": None,
    "max": _extreme(_ops.maximum),
    "min": _extreme(_ops.minimum),
}
_METHODS: dict[str, Function | None] = {
    **_TORCH,
    **{name: functools.partial(convert, dtype=dtype) for name, dtype in _DTYPE_METHODS.items()},
    "copy": lambda x, source=None: alias(x) if source is None else convert(source, x.dtype),
    "fill": lambda x, value: assign(x, _ops.fill(x, value)),
    "polygamma": lambda x, n: _ops.polygamma(n, x),
    "where": lambda x, condition, other: _ops.where(condition, x, other),
}


def own_name(name: str) -> str | None:
    """Lanewise's name for an op that NumPy or PyTorch calls this."""
    plain = name.removeprefix("special_").removesuffix("_")
    return next((own for own in _ops.__all__ if _FUNCTIONS.get(plain) is _FUNCTIONS[own]), None)


def _run(name: str, function: Function | None, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if function is None:
        raise TypeError(
            f"'{name}' is not an elementwise op that Lanewise has, so a formula cannot call it"
        )
    options = {key: value for key, value in kwargs.items() if key != "inplace"}
    result = function(*args, **options)
    return assign(args[0], result) if kwargs.get("inplace") else result


def call(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """For a ufunc. SciPy's `kl_div` is not PyTorch's."""
    return _run(name, None if name in _LOSSES else _FUNCTIONS.get(name), args, kwargs)


def call_numpy(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name = function.__name__
    if getattr(np, name, None) is not function:
        return _run(f"{function.__module__}.{name}", None, args, kwargs)
    return _run(name, _NUMPY.get(name, _FUNCTIONS.get(name)), args, kwargs)


def call_torch(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    plain = name.removeprefix("special_").removesuffix("_")
    options = {_KEYWORDS.get(key, key): value for key, value in kwargs.items()}
    if name.endswith("_"):
        options["inplace"] = True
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
