"""What NumPy's and PyTorch's functions and methods are, when a formula calls them on its values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise._trace import ops, shapes
from lanewise._trace.recording import active_recording, convert, dtype_name
from lanewise._trace.refusals import NotElementwiseError, not_repeatable
from lanewise._trace.values import Array

Function = Callable[..., Any]

CONTIGUOUS = "contiguous(), which copies only if it must"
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


def _trace() -> Any:
    return active_recording()


def same(x: Any) -> Any:
    return x


def _copy(x: Any, *_: object, **__: object) -> Any:
    return _trace().copy(x)


def _contiguous(x: Any, **_: object) -> Any:
    if _trace().is_known_to_be_contiguous(x):
        return x
    return _trace().may_share(x, _trace().copy(x), CONTIGUOUS)


def detach(x: Any) -> Any:
    return _trace().share(x, _trace().cut(x), with_gradient=False)


def cast(x: Any, dtype: object, *, copies: bool) -> Any:
    """Unless it `copies`, an array that has the dtype keeps its memory."""
    made = convert(x, dtype)
    is_same = isinstance(x, Array) and x._type.dtype == dtype_name(dtype)
    return _trace().share(x, made) if is_same and not copies else made


def _astype(x: Any, dtype: object, *, copy: bool = True, **_: object) -> Any:
    return cast(x, dtype, copies=copy)


def _to(x: Array, *args: Any, copy: bool = False, **kwargs: Any) -> Any:
    dtype, device = kwargs.get("dtype"), kwargs.get("device")
    for given in args:
        if hasattr(given, "device") and not isinstance(given, type):
            dtype, device = given.dtype, given.device
        elif type(given).__name__ == "device" or (x._form.is_tensor and _names_a_device(given)):
            device = given
        elif not isinstance(given, bool):
            dtype = given
    _check_device(x, device)
    return cast(x, x._type.dtype if dtype is None else dtype, copies=copy)


def _names_a_device(given: object) -> bool:
    return isinstance(given, str) and given.partition(":")[0] in ("cpu", "cuda", "npu", "meta")


def _check_device(x: Array, device: object) -> None:
    own = str(x._form.device)
    is_free = x._type.standing == "0-d" and own == "cpu"
    if device is not None and str(device) not in (own, own.partition(":")[0]) and not is_free:
        raise NotElementwiseError(f"a move from {own} to {device}")


def _full_like(x: Any, fill_value: object, dtype: object = None, **options: object) -> Any:
    if options.get("shape") is not None or options.get("requires_grad"):
        raise NotElementwiseError("an array of another shape, or one that requires a gradient")
    _check_device(x, options.get("device"))
    model = _trace().cut(x if dtype is None else convert(x, dtype))
    return convert(ops.fill(model, fill_value), model._type.dtype)


def _filled(value: int, x: Any, dtype: object = None, **options: object) -> Any:
    return _full_like(x, value, dtype, **options)


def _part(name: str) -> Function:
    def part(x: Array) -> Any:
        if "complex" in x._type.dtype:
            return _trace().may_share(x, getattr(ops, name)(x), f".{name}")
        return x if name == "real" else ops.imag(x)

    return part


def _conj(x: Array) -> Any:
    """A method. Of reals it is the array itself, and PyTorch's is a view."""
    if "complex" not in x._type.dtype:
        return x
    return _trace().may_share(x, ops.conj(x), "conj()") if x._form.is_tensor else ops.conj(x)


def _extreme(op: Function) -> Function:
    def of_two(x: Any, other: object = None, **options: object) -> Any:
        if options or isinstance(other, int | None):
            raise NotElementwiseError("max or min of one tensor, which reduces it,")
        return op(x, other)

    return of_two


def _unreduced(name: str) -> Function:
    def loss(*args: object, reduction: str = "mean", **options: object) -> Any:
        given = {key: value for key, value in options.items() if value is not None}
        if reduction != "none" or given.keys() & {"size_average", "reduce"}:
            raise NotElementwiseError(f'{name} without reduction="none", which reduces,')
        return getattr(ops, name)(*args, **given)

    return loss


def _not_random(name: str, function: Function) -> Function:
    def outside_training(*args: object, training: bool = False, **options: Any) -> Any:
        if training and options.get("p") != 0:
            _trace().refuse(not_repeatable(f"{name} in training", is_random=True))
        return function(*args, **options)

    return outside_training


def _where(condition: object, *choices: object, **named: object) -> Any:
    if not choices and not named:
        raise NotElementwiseError("where with one argument, which lists places,")
    return ops.where(condition, *choices, **named)


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: object = 0) -> Any:
    *choices, chosen = _trace().promote([*choicelist, default], 0)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        chosen = ops.where(condition, choice, chosen)
    return chosen


def _piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    conditions = [convert(condition, "bool") for condition in conditions]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~functools.reduce(ops.logical_or, conditions))
    result = _filled(0, x)
    for condition, piece in zip(conditions, funclist, strict=True):
        result[condition] = piece(x[condition], *args, **kwargs) if callable(piece) else piece
    return result


def _polyval(p: Any, x: Any) -> Any:
    is_traced = type(p) in (list, tuple) and any(isinstance(c, Array) and not c._read for c in p)
    total = _filled(0, x)
    for coefficient in p if is_traced else _trace().natively("polyval", np.asarray, p):
        total = total * x + coefficient
    return total


def _nan_to_num(x: Any, copy: bool = True, *args: object, **values: object) -> Any:
    result = ops.nan_to_num(x, *args, **values)
    return result if copy else _trace().assign(x, result)


def store(x: Any, value: object) -> Any:
    x[...] = value
    return x


