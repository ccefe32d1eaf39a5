"""PyTorch's optimisers, with each step as one prepared program.

Each class extends the one of its name in `torch.optim`, and takes the same arguments. With
`max_grad_norm`, a step also clips the gradients by their norm.

>>> import torch
>>> import lanewise as lw
>>> weight = torch.ones(2, requires_grad=True)
>>> optimiser = lw.optim.SGD([weight], lr=0.5, max_grad_norm=1.0)
>>> (weight * torch.tensor([3.0, 4.0])).sum().backward()
>>> optimiser.step()
>>> weight.detach(), optimiser.grad_norm
(tensor([0.7000, 0.6000]), tensor(5.))
"""

from __future__ import annotations

from typing import Any

import torch
from torch.optim.optimizer import ParamsT

from lanewise._torch.optimisers import updates
from lanewise._torch.optimisers.base import Group, Prepared, with_signature
from lanewise._torch.optimisers.updates import Rule

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Lion", "RMSprop"]


def _number(group: Group, value: Any) -> Any:
    """A tensor stays one where a captured step must read it again at each replay."""
    if isinstance(value, torch.Tensor):
        return value.reshape(()) if group.get("capturable") and not value.is_cpu else value.item()
    return float(value)


def _numbers(group: Group, *values: Any) -> list[Any]:
    return [_number(group, x) for x in values]


def _switch(group: Group, name: str) -> str | None:
    return name if group[name] else None


def _decay(group: Group) -> Any:
    return float(group["weight_decay"]) or None


@with_signature
class Adam(Prepared, torch.optim.Adam):
    """`torch.optim.Adam`, which also takes `max_grad_norm`."""

    def _rule(self, group: Group) -> Rule:
        most = "max_exp_avg_sq" if group["amsgrad"] else None
        return Rule(updates.adam, ("exp_avg", "exp_avg_sq", most), True, updates.correct_adam, 2)

    def _numbers(self, group: Group, is_first: bool) -> tuple[Any, ...]:
        decays = (None, _decay(group)) if group["decoupled_weight_decay"] else (_decay(group), None)
        numbers = _numbers(group, group["lr"], *group["betas"], group["eps"])
        return *numbers, _switch(group, "maximize"), *decays


@with_signature
class AdamW(Adam, torch.optim.AdamW):
    """`torch.optim.AdamW`, which also takes `max_grad_norm`."""


@with_signature
class SGD(Prepared, torch.optim.SGD):
    """`torch.optim.SGD`, which also takes `max_grad_norm`."""

    def _rule(self, group: Group) -> Rule:
        return Rule(updates.sgd, ("momentum_buffer" if group["momentum"] != 0 else None,))

    def _numbers(self, group: Group, is_first: bool) -> tuple[Any, ...]:
        # A new buffer holds zeros, and takes the whole of its first gradient.
        dampening = 0 if is_first else group["dampening"]
        numbers = _numbers(group, group["lr"], group["momentum"], dampening)
        return *numbers, _switch(group, "nesterov"), _switch(group, "maximize"), _decay(group)


@with_signature
class RMSprop(Prepared, torch.optim.RMSprop):
    """`torch.optim.RMSprop`, which also takes `max_grad_norm`."""

    def _rule(self, group: Group) -> Rule:
        mean = "grad_avg" if group["centered"] else None
        buffer = "momentum_buffer" if group["momentum"] > 0 else None
        return Rule(updates.rmsprop, ("square_avg", mean, buffer), True)

    def _numbers(self, group: Group, is_first: bool) -> tuple[Any, ...]:
        numbers = _numbers(group, group["lr"], group["alpha"], group["eps"], group["momentum"])
        return *numbers, _switch(group, "maximize"), _decay(group)


@with_signature
class Adagrad(Prepared, torch.optim.Adagrad):
    """`torch.optim.Adagrad`, which also takes `max_grad_norm`."""

    def _rule(self, group: Group) -> Rule:
        return Rule(updates.adagrad, ("sum",), True, updates.correct_adagrad, 1)

    def _numbers(self, group: Group, is_first: bool) -> tuple[Any, ...]:
        numbers = _numbers(group, group["lr"], group["lr_decay"], group["eps"])
        return *numbers, _switch(group, "maximize"), _decay(group)

    def _new_state(self, param: torch.Tensor) -> torch.Tensor:
        return torch.full_like(param, self.defaults["initial_accumulator_value"])


class Lion(Prepared):
    """Lion (Chen and others, 2023), which moves each element by `lr` against its momentum's sign.

    `betas` weigh the momentum in the step's direction, and in its own update. The weight decay is
    decoupled, as in AdamW.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | torch.Tensor = 1e-4,
        betas: tuple[float, float] = (0.9, 0.99),
        weight_decay: float = 0.0,
        *,
        maximize: bool = False,
        max_grad_norm: float | None = None,
    ) -> None:
        for name, value in (("learning rate", lr), ("weight_decay value", weight_decay)):
            if not value >= 0:
                raise ValueError(f"Invalid {name}: {value}")
        if len(betas) != 2 or not all(0 <= beta <= 1 for beta in betas):
            raise ValueError(f"Invalid betas: {betas}")
        defaults = {"lr": lr, "betas": betas, "weight_decay": weight_decay, "maximize": maximize}
        super().__init__(params, defaults, max_grad_norm=max_grad_norm)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group.setdefault("maximize", False)  # Other packages' Lion has none.

    def _rule(self, group: Group) -> Rule:
        return Rule(updates.lion, ("exp_avg",))

    def _numbers(self, group: Group, is_first: bool) -> tuple[Any, ...]:
        numbers = _numbers(group, group["lr"], *group["betas"])
        return *numbers, _switch(group, "maximize"), _decay(group)

    def _step_natively(self) -> None:
        """PyTorch has no Lion, so this is the update in its ops."""
        moving = list(self._moving())
        if any(g.is_sparse for _, _, grads in moving for g in grads):
            raise RuntimeError("Lion does not support sparse gradients")
        for group, params, grads in moving:
            (beta1, beta2), lr = group["betas"], float(group["lr"])
            for param, grad in zip(params, grads, strict=True):
                state = self.state[param]
                if "exp_avg" not in state:
                    state["exp_avg"] = self._new_state(param)
                tensors = param, -grad if group["maximize"] else grad, state["exp_avg"]
                p, g, mean = map(torch.view_as_real, tensors) if param.is_complex() else tensors
                p.mul_(1 - lr * group["weight_decay"])
                p.sub_(torch.sign(mean * beta1 + (1 - beta1) * g), alpha=lr)
                mean.mul_(beta2).add_(g, alpha=1 - beta2)
