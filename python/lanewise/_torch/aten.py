"""ATen's pointwise ops as formulas. Both `enable` and the compile backend read this table.

Each op of the op table stands for the ATen op of the same name, with its arguments in the same
order. What follows is the exceptions.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import math
import platform
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from lanewise import _core, _ops
from lanewise._trace.intrinsics import promote
from lanewise._trace.powers import half_power
from lanewise._trace.recording import apply, convert

Function = Callable[..., Any]
DTypes = tuple[str, ...]
Gives = Literal["rows", "elements"]
Strides = int | tuple[int, ...] | Literal["tensors", "row-major"] | None


class Known(NamedTuple):
    """A number whose value the formula may rely on."""

    traced: Any
    value: float


class OnDevice(enum.IntEnum):
    """Which calls with a tensor on a GPU a rule serves. The extension has the same."""

    ALL = 0
    WITHOUT_HOST_TENSORS = 1
    NONE = 2


@dataclasses.dataclass(frozen=True)
class Rule:
    #: Its name in `include`, `exclude`, the report and the tuning file.
    op: str
    #: It takes ATen's arguments in order: a traced value, a Known, a word or None.
    function: Function
    #: For an argument, the values that get a formula of their own.
    known: Mapping[str, tuple[float, ...]] = dataclasses.field(default_factory=dict)
    #: What a new result's strides follow, if not the formula: a copy of the argument at this
    #: place, one op on the arguments at these places, one op on those that are tensors, or nothing.
    strides: Strides = None
    #: It serves only tensors that have one shape and one dtype.
    uniform: bool = False
    #: What stands for `function` on a device, where PyTorch's kernel is not like the CPU's.
    device_function: Function | None = None
    #: Rules that come first on the CPU, each for calls whose highest dtype is in its key. Such a
    #: rule's function gives None for the settings that it does not serve.
    cases: Mapping[DTypes, Rule] = dataclasses.field(default_factory=dict)
    #: For a reduction: whether each result has one value for each row, or for each element.
    gives: tuple[Gives, ...] = ()

    @property
    def leaves(self) -> tuple[str, ...]:
        """The dtypes that stay with PyTorch, whose results at their edges no formula reproduces."""
        return _LEFT.get(self.op, ())

    @property
    def on_device(self) -> OnDevice:
        return _LEFT_ON_DEVICE.get(self.op, OnDevice.ALL)

    def same_bits(self, arguments: Mapping[str, object]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """On the CPU and on devices, the dtypes in which the formula gives PyTorch's very bits.

        Only such calls may wait for a compile to pay, since a run then changes kernels midway.
        """
        # PyTorch fuses a product with `alpha` into the sum in some loops, and not in others.
        if arguments.get("alpha", 1) != 1 or arguments.get("rounding_mode"):
            return (), ()
        dtypes = _SAME_BITS.get(self.op, ())
        # A GPU divides by a number through its reciprocal.
        return dtypes, () if self.op in ("div", "reciprocal") else dtypes


_INTEGERS = "bool", "uint8", "int8", "int16", "int32", "int64"
#: Half precision is not here: PyTorch's loops disagree on where they round it, and on its NaNs.
_SAME_BITS = {
    # These round correctly, or not at all.
    **dict.fromkeys(
        [
            *("add", "sub", "rsub", "mul", "div", "reciprocal", "neg", "abs", "copy", "fill"),
            *("eq", "ne", "lt", "le", "gt", "ge", "isnan", "where", "masked_fill"),
            *("logical_and", "logical_or", "logical_xor", "logical_not"),
        ],
        (*_INTEGERS, "float32", "float64"),
    ),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"], _INTEGERS),
    # Of two zeros that are floats, PyTorch's vector loop picks another than its scalar loop.
    **dict.fromkeys(["minimum", "maximum", "clamp", "relu"], _INTEGERS),
}

_LEFT_ON_DEVICE = {
    # A captured copy reads the host's memory at each replay.
    "copy": OnDevice.WITHOUT_HOST_TENSORS,
    # There an exponent on the host counts as a Python number.
    "pow": OnDevice.WITHOUT_HOST_TENSORS,
    # There it has other strides than on the CPU, and an empty second result.
    "logsigmoid": OnDevice.NONE,
}


_COMPLEX: DTypes = "complex64", "complex128"
_LEFT = {
    # Which parts come out NaN beside an infinity depends on PyTorch's kernel. Some have a case.
    **dict.fromkeys(["add", "sub", "rsub", "mul", "pow", "logaddexp"], _COMPLEX),
    # PyTorch's results at infinities are not C's, or must be matched to the bit.
    **dict.fromkeys(["expm1", "sigmoid", "sign", "log", "log2", "log10", "log1p"], _COMPLEX),
    **dict.fromkeys(["asin", "acos", "asinh", "acosh"], _COMPLEX),
    # PyTorch goes through a copy, which gives the result other strides.
    **dict.fromkeys(["abs", "angle"], _COMPLEX),
    "nan_to_num": ("bool", *(x for x in _core.DTYPES if "int" in x)),
    # PyTorch's result for -128 has the sign of some step on the way.
    **dict.fromkeys(["gcd", "lcm"], ("int8",)),
}


def _unrounded(x: Any, other: Any) -> Any:
    """A number as a factor has it, which is float32 beside half precision. A tensor stays as is."""
    return _ops.fill(promote(x, other)[0], True) * x


def _scaled(op: str) -> Rule:
    """Beside half precision, the CPU rounds the numbers to that, and a GPU to float32."""

    def scaled(a: Any, b: Any, alpha: Any = None, *, on_host: bool = True) -> Any:
        a, b = (b, a) if op == "rsub" else (a, b)
        if not on_host:
            a, b = _unrounded(a, b), _unrounded(b, a)
        if alpha is None or isinstance(alpha, Known):
            return a + b if op == "add" else a - b
        alpha = alpha if op == "add" else -alpha
        return apply("add", a, b, convert(alpha, promote(a, b)[0].dtype) if on_host else alpha)

    def of_complex(a: Any, b: Any, alpha: Any = 1) -> Any:
        """Even an `alpha` of 1 is a complex factor, which spreads an infinity or a NaN."""
        a, b = promote(b, a) if op == "rsub" else promote(a, b)
        return apply("add", a, b, convert(alpha if op == "add" else -alpha, a.dtype))

    on_device = functools.partial(scaled, on_host=False)
    strides = (1, 0) if op == "rsub" else (0, 1)
    cases = {_COMPLEX: Rule(op, of_complex, strides=strides)}
    return Rule(op, scaled, {"alpha": (1,)}, strides, device_function=on_device, cases=cases)


def _factors(op: str) -> Rule:
    """Beside half precision the CPU keeps a number in float32 only if it is second."""

    def on_device(a: Any, b: Any, mode: str | None = None) -> Any:
        return apply(op if mode is None else f"{op}/rounding_mode={mode}", a, b)

    def on_host(a: Any, b: Any, mode: str | None = None) -> Any:
        is_true_division = op == "div" and mode is None
        first = promote(a, b, at_least="float" if is_true_division else "bool")[0]
        return on_device(first, b, mode)

    cases = {_COMPLEX: Rule(op, on_host)} if op == "mul" else {}
    return Rule(op, on_host, device_function=on_device, cases=cases)


def _bounded(op: str, tensors: int, **options: Any) -> Rule:
    """The numbers that follow its tensors are rounded to their dtype before they are compared."""

    def function(*x: Any) -> Any:
        return apply(op, *x[:tensors], *(convert(bound, x[0].dtype) for bound in x[tensors:]))

    return Rule(op, function, **options)


def _pow(base: Any, exponent: Any, *, on_host: bool = True) -> Any:
    if isinstance(exponent, Known):
        base = promote(base, exponent.traced)[0]
        if abs(exponent.value) == 0.5:
            is_host_float16 = on_host and _ops.isinf(convert(1e5, base.dtype))
            return half_power(base, exponent.value, is_host_float16)
        return 1 / (base * base) if exponent.value == -2 else _ops.pow(base, exponent.value)
    # Any other exponent gets C's `pow`, even one that rounds to a special value or is a constant
    # of a fused kernel. The op takes no shortcut for an exponent that depends on the element.
    base, exponent = promote(base, exponent)
    return _ops.pow(base, _ops.where(_ops.isnan(base) & (exponent != 0), base, exponent))


def _elu(x: Any, alpha: Any, scale: Any, input_scale: Any, *, on_host: bool = True) -> Any:
    below = _ops.expm1(x * input_scale) * (alpha * 1.0 * scale)
    return _ops.where(x >= 0 if on_host else x > 0, x * scale, below)


def _celu(x: Any, alpha: Any) -> Any:
    return _elu(x, alpha, 1, 1 / alpha)


def _log_sigmoid_backward(gradient: Any, x: Any, buffer: Any) -> Any:
    share = buffer / (1 + buffer)
    return _ops.where(x < 0, 1 - share, share) * gradient


def _bessel_i(op: str) -> Rule:
    """PyTorch divides one infinity by another."""
    return Rule(op, lambda x: _ops.where(_ops.isinf(x), math.nan, apply(op, x)), strides=(0,))


def _incomplete_gamma(op: str, at_zero: int) -> Rule:
    """PyTorch looks for the ends of the range before it looks for a NaN."""

    def function(a: Any, x: Any) -> Any:
        low = (_ops.isnan(a) & (x == 0)) | (_ops.isposinf(a) & _ops.isnan(x))
        high = _ops.isnan(a) & _ops.isposinf(x)
        return _ops.where(low, at_zero, _ops.where(high, 1 - at_zero, apply(op, a, x)))

    return Rule(op, function, strides=(0, 1))


def _polynomial(op: str) -> Rule:
    """PyTorch takes a degree that int64 cannot hold for a negative one, which gives 0."""
    return Rule(op, lambda x, n: _ops.where(n * 1.0 < 2.0**63, apply(op, x, n), 0), strides=(0, 1))


def _to_copy(x: Any, dtype: str | None, *_: object) -> Any:
    return x if dtype is None else convert(x, dtype)


def _truncation(dtypes: tuple[str, ...]) -> Rule:
    """x86-64 converts a float to 32 or 64 bits, and gives their least integer for one out of range.

    PyTorch takes uint8 from 64 bits, but only a float64 has low bits to show that.
    """

    def function(x: Any, dtype: str | None, *_: object) -> Any:
        if dtype not in ("int8", "int16", "int32", "int64", "uint8", "uint16"):
            return None
        bits = 64 if dtype == "int64" or (dtype == "uint8" and "float64" in dtypes) else 32
        end = 2 ** (bits - 1)
        return convert(_ops.where(x < float(end), convert(x, f"int{bits}"), -end), dtype)

    return Rule("copy", function, strides=0)


_TRUNCATIONS: dict[DTypes, Rule] = {
    dtypes: _truncation(dtypes)
    for dtypes in (("float16", "bfloat16", "float32"), ("float64",))
    if platform.machine() == "x86_64"
}


def _full_like(x: Any, value: Any, dtype: str | None, *_: object) -> Any:
    return _ops.fill(_to_copy(x, dtype), value)


def _unreduced(op: str, place: int, **options: Any) -> Rule:
    """`place` is that of `reduction`."""
    return Rule(op, lambda *x: apply(op, *x[:place], *x[place + 1 :]), uniform=True, **options)


def _plain(op: str, **options: Any) -> Rule:
    return Rule(op, functools.partial(apply, op), **options)


#: The `out=` forms whose strides follow something else than those of the functional form.
_OUT_STRIDES: dict[str, Strides] = {
    "hardtanh": (0,),
    "nan_to_num": (0,),
    **{
        f"{op}_backward": (1, 2, 0)
        for op in ("log_sigmoid", "mse_loss", "smooth_l1_loss", "huber_loss")
    },
}
_COMPLEX_ABS_STRIDES: dict[str, Strides] = {"abs": 0, "abs.out": "row-major"}
_ROWS = {row for _, row, *_ in _core.op_table()}
_EXCEPTIONS: dict[str, Rule | None] = {
    # Eager takes degrees past the limit of all but Hermite's, and its zeta has NaNs of its own.
    **{
        f"special_{op}": _polynomial(op) if "hermite" in op else None
        for op in _ROWS
        if "_polynomial_" in op
    },
    "special_zeta": None,
    **{op: _scaled(op) for op in ("add", "sub", "rsub")},
    "pow": Rule(
        "pow",
        _pow,
        known={"exponent": (0, 1, 2, 3, 0.5, -0.5, -1, -2)},
        strides="tensors",
        device_function=functools.partial(_pow, on_host=False),
    ),
    "lerp": _plain("lerp", strides="tensors"),
    "clamp": _plain("clamp", strides="tensors"),
    **{f"_foreach_{op}": _plain(op, strides="tensors") for op in ("maximum", "minimum")},
    "polygamma_": Rule("polygamma", lambda x, n: _ops.polygamma(n, x)),
    "pow.Scalar": _plain("pow", strides="row-major"),
    "pow.Scalar_out": _plain("pow", strides="row-major"),
    "_foreach_pow.ScalarAndTensor": _plain("pow", strides="row-major"),
    **{op: _factors(op) for op in ("mul", "div", "floor_divide")},
    "clamp_min": Rule("clamp", lambda x, least: _ops.clamp(x, min=least), strides="tensors"),
    "clamp_max": Rule("clamp", lambda x, most: _ops.clamp(x, max=most), strides="tensors"),
    "sgn": _plain("sign"),
    "frexp": Rule("frexp", _ops.frexp, strides=0),
    "conj_physical": _plain("conj"),
    **{f"__{i}lshift__": _plain("bitwise_left_shift") for i in ("", "i")},
    **{f"__{i}rshift__": _plain("bitwise_right_shift") for i in ("", "i")},
    **dict.fromkeys(["i0", "special_modified_bessel_i0"], _bessel_i("i0")),
    **dict.fromkeys(["special_i1", "special_modified_bessel_i1"], _bessel_i("i1")),
    "igamma": _incomplete_gamma("igamma", at_zero=0),
    "igammac": _incomplete_gamma("igammac", at_zero=1),
    **{op: _plain(op, strides=0) for op in ("deg2rad", "rad2deg", "fill")},
    "nan_to_num": Rule(
        "nan_to_num",
        lambda x, nan, *ends: _ops.nan_to_num(x, 0 if nan is None else nan, *ends),
        strides=0,
    ),
    "masked_fill": _plain("masked_fill", strides="row-major"),
    "zero": Rule("fill", lambda x: _ops.fill(x, False)),
    "full_like": Rule("fill", _full_like, strides=0),
    "zeros_like": Rule("fill", lambda x, *rest: _full_like(x, False, *rest), strides=0),
    "ones_like": Rule("fill", lambda x, *rest: _full_like(x, True, *rest), strides=0),
    "copy": Rule("copy", lambda x, source, *_: convert(source, x.dtype), strides=0),
    "clone": Rule("copy", lambda x, *_: x, strides=0),
    "_to_copy": Rule("copy", _to_copy, strides=0, cases=_TRUNCATIONS),
    **{
        name: _plain("abs", cases={_COMPLEX: _plain("abs", strides=strides)})
        for name, strides in _COMPLEX_ABS_STRIDES.items()
    },
    "elu": Rule("elu", _elu, strides=(0,), device_function=functools.partial(_elu, on_host=False)),
    "celu": Rule("celu", _celu, strides=(0,), device_function=_ops.celu),
    "hardshrink": _bounded("hardshrink", 1),
    "hardtanh": _bounded("hardtanh", 1, strides=0),
    **{op: _bounded(op, 2, uniform=True) for op in ("hardshrink_backward", "softshrink_backward")},
    "gelu": Rule("gelu", lambda x, form: _ops.gelu(x, approximate=form)),
    "gelu_backward": Rule(
        "gelu_backward", lambda g, x, form: _ops.gelu_backward(g, x, approximate=form), uniform=True
    ),
    "log_sigmoid_forward": Rule(
        "logsigmoid", lambda x: (_ops.logsigmoid(x), _ops.exp(-abs(x))), strides="row-major"
    ),
    "log_sigmoid_backward": Rule(
        "log_sigmoid_backward", _log_sigmoid_backward, uniform=True, strides=0
    ),
    "_prelu_kernel": _plain("prelu", strides=0),
    "_prelu_kernel_backward": Rule("prelu_backward", _ops.prelu_backward, strides=(1, 2, 0)),
    "threshold_backward": _plain("threshold_backward", uniform=True, strides=(1, 0)),
    "leaky_relu_backward": Rule(
        "leaky_relu_backward",
        lambda g, x, slope, _: _ops.leaky_relu_backward(g, x, slope),
        uniform=True,
        strides=(1, 0),
    ),
    "native_dropout_backward": _plain("native_dropout_backward"),
    **{op: _unreduced(op, 2) for op in ("mse_loss", "smooth_l1_loss")},
    "huber_loss": _unreduced("huber_loss", 2, strides=0),
    "mse_loss_backward": _unreduced("mse_loss_backward", 3, strides="row-major"),
    "smooth_l1_loss_backward": _unreduced("smooth_l1_loss_backward", 3, strides="row-major"),
    "huber_loss_backward": _unreduced("huber_loss_backward", 3, strides="row-major"),
    # PyTorch makes these of other ops, each of which may run here.
    **dict.fromkeys(["soft_margin_loss", "soft_margin_loss_backward"]),
    **dict.fromkeys(["binary_cross_entropy_with_logits", "ldexp", "_foreach_clone"]),
    # These keep the gaps in a tensor's strides, or change the strides of an `out`.
    **dict.fromkeys(["_foreach_copy.", "log_sigmoid_forward.output"]),
    # These check the values in a tensor.
    **dict.fromkeys(["binary_cross_entropy", "binary_cross_entropy_backward"]),
    **dict.fromkeys(["fill.Tensor", "fill_.Tensor", "masked_fill.Tensor", "masked_fill_.Tensor"]),
    # These have a tensor of scalars, one for each item of the lists.
    **{f"_foreach_{op}{i}.Tensor": None for op in ("addcmul", "addcdiv") for i in ("", "_")},
    # These work along a dimension, or give a view.
    **dict.fromkeys(["glu", "glu_backward", "conj", "real", "imag"]),
}


def find_rule(name: str, overload: str) -> Rule | None:
    """For a name such as `_foreach_add_`, and an overload such as `List`."""
    plain = name if name.endswith("__") else name.removesuffix("_").removeprefix("_foreach_")
    for key in (f"{name}.{overload}", name, plain):
        if key in _EXCEPTIONS:
            rule = _EXCEPTIONS[key]
            if rule and name in _OUT_STRIDES and overload in ("out", "grad_input"):
                return dataclasses.replace(rule, strides=_OUT_STRIDES[name])
            return rule
    op = plain.removeprefix("special_")
    return _plain(op, uniform=op.endswith("_backward")) if op in _ROWS else None
