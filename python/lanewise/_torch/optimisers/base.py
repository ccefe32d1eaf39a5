"""What the optimisers share: from parameter groups and their state to one launch."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch

from lanewise._torch.optimisers.step import Cohort, Programs, clip_factor, run, take_step
from lanewise._torch.optimisers.updates import Rule

Group = dict[str, Any]
#: A group, its parameters that have gradients, and those gradients.
_Moving = tuple[Group, list[Any], list[Any]]
_Optimiser = TypeVar("_Optimiser", bound="Prepared")
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_FLOATS = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
_DEVICES = ("cpu", "cuda", "npu")


def _obstacle(tensor: Any, param: torch.Tensor) -> str | None:
    """Why a kernel cannot take this parameter, or this gradient or state of it."""
    if type(tensor) not in _PLAIN:
        return f"a {type(tensor).__name__}"
    if tensor.layout != torch.strided:
        return "a sparse tensor"
    if tensor.dtype not in _FLOATS:
        return f"dtype {tensor.dtype}"
    if tensor.device.type not in _DEVICES:
        return f"device {tensor.device.type}"
    if tensor.shape != param.shape or tensor.device != param.device:
        return "state of another shape or device"
    return None


def _checked_norm(max_norm: Any) -> float | None:
    if max_norm is not None and (math.isnan(max_norm) or max_norm < 0):
        raise ValueError(f"Invalid max_grad_norm: {max_norm}")
    return None if max_norm is None else float(max_norm)


class Prepared(torch.optim.Optimizer):
    """Replaces the step of the optimiser that follows it among a class's bases."""

    #: The gradients are scaled down so that their norm, taken over all groups, is at most this.
    max_grad_norm: float | None
    #: That norm at the last step, before the scaling. None without `max_grad_norm`.
    grad_norm: torch.Tensor | None
    #: The steps that were not one program, by their reason.
    fell_back: Counter[str]

    def __init__(self, *args: Any, max_grad_norm: float | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.max_grad_norm = _checked_norm(max_grad_norm)
        self._start()

    def add_param_group(self, param_group: Group) -> None:
        if isinstance(param_group, dict) and "max_grad_norm" in param_group:
            raise ValueError(
                "max_grad_norm bounds the norm over all groups, so pass it to the optimiser "
                "and not in a parameter group"
            )
        super().add_param_group(param_group)

    def _start(self) -> None:
        self.grad_norm, self.fell_back, self._programs = None, Counter(), Programs()
        # `fused=True` sets it. Without it, GradScaler unscales and skips steps by itself.
        self._step_supports_amp_scaling = False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"max_grad_norm": self.max_grad_norm}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`load_state_dict` calls it too."""
        super().__setstate__(state)
        if "_programs" not in vars(self):
            self._start()

    def _rule(self, group: Group) -> Rule:
        raise NotImplementedError

    def _numbers(self, group: Group, is_first: bool) -> tuple[Any, ...]:
        """The last arguments of the update. `is_first` is for parameters that had no state."""
        raise NotImplementedError

    def _new_state(self, param: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(param)

    def _step_natively(self) -> None:
        step: Any = super().step.__func__  # type: ignore[attr-defined]
        # PyTorch wraps a class's step in its hooks, and they have already run.
        (step.__wrapped__ if getattr(step, "hooked", False) else step)(self)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. Returns the loss that `closure` gives."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        with torch.set_grad_enabled(False):
            moving = list(self._moving())
            if not self._launch_again(moving):
                self._step_afresh(moving)
        return loss

    def _moving(self) -> Iterator[_Moving]:
        for group in self.param_groups:
            params = group["params"]
            grads = [p.grad for p in params]
            if type(None) in map(type, grads):
                params = [p for p, g in zip(params, grads, strict=True) if g is not None]
                grads = [g for g in grads if g is not None]
            if params:
                yield group, params, grads

    def _cohort(
        self, group: Group, params: list[Any], grads: list[Any], is_first: bool = False
    ) -> tuple[Rule, Cohort]:
        rule = self._rule(group)
        states = list(map(self.state.__getitem__, params)) if any(rule.state) else []
        columns = [None if name is None else [x[name] for x in states] for name in rule.state]
        steps = [x["step"] for x in states] if rule.counts else None
        return rule, Cohort(self._numbers(group, is_first), params, grads, columns, steps)

    def _key(self, rules: list[Rule], cohorts: list[Cohort]) -> tuple[Any, ...]:
        """A launch itself refuses other layouts, and features that were switched on or off."""
        params = (tuple(map(id, x.params)) for x in cohorts)
        return torch.get_num_threads(), *rules, *params

    def _launch_again(self, moving: list[_Moving]) -> bool:
        """The usual step, in which the program's own checks are the only ones."""
        if self.defaults.get("differentiable"):
            return False
        rules, cohorts = [], []
        try:
            for group, params, grads in moving:
                rule, cohort = self._cohort(group, params, grads)
                rules.append(rule)
                cohorts.append(cohort)
        except KeyError:
            return False
        program = self._programs.find(self._key(rules, cohorts))
        return program is not None and self._launch(program, cohorts)

    def _launch(self, program: Callable[..., Any], cohorts: list[Cohort]) -> bool:
        """False if it refuses its arguments, which it does before it writes."""
        max_norm = self._max_norm()
        try:
            self.grad_norm = run(program, cohorts, max_norm)
        except (TypeError, ValueError):
            return False
        return True

    def _max_norm(self) -> float | None:
        return _checked_norm(self.max_grad_norm)

    def _step_afresh(self, moving: list[_Moving]) -> None:
        max_norm = self._max_norm()
        if reason := next(filter(None, self._obstacles(moving)), None):
            self.fell_back[reason] += 1
            self._clip_and_step_natively([p for _, params, _ in moving for p in params], max_norm)
            return
        pairs = [pair for each in moving for pair in self._cohorts_with_state(*each)]
        rules, cohorts = [x for x, _ in pairs], [x for _, x in pairs]
        if not cohorts:
            self.grad_norm = None if max_norm is None else torch.zeros(())
            return
        program, reason = None, "too many sets of parameters"
        try:
            key = self._key(rules, cohorts)
            program = self._programs.prepare(key, rules, cohorts, max_norm)
        except (TypeError, ValueError, RuntimeError) as error:
            reason = str(error)
        if program is None or not self._launch(program, cohorts):
            self.fell_back[reason] += 1
            self.grad_norm = run(functools.partial(take_step, rules), cohorts, max_norm)

    def _obstacles(self, moving: list[_Moving]) -> Iterator[str | None]:
        if self.defaults.get("differentiable"):
            yield "differentiable=True"
        if len({p.device for _, params, _ in moving for p in params}) > 1:
            yield "several devices"
        for group, params, grads in moving:
            if len(set(map(id, params))) < len(params):
                yield "a parameter that is listed twice"
            names = self._rule(group).state
            for p, g in zip(params, grads, strict=True):
                state = (self.state.get(p, {}).get(name) for name in names)
                yield from (_obstacle(x, p) for x in (p, g, *state) if x is not None)

    def _clip_and_step_natively(self, params: list[Any], max_norm: float | None) -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.set_grad_enabled(bool(self.defaults.get("differentiable"))))
            self.grad_norm = None
            if max_norm is not None:
                self.grad_norm = _clip_copies(params, max_norm, stack)
            self._step_natively()

    def _cohorts_with_state(
        self, group: Group, params: list[Any], grads: list[Any]
    ) -> Iterator[tuple[Rule, Cohort]]:
        """Makes the state that is missing."""
        rule = self._rule(group)
        parts: dict[bool, tuple[list[Any], list[Any]]] = {}
        first_differs = _differ(self._numbers(group, True), self._numbers(group, False))
        for p, g in zip(params, grads, strict=True):
            state = self.state[p] if any(rule.state) else {}
            if rule.counts and "step" not in state:
                state["step"] = _new_count(group, p)
            missing = [name for name in rule.state if name and state.get(name) is None]
            state.update({name: self._new_state(p) for name in missing})
            own = parts.setdefault(first_differs and bool(missing), ([], []))
            own[0].append(p)
            own[1].append(g)
        return (self._cohort(group, *own, is_first) for is_first, own in parts.items())


