"""The gradient of each reduction, as one formula over its rows, with PyTorch's values at the edges.

The only reduction here that is differentiated again is the sum, so each formula has a gradient and
a tangent as any other has.
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

from lanewise import _core
from lanewise._base.config import Config
from lanewise._torch.kernels import Kernel

_TENSORS = "g", "x", "y"


class _Builder(_core.Builder):
    #: A formula with no reduction needs no rows, and runs as elementwise code.
    has_rows = False


class Term:
    """A step of the formula that is being built. `term.exp()` applies the op of that name."""

    def __init__(self, builder: _Builder, step: int) -> None:
        self.builder, self.step = builder, step

    def _apply(self, op: str, *others: Any) -> Term:
        steps: list[Any] = [
            x.step if isinstance(x, Term) else self.builder.constant(x) for x in (self, *others)
        ]
        return Term(self.builder, self.builder.apply(op, steps))

    def __getattr__(self, op: str) -> Callable[..., Term]:
        return functools.partial(self._apply, op)

    def __add__(self, other: Term | float) -> Term:
        return self._apply("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self._apply("sub", other)

    def __mul__(self, other: Term | float) -> Term:
        return self._apply("mul", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self._apply("div", other)

    def reduce(self, name: str) -> Term:
        self.builder.has_rows = True
        return Term(self.builder, self.builder.reduce(name, self.step))

    def sum(self) -> Term:
        return self.reduce("sum")

    def count(self, like: Term) -> Term:
        """How many of the row's conditions hold. Floats are summed fastest."""
        return like.fill(1).where_else(self, 0).detach().sum()

    def where_else(self, condition: Term, other: Term | float) -> Term:
        return condition.where(self, other)

    def detach(self) -> Term:
        return Term(self.builder, self.builder.detach(self.step))

    def is_number(self) -> Term:
        return self.eq(self)

    def over_nonzero(self, divisor: Term) -> Term:
        """The quotient, or 0 for a divisor of 0. Nor do its derivatives divide by 0."""
        return divisor.eq(0).where(0, self / divisor.eq(0).where(1, divisor))


def _shared_by_ties(g: Term, is_extreme: Term) -> Term:
    """A row with no extreme, as one with a NaN, gives NaN throughout."""
    return g / is_extreme.count(g) * is_extreme


def _variance(g: Term, x: Term, length: Term, setting: Term) -> Term:
    return (x - x.sum() / length) * (g * 2 / (length - setting))


def _nan_variance(g: Term, x: Term, setting: Term) -> Term:
    is_number = x.is_number()
    count = is_number.count(g)
    is_free = count.gt(setting)
    deviation = x.where_else(is_number, 0) - x.where_else(is_number, 0).sum() / count.maximum(1)
    scale = g.where_else(is_free, 0) * 2 / (count - setting).where_else(is_free, 1)
    return (deviation * scale).where_else(is_number, 0)


def _nan_deviation(g: Term, x: Term, y: Term, setting: Term) -> Term:
    is_free = x.is_number().count(g).gt(setting)
    return _nan_variance(g.over_nonzero(y.where_else(is_free, 1) * 2), x, setting)


def _nan_extreme(g: Term, x: Term, y: Term) -> Term:
    return (g / x.eq(y).count(g).maximum(1)).where_else(x.eq(y), 0)


def _extreme_norm(g: Term, x: Term, y: Term) -> Term:
    return x.sign() * _shared_by_ties(g, x.abs().eq(y).logical_or(x.isnan()))


def _norm(g: Term, x: Term, y: Term, setting: Term) -> Term:
    is_flat = y.eq(0).logical_or(x.eq(0).logical_and(y.isfinite()))
    ratio = is_flat.where(1, x.abs()) / is_flat.where(1, y)
    return is_flat.where(0, x.sign() * ratio.pow(setting - 1) * g)


def _product(g: Term, x: Term) -> Term:
    """The product of the others, which is right as a value, and has no derivative by `x`."""
    is_zero, is_wild = x.eq(0), x.isfinite().logical_not()
    nonzero = is_zero.where(1, x)
    meets_zero, meets_wild = (each.count(g).gt(each) for each in (is_zero, is_wild))
    lost = meets_wild.where(math.nan, x.fill(0))
    return g * meets_zero.where(lost, nonzero.reduce("prod") / nonzero)


#: Each is given what its parameters name: the result's gradient `g`, the input `x`, the result `y`,
#: the `length` of a row and the reduction's `setting`. So `x` and `y` are saved only if it asks.
RULES: dict[str, Callable[..., Term]] = {
    "prod": _product,
    "var": _variance,
    "std": lambda g, x, y, length, setting: _variance(g.over_nonzero(y * 2), x, length, setting),
    "amax": lambda g, x, y: _shared_by_ties(g, x.eq(y)),
    "amin": lambda g, x, y: _shared_by_ties(g, x.eq(y)),
    "logsumexp": lambda g, x, y: g * (x - y).exp(),
    "softmax": lambda g, y: y * (g - (g * y).sum()),
    "log_softmax": lambda g, y: g - y.exp() * g.sum(),
    "norm_1": lambda g, x: x.sign() * g,
    "norm_2": lambda g, x, y: x.over_nonzero(y) * g,
    "norm_max": _extreme_norm,
    "norm_min": _extreme_norm,
    "norm": _norm,
    "nansum": lambda g, x: g * x.is_number(),
    "nanmean": lambda g, x: g / x.is_number().count(g) * x.is_number(),
    "nanprod": lambda g, x: _product(g, x.where_else(x.is_number(), 1)).where_else(
        x.is_number(), 0
    ),
    "nanvar": _nan_variance,
    "nanstd": _nan_deviation,
    "nanmax": _nan_extreme,
    "nanmin": _nan_extreme,
}
#: The names of each rule's parameters, of which the first is `g`.
PARAMETERS = {name: (*inspect.signature(rule).parameters,) for name, rule in RULES.items()}


@functools.lru_cache(1024)
def kernel_of_rule(name: str, axes: int, dtype: str, config: Config | None) -> Kernel:
    """It takes the rule's parameters, and gives the gradient of an input of this dtype."""
    names = PARAMETERS[name]
    builder = _Builder(f"the backward of {name}", [*names])
    is_tensor = tuple(x in _TENSORS for x in names)
    # A sum would round half-precision terms.
    is_half = dtype in ("float16", "bfloat16")
    steps = [
        builder.cast(step, "float32") if is_half and is_one else step
        for step, is_one in enumerate(is_tensor)
    ]
    gradient = RULES[name](*(Term(builder, step) for step in steps))
    if builder.has_rows:
        builder.set_rows(axes, True, [False])
    return Kernel(builder.finish([builder.cast(gradient.step, dtype)], True), is_tensor, config)
