"""All that formulas ask of PyTorch. It is imported when a tensor is first met."""

import functools
from typing import Any

from lanewise._torch.bridge import connect
from lanewise._torch.prepared import Tensor as PreparedTensor
from lanewise._torch.tracing.calls import autocast, call
from lanewise._torch.tracing.stand_in import fact, new_stand_in

__all__ = [
    "PreparedTensor",
    "autocast",
    "call",
    "connect",
    "dispatch",
    "fact",
    "fused",
    "new_stand_in",
    "reduced",
]


def dispatch(*args: Any) -> Any:
    """Most programs never need the op, which takes time to define."""
    from lanewise._torch import formulas

    return formulas.call(*args)


@functools.cache
def reduced() -> Any:
    """The module that serves reductions under autograd, which needs the op too."""
    from lanewise._torch import reduced

    return reduced


def fused() -> Any:
    """The module that serves `lw.fuse`, which imports PyTorch's compiler."""
    from lanewise._torch import fused

    return fused
