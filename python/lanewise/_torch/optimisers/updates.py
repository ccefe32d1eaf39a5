"""Each optimiser's update of one element.

An update takes the parameter, the gradient, the clipping factor, the state, what `correct` makes of
the count of steps, and then the group's numbers. None stands for a feature that is off. It returns
the parameter and each state that is not None.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from lanewise._formula.decorator import pointwise


class Rule(NamedTuple):
    """An update, and the names in a parameter's state of the tensors that it takes."""

    update: Callable[..., Any]
    state: tuple[str | None, ...]
    #: Whether the state has a `step`.
    counts: bool = False
    #: The bias corrections, from the count and the group's numbers, as tensors or as floats.
    correct: Callable[..., tuple[Any, ...]] | None = None
    #: How many of them there are.
    corrections: int = 0


def working_dtype(tensor: Any) -> torch.dtype:
    """Half precision is updated in float32, and rounded once."""
    return torch.promote_types(tensor.dtype, torch.float32)


def _widened(p: Any, *others: Any) -> list[Any]:
    return [x.to(working_dtype(p)) if isinstance(x, torch.Tensor) else x for x in (p, *others)]


def _gradient(p: Any, g: Any, clip: Any, maximize: str | None, decay: Any) -> Any:
    g = g if clip is None else g * clip
    g = g if maximize is None else -g
    return g if decay is None else g + decay * p


def _present(*values: Any) -> tuple[Any, ...]:
    return tuple(x for x in values if x is not None)


def correct_adam(step: Any, lr: Any, beta1: Any, beta2: Any, *_: Any) -> tuple[Any, Any]:
    return -lr / (1 - beta1**step), 1 / (1 - beta2**step) ** 0.5


@pointwise
def adam(*arguments: Any) -> tuple[Any, ...]:
    p, g, clip, mean, square, most, size, unbias, lr, beta1, beta2, eps, maximize, l2, decay = (
        _widened(*arguments)
    )
    g = _gradient(p, g, clip, maximize, l2)
    p = p if decay is None else p * (1 - lr * decay)
    mean = mean * beta1 + (1 - beta1) * g
    square = square * beta2 + (1 - beta2) * g * g
    most = None if most is None else torch.maximum(most, square)
    deviation = torch.sqrt(square if most is None else most) * unbias + eps
    return _present(p + size * mean / deviation, mean, square, most)


@pointwise
def sgd(*arguments: Any) -> tuple[Any, ...]:
    p, g, clip, buffer, lr, momentum, dampening, nesterov, maximize, decay = _widened(*arguments)
    g = _gradient(p, g, clip, maximize, decay)
    if buffer is not None:
        buffer = buffer * momentum + (1 - dampening) * g
        g = buffer if nesterov is None else g + momentum * buffer
    return _present(p - lr * g, buffer)


@pointwise
def rmsprop(*arguments: Any) -> tuple[Any, ...]:
    p, g, clip, square, mean, buffer, lr, alpha, eps, momentum, maximize, decay = _widened(
        *arguments
    )
    g = _gradient(p, g, clip, maximize, decay)
    square = square * alpha + (1 - alpha) * g * g
    # As a weighted sum the mean would round upwards more often, and the variance be negative.
    mean = None if mean is None else torch.lerp(mean, g, 1 - alpha)
    deviation = torch.sqrt(square if mean is None else square - mean * mean) + eps
    if buffer is None:
        return _present(p - lr * g / deviation, square, mean)
    buffer = buffer * momentum + g / deviation
    return _present(p - lr * buffer, square, mean, buffer)


def correct_adagrad(step: Any, lr: Any, lr_decay: Any, *_: Any) -> tuple[Any]:
    return (-lr / (1 + (step - 1) * lr_decay),)


@pointwise
def adagrad(*arguments: Any) -> tuple[Any, ...]:
    p, g, clip, total, size, _, _, eps, maximize, decay = _widened(*arguments)
    g = _gradient(p, g, clip, maximize, decay)
    total = total + g * g
    return p + size * g / (torch.sqrt(total) + eps), total


@pointwise
def lion(*arguments: Any) -> tuple[Any, ...]:
    p, g, clip, mean, lr, beta1, beta2, maximize, decay = _widened(*arguments)
    g = _gradient(p, g, clip, maximize, None)
    p = p if decay is None else p * (1 - lr * decay)
    direction = torch.sign(mean * beta1 + (1 - beta1) * g)
    return p - lr * direction, mean * beta2 + (1 - beta2) * g