def _copyto(dst: Any, src: object, casting: str = "same_kind", where: object = True) -> None:
    value = convert(src, dst._type.dtype) if casting == "unsafe" else src
    stored = value if where is True else ops.where(where, value, dst)
    _trace().assign(dst, stored)


def _putmask(a: Any, mask: Any, values: Any) -> None:
    for other in (mask, values):
        if isinstance(other, Array):
            words = "np.putmask takes arrays of one shape. Use np.where"
            shapes.need_one_shape(_trace(), a, other, words)
    _copyto(a, values, "unsafe", mask)


def _view_as(x: Array, other: Array) -> Any:
    shapes.need_one_shape(_trace(), x, other, "view_as to another shape is not elementwise")
    return _trace().share(x, _trace().copy(x))


def _broadcast(*arrays: Array) -> tuple[Any, ...]:
    everywhere = functools.reduce(ops.logical_and, (_filled(1, x, "bool") for x in arrays))
    return tuple(_trace().may_share(x, ops.where(everywhere, x, x), "a broadcast") for x in arrays)


def _at_least_1d(x: Array) -> Any:
    if x._type.standing != "array":
        raise NotElementwiseError("atleast_1d of a 0-d array")
    return x


def _new_full(x: Array, size: Any, fill_value: object, dtype: object = None) -> Any:
    if size not in ((), [], 1, (1,), [1]):
        raise NotElementwiseError("a new tensor with a shape of its own")
    made = convert(fill_value, dtype or x._type.dtype)
    return made if size in ((), []) else ops.fill(_trace().cut(convert(x, made.dtype)), made)


LOSSES = [name for name in ops.__all__ if name.endswith(("_loss", "entropy", "logits", "kl_div"))]
FUNCTIONS: dict[str, Function] = {name: getattr(ops, name) for name in ops.__all__}
FUNCTIONS |= {
    other: FUNCTIONS[name] for name, others in _OTHER_NAMES.items() for other in others.split()
}
FUNCTIONS |= {
    "astype": _astype,
    "atleast_1d": _at_least_1d,
    "broadcast_arrays": _broadcast,
    "broadcast_tensors": _broadcast,
    "clamp_max": lambda x, max: ops.clamp(x, max=max),
    "clamp_min": lambda x, min: ops.clamp(x, min=min),
    "clone": _copy,
    "contiguous": _contiguous,
    "copy": _copy,
    "detach": detach,
    "empty_like": functools.partial(_filled, 0),
    "full_like": _full_like,
    "imag": _part("imag"),
    "ones_like": functools.partial(_filled, 1),
    "real": _part("real"),
    "resolve_conj": same,
    "where": _where,
    "zeros_like": functools.partial(_filled, 0),
}
#: Where one name means something else in one place. None is no elementwise op.
_NUMPY: dict[str, Function | None] = {
    "angle": lambda z, deg=False: (ops.rad2deg if deg else same)(ops.atan2(z.imag, z.real)),
    "clip": lambda x, a_min=None, a_max=None, *, min=None, max=None: ops.clamp(
        x, min if a_min is None else a_min, max if a_max is None else a_max
    ),
    "copyto": _copyto,
    "iscomplex": lambda x: ~ops.isreal(x),
    "nan_to_num": _nan_to_num,
    "piecewise": _piecewise,
    "polyval": _polyval,
    "putmask": _putmask,
    "select": _select,
}
_TORCH: dict[str, Function | None] = {
    **{name: _unreduced(name) for name in LOSSES},
    "conj": _conj,
    "dropout": _not_random("dropout", lambda x, p=0.5: x),
    "rrelu": _not_random("rrelu", ops.rrelu),
    "equal": None,
    # These take a mean by default.
    **{f"{name}_backward": None for name in LOSSES},
    # These work along a dimension.
    "glu": None,
    "glu_backward": None,
    "prelu": None,
    "max": _extreme(ops.maximum),
    "min": _extreme(ops.minimum),
    "positive": same,
}
_METHODS: dict[str, Function | None] = {
    **_TORCH,
    **{name: functools.partial(_to, dtype=dtype) for name, dtype in _DTYPE_METHODS.items()},
    "conjugate": _conj,
    "copy": lambda x, source=None, **_: _copy(x) if source is None else convert(source, x.dtype),
    "cpu": functools.partial(_to, device="cpu"),
    "expand_as": lambda x, other: _broadcast(x, other)[0],
    "fill": store,
    "new_full": _new_full,
    "new_ones": lambda x, size, **options: _new_full(x, size, 1, **options),
    "new_zeros": lambda x, size, **options: _new_full(x, size, 0, **options),
    "view_as": _view_as,
    "new_tensor": lambda x, data: convert(data, x.dtype),
    "polygamma": lambda x, n: ops.polygamma(n, x),
    "to": _to,
    "type": lambda x, dtype: _to(x, dtype=dtype),
    "type_as": _to,
    "where": lambda x, condition, other=np.nan: ops.where(condition, x, other),
    "zero": functools.partial(_filled, 0),
}


def own_name(name: str) -> str | None:
    """Lanewise's name for an op that NumPy or PyTorch calls this."""
    plain = name.removeprefix("special_").removesuffix("_")
    own = next((x for x, others in _OTHER_NAMES.items() if plain in others.split()), plain)
    return own if own in ops.__all__ else None


def for_ufunc(name: str) -> Function | None:
    """SciPy's `kl_div` is not PyTorch's."""
    return None if name in LOSSES else FUNCTIONS.get(name)


def for_numpy(function: Function) -> Function | None:
    name = function.__name__
    return _NUMPY.get(name, FUNCTIONS.get(name)) if getattr(np, name, None) is function else None


def for_torch(name: str) -> Function | None:
    return _TORCH.get(name, FUNCTIONS.get(name))


def for_method(name: str) -> Function | None:
    return _METHODS.get(name, FUNCTIONS.get(name))
