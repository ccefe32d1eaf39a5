"""Each op as NumPy and PyTorch spell it."""

import numpy as np
import scipy.special
import torch
from torch.nn import functional

from lanewise import _core

_NUMPY_NAMES = {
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
_ROUNDED_FAMILIES = ("Elementary functions", "Activations")
#: Ops whose floats need not be the frameworks' to the bit.
INEXACT = {
    *(row.split("/")[0] for family, row, *_ in _core.op_table() if family in _ROUNDED_FAMILIES),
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
        if not hasattr(np, _NUMPY_NAMES.get(op, op)):
            raise AbsentError
        return getattr(np, _NUMPY_NAMES.get(op, op))(*args)


def as_tensors(args):
    """For an op that takes no Python number: each as the 0-d tensor that it would become."""
    tensors = [x for x in args if isinstance(x, torch.Tensor)]
    model = tensors[0] * tensors[-1]
    return [
        x if isinstance(x, torch.Tensor) else torch.tensor(x, dtype=torch.result_type(model, x))
        for x in args
    ]


def torch_function(op):
    if op.endswith("_and_mul"):
        return lambda x, y: torch_function(op.removesuffix("_and_mul"))(x) * y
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


def safe_for(op, args):
    if op == "ldexp" and isinstance(args[1], torch.Tensor) and not args[1].is_floating_point():
        # PyTorch wraps an exponent to 32 bits.
        return [args[0], args[1].double().clamp(-(2**20), 2**20).to(args[1].dtype)]
    if op not in DIVISIONS or not all(isinstance(x, torch.Tensor) for x in args):
        return args
    a, b = (x if x.is_floating_point() or x.dtype == torch.bool else (x | 1) for x in args)
    return [a, torch.ones_like(b) if b.dtype == torch.bool else b]
