"""One step over all parameters, as a function that is either prepared or called as it is."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch

from lanewise._formula.decorator import pointwise
from lanewise._formula.reductions.functions import vector_norm
from lanewise._launch.programs import Program, prepare
from lanewise._torch.optimisers.updates import Rule, working_dtype

#: An optimiser keeps programs for this many sets of parameters that had gradients.
MOST_PROGRAMS = 8
#: To prepare a step takes about as long as this many steps that are not prepared.
_STEPS_TO_PREPARE = 64


class Cohort(NamedTuple):
    """Parameters that share a rule and its numbers."""

    numbers: tuple[Any, ...]
    params: list[Any]
    grads: list[Any]
    #: For each of the rule's names, a tensor for each parameter, or None for all.
    state: list[list[Any] | None]
    #: Each parameter's count of steps: a tensor that the step advances, or the new count as a
    #: float. None if the rule has no count.
    steps: list[Any] | None

    def host_counts(self) -> list[Any]:
        """The counts that the parameters' device cannot reach, which Python reads and advances."""
        steps = self.steps
        return steps if steps and steps[0].is_cpu and not self.params[0].is_cpu else []

    def for_kernels(self) -> Cohort:
        counts = self.host_counts()
        return self._replace(steps=[x.item() + 1.0 for x in counts]) if counts else self


@functools.cache
def _counter(correct: Callable[..., tuple[Any, ...]] | None) -> Callable[..., Any]:
    def count(step: Any, dtype: torch.dtype, *numbers: Any) -> tuple[Any, ...]:
        step = step + 1
        return step, *(x.to(dtype) for x in (correct(step.double(), *numbers) if correct else ()))

    return pointwise(count)


def _corrections(rule: Rule, param: Any, step: Any, numbers: Sequence[Any]) -> Sequence[Any]:
    if isinstance(step, float):
        return rule.correct(step, *numbers) if rule.correct else ()
    out = step, *(None,) * rule.corrections
    return tuple(_counter(rule.correct)(step, working_dtype(param), *numbers, out=out)[1:])


def clip_factor(norm: Any, most: Any) -> Any:
    """What `torch.nn.utils.clip_grad_norm_` multiplies the gradients by."""
    return torch.clamp(most / (norm + 1e-6), max=1)


_clipping = pointwise(clip_factor)


def _total_norm(grads: Sequence[Any]) -> Any:
    wide = functools.reduce(torch.promote_types, map(working_dtype, grads))
    return vector_norm(torch.stack([vector_norm(g, dtype=wide) for g in grads]))


def take_step(rules: Sequence[Rule], cohorts: Sequence[Cohort], max_norm: Any) -> Any:
    """Returns the norm of all the gradients, if it clips them."""
    norm = None if max_norm is None else _total_norm([g for x in cohorts for g in x.grads])
    clip = None if norm is None else _clipping(norm, max_norm)
    for rule, (numbers, params, grads, columns, steps) in zip(rules, cohorts, strict=True):
        for i, (p, g) in enumerate(zip(params, grads, strict=True)):
            state = [column and column[i] for column in columns]
            corrections = () if steps is None else _corrections(rule, p, steps[i], numbers)
            written = (p, *(x for x in state if x is not None))
            rule.update(p, g, clip, *state, *corrections, *numbers, out=written)
    return norm


def run(step: Callable[..., Any], cohorts: Sequence[Cohort], max_norm: float | None) -> Any:
    """`step` is `take_step` with its rules, or a program of it."""
    norm = step([x.for_kernels() for x in cohorts], max_norm)
    for counts in filter(None, map(Cohort.host_counts, cohorts)):
        torch._foreach_add_(counts, 1)
    return norm


class Programs:
    """The prepared steps of one optimiser, the least recently used first.

    A model that leaves out other parameters at each step would prepare at each step. So steps earn
    the right to prepare, which then takes at most about half of the time.
    """

    def __init__(self) -> None:
        self._programs: OrderedDict[Hashable, Program] = OrderedDict()
        self._credit = MOST_PROGRAMS * _STEPS_TO_PREPARE

    def find(self, key: Hashable) -> Program | None:
        self._credit = min(self._credit + 1, MOST_PROGRAMS * _STEPS_TO_PREPARE)
        if program := self._programs.get(key):
            self._programs.move_to_end(key)
        return program

    def prepare(
        self, key: Hashable, rules: Sequence[Rule], cohorts: list[Cohort], max_norm: float | None
    ) -> Program | None:
        """None if too many were prepared of late."""
        if self._credit < _STEPS_TO_PREPARE:
            return None
        self._credit -= _STEPS_TO_PREPARE

        def step(cohorts: list[Cohort], max_norm: Any) -> Any:
            return take_step(rules, cohorts, max_norm)

        program = self._programs[key] = prepare(step, [x.for_kernels() for x in cohorts], max_norm)
        if len(self._programs) > MOST_PROGRAMS:
            self._programs.popitem(last=False)
        return program
