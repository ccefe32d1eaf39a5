"""Each op as NumPy and PyTorch spell it."""

import functools
import re

import numpy as np
import scipy.special
import torch
from torch.nn import functional

from lanewise import _core

NUMPY_NAMES = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "neg": "negative",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "clamp": "clip",
}
FAMILIES = {re.split("[./]", row)[0]: family for family, row, *_ in _core.op_table()}
_EXACT_FAMILIES = ("Arithmetic", "Division", "Comparison", "Logic", "Rounding", "Complex")
#: Ops whose floats need not be the frameworks' to the bit.
INEXACT = {
    *(op for op, family in FAMILIES.items() if not family.startswith(_EXACT_FAMILIES)),
    *("angle", "polar"),
    *("fma", "addcmul", "addcdiv", "lerp", "pow", "float_power", "deg2rad", "rad2deg", "ldexp"),
}


class AbsentError(Exception):
    """The framework has no such op."""


def numpy_op(op, *args):
    with np.errstate(all="ignore"):
        if op == "cast":
            return args[0].astype(args[1])
        if op in ("erf", "sigmoid"):
            function = scipy.special.erf if op == "erf" else scipy.special.expit
            return function(args[0].astype(np.float64)).astype(np.exp(args[0]).dtype)
        if not hasattr(np, NUMPY_NAMES.get(op, op)):
            raise AbsentError
        return getattr(np, NUMPY_NAMES.get(op, op))(*args)


def as_tensors(args):
    """For an op that takes no Python number: each as the 0-d tensor that it would become."""
    tensors = [x for x in args if isinstance(x, torch.Tensor)]
    model = tensors[0] * tensors[-1]
    return [
        x if isinstance(x, torch.Tensor) else torch.tensor(x, dtype=torch.result_type(model, x))
        for x in args
    ]


def _gated(activation):
    return lambda x, y, **options: activation(x, **options) * y


def _autograds(op):
    """A backward op of Lanewise's own, as what autograd gives for its forward."""

    def backward(g, *args, **options):
        leaves = [x.detach().requires_grad_() for x in args[:2]]
        result = torch_function(op)(*leaves, *args[2:], **options)
        return torch.autograd.grad(result, leaves, g)

    return backward


def _scipys(op):
    """SciPy's values, with the dtype and layout that PyTorch gives a function of floats."""

    def function(*args):
        model = torch.atan2(*args) if len(args) == 2 else torch.erf(*args)
        values = getattr(scipy.special, op)(*(x.to(model.dtype).double().numpy() for x in args))
        return model.copy_(torch.as_tensor(values))

    return function


_aten = torch.ops.aten
_TORCH_FUNCTIONS = {
    **{op: _scipys(op) for op in ("gamma", "beta", "erfcinv")},
    "conj": torch.conj_physical,
    "sign": torch.sgn,
    "fill": _aten.fill,
    "fma": lambda a, b, c: a * b + c,
    "prelu": _aten._prelu_kernel,
    "glu": lambda x, gate: functional.glu(torch.stack([x, gate]), 0)[0],
    "silu_and_mul": _gated(functional.silu),
    "gelu_and_mul": _gated(functional.gelu),
    "silu_and_mul_with_clamp": lambda x, y, limit: (
        functional.silu(x.clamp(max=limit)) * y.clamp(-limit, limit)
    ),
    "prelu_backward": _aten._prelu_kernel_backward,
    "log_sigmoid_backward": lambda g, x: _aten.log_sigmoid_backward(
        g, x, _aten.log_sigmoid_forward(x)[1]
    ),
    "leaky_relu_backward": lambda g, x, slope=0.01: _aten.leaky_relu_backward(g, x, slope, False),
    "hardtanh_backward": lambda g, x, low=-1, high=1: _aten.hardtanh_backward(g, x, low, high),
    "hardshrink_backward": lambda g, x, lambd=0.5: _aten.hardshrink_backward(g, x, lambd),
    "softshrink_backward": lambda g, x, lambd=0.5: _aten.softshrink_backward(g, x, lambd),
    "softplus_backward": lambda g, x, beta=1, most=20: _aten.softplus_backward(g, x, beta, most),
    "mse_loss_backward": lambda g, x, t: _aten.mse_loss_backward(g, x, t, 0),
    "smooth_l1_loss_backward": lambda g, x, t, beta=1: _aten.smooth_l1_loss_backward(
        g, x, t, 0, beta
    ),
    "huber_loss_backward": lambda g, x, t, delta=1: _aten.huber_loss_backward(g, x, t, 0, delta),
    "soft_margin_loss_backward": lambda g, x, t: _aten.soft_margin_loss_backward(g, x, t, 0),
    "binary_cross_entropy_backward": lambda *args: _aten.binary_cross_entropy_backward(
        *args, reduction=0
    ),
    **{
        f"{op}_backward": _autograds(op)
        for op in ("glu", "silu_and_mul", "gelu_and_mul", "silu_and_mul_with_clamp")
    },
}


def torch_function(op):
    if op in _TORCH_FUNCTIONS:
        return _TORCH_FUNCTIONS[op]
    if FAMILIES[op].startswith("Losses"):
        return functools.partial(getattr(functional, op), reduction="none")
    if op.endswith("_backward"):
        return getattr(_aten, op)
    for module in (torch, torch.special, functional):
        if hasattr(module, op):
            return getattr(module, op)
    raise AbsentError


def torch_op(op, *args):
    if op == "cast":
        return args[0].to(getattr(torch, args[1]))
    if op == "where":
        return torch.where(args[0].bool(), *args[1:])
    function = torch_function(op)
    if op in ("add", "sub", "mul", "div") or not any(isinstance(x, int | float) for x in args):
        return function(*args)
    if op == "clamp" and not any(isinstance(x, torch.Tensor) for x in args[1:]):
        return torch.clamp(*args)
    return function(*as_tensors(args))


#: PyTorch raises for an integer divisor of 0 in some of these, and some trap on the least integer.
DIVISIONS = ("floor_divide", "remainder", "fmod", "gcd", "lcm")


#: PyTorch's own overflow or refuse extreme values, which have tests of their own.
TAMED = ("Special functions", "Orthogonal polynomials", "Losses of each element", "Backward ops")


def _tame(x, most, *, signed):
    if isinstance(x, np.ndarray):
        return _tame(torch.from_numpy(x), most, signed=signed).numpy()
    if not isinstance(x, torch.Tensor) or x.is_complex():
        return x
    return x.double().nan_to_num().clamp(-most * signed, most).round(decimals=3).to(x.dtype)


def safe_for(op, args):
    if op == "gaussian_nll_loss":  # PyTorch refuses a negative variance.
        return [_tame(x, 9, signed=place != 2) for place, x in enumerate(args)]
    if FAMILIES[op] in TAMED:
        return [
            _tame(x, 1 if "cross_entropy" in op else 9, signed="entropy" not in op) for x in args
        ]
    if op == "ldexp" and isinstance(args[1], torch.Tensor) and not args[1].is_floating_point():
        # PyTorch wraps an exponent to 32 bits.
        return [args[0], args[1].double().clamp(-(2**20), 2**20).to(args[1].dtype)]
    if op not in DIVISIONS or not all(isinstance(x, torch.Tensor) for x in args):
        return args
    if op == "lcm":  # PyTorch's overflows in another way than NumPy's.
        args = [_tame(x, 11, signed=True) for x in args]
    a, b = (x if x.is_floating_point() or x.dtype == torch.bool else (x | 1) for x in args)
    return [a, torch.ones_like(b) if b.dtype == torch.bool else b]