def with_signature(cls: type[_Optimiser]) -> type[_Optimiser]:
    """Shows PyTorch's arguments to `inspect`, by which trainers learn what an optimiser takes."""
    theirs = next(x for x in cls.__mro__ if not issubclass(x, Prepared))
    signature = inspect.signature(theirs.__init__)
    clipping = inspect.signature(Prepared.__init__).parameters["max_grad_norm"]

    def initialise(self: Prepared, *args: Any, **kwargs: Any) -> None:
        Prepared.__init__(self, *args, **kwargs)

    parameters = [*signature.parameters.values(), clipping.replace(annotation=float | None)]
    initialise.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    cls.__init__ = initialise  # type: ignore[method-assign]
    return cls


def _differ(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    return any(a != b for a, b in zip(first, second, strict=True) if isinstance(a, float))


def _new_count(group: Group, param: torch.Tensor) -> torch.Tensor:
    """Where PyTorch would put it, and of its dtype."""
    is_wide = torch.get_default_dtype() == torch.float64 and not group.get("fused")
    device = param.device if group.get("fused") or group.get("capturable") else "cpu"
    return torch.zeros((), dtype=torch.float64 if is_wide else torch.float32, device=device)


def _clip_copies(params: list[Any], max_norm: float, stack: contextlib.ExitStack) -> torch.Tensor:
    """Gives the parameters clipped gradients until `stack` closes, and returns the norm."""
    values = [p.grad.coalesce().values() if p.grad.is_sparse else p.grad for p in params]
    norm = torch.nn.utils.get_total_norm(values)
    factor = clip_factor(norm, max_norm)
    for p in params:
        stack.callback(setattr, p, "grad", p.grad)
        p.grad = p.grad * factor.to(p.device)
    return norm
