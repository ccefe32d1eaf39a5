"""One trace of a formula, as a function of its operands alone, and its backward."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

from lanewise import _core
from lanewise._bare import bare
from lanewise._config import Config
from lanewise._intrinsics import grad
from lanewise._tracing import Tracer, inline, recording


class Kernel:
    """`is_tensor` says which operands are tensors. The rest are numbers."""

    def __init__(
        self, trace: _core.Trace, is_tensor: tuple[bool, ...], config: Config | None
    ) -> None:
        self.trace = trace
        self.is_tensor = is_tensor
        self.config = config
        #: The name of the formula whose backward it is.
        self.backward_of: str | None = None
        self._formula = bare(trace)
        self._backwards: dict[tuple[tuple[int, ...], tuple[int, ...]], Kernel] = {}

    @functools.cached_property
    def key(self) -> str:
        """Names it in a graph. PyTorch caches graphs on disk, so it is the same in each process."""
        content = f"{_core.VERSION} {self.trace.spell()} {self.is_tensor} {self.config}"
        key = hashlib.sha256(content.encode()).hexdigest()[:32]
        by_key.setdefault(key, self)
        return key

    def operands(self, tensors: Sequence[Any], numbers: Sequence[Any]) -> list[Any]:
        sources = iter(numbers), iter(tensors)
        return [next(sources[is_tensor]) for is_tensor in self.is_tensor]

    def run(self, tensors: Sequence[Any], numbers: Sequence[Any]) -> tuple[Any, ...]:
        returned = self._formula(*self.operands(tensors, numbers), config=self.config)
        return returned if self.trace.returns_tuple else (returned,)

    def backward(self, seeded: tuple[int, ...], wanted: tuple[int, ...]) -> Kernel:
        """It takes the same operands and then the gradients of the results at `seeded`, and gives
        each element's gradient of the tensors at `wanted`."""
        if self.backward_of is not None:
            raise NotImplementedError(
                f"{self.backward_of}: a formula has no second derivative; write this part with "
                "PyTorch's own ops"
            )
        if (seeded, wanted) not in self._backwards:
            names = [*self.trace.parameters, *(f"the gradient of result {i}" for i in seeded)]
            with recording(f"the backward of {self.trace.name}", names) as active:
                values = [Tracer(active, step) for step in range(len(names))]
                operands, seeds = values[: len(self.is_tensor)], values[len(self.is_tensor) :]
                tensors = [x for x, kind in zip(operands, self.is_tensor, strict=True) if kind]
                results = inline(self.trace, operands)
                gradients = grad([results[i] for i in seeded], [tensors[i] for i in wanted], seeds)
                steps = [active.step_of(x, "a gradient") for x in gradients]
            is_tensor = self.is_tensor + (True,) * len(seeded)
            trace = active.builder.finish(steps, True)
            kernel = Kernel(trace, is_tensor, self.config)
            kernel.backward_of = self.trace.name
            self._backwards[seeded, wanted] = kernel
        return self._backwards[seeded, wanted]


#: Those that a graph may name. They are kept for good, since nothing says when a graph is gone.
by_key: dict[str, Kernel] = {}

kernel_for = functools.lru_cache(1024)(Kernel)
