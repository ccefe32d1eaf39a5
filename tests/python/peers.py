"""Each op as NumPy and PyTorch spell it."""

import numpy as np
import scipy.special
import torch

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
MATH = ["exp", "log", "tanh", "erf", "sigmoid"]


def numpy_op(op, *args):
    with np.errstate(all="ignore"):
        if op == "cast":
            return args[0].astype(args[1])
        if op in ("erf", "sigmoid"):
            function = scipy.special.erf if op == "erf" else scipy.special.expit
            return function(args[0].astype(np.float64)).astype(np.exp(args[0]).dtype)
        return getattr(np, _NUMPY_NAMES.get(op, op))(*args)


def as_tensors(args):
    """For an op that takes no Python number: each as the 0-d tensor that it would become."""
    tensors = [x for x in args if isinstance(x, torch.Tensor)]
    model = tensors[0] * tensors[-1]
    return [
        x if isinstance(x, torch.Tensor) else torch.tensor(x, dtype=torch.result_type(model, x))
        for x in args
    ]


def torch_op(op, *args):
    if op == "cast":
        return args[0].to(getattr(torch, args[1]))
    if op == "where":
        return torch.where(args[0].bool(), *args[1:])
    if op in ("add", "sub", "mul", "div") or not any(isinstance(x, int | float) for x in args):
        return getattr(torch, op)(*args)
    if op == "clamp" and not any(isinstance(x, torch.Tensor) for x in args[1:]):
        return torch.clamp(*args)
    return getattr(torch, op)(*as_tensors(args))
