"""One trace of a formula, as a function of its operands alone, and its derivatives."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from typing import Any

from lanewise import _core
from lanewise._base.config import Config
from lanewise._trace.bare import bare
from lanewise._trace.traced import (
    NO_SECOND_DERIVATIVE,
    CustomGradient,
    Gradients,
    Sink,
    gradients_of,
    zeros_like,
)

#: Of the text that stands for a kernel in a graph, which users store with `torch.export.save`.
_KEY_VERSION = 1


class Kernel:
    """`is_tensor` says which operands are tensors. The rest are numbers."""

    def __init__(
        self,
        trace: _core.Trace,
        is_tensor: tuple[bool, ...],
        config: Config | None,
        gradients: Gradients | None = None,
    ) -> None:
        self.trace = trace
        self.is_tensor = is_tensor
        self.config = config
        self.gradients = gradients
        #: The name of the formula whose backward it is, if that has custom gradients.
        self.backward_of: str | None = None
        self.has_tangents = gradients is None or gradients.has_tangents
        self._formula = bare(trace)
        self._backwards: dict[object, tuple[Kernel | None, list[int]]] = {}
        self._forwards: dict[object, Kernel] = {}

    @functools.cached_property
    def key(self) -> str:
        """All of it, as JSON, so that a graph that holds this runs in any process."""
        fields = {
            "version": _KEY_VERSION,
            "formula": _written(self.trace),
            "is_tensor": self.is_tensor,
            "config": self.config and self.config.__getstate__(),
            "gradients": self.gradients,
            "backward_of": self.backward_of,
            "has_tangents": self.has_tangents,
        }
        return json.dumps(fields, default=_written, separators=(",", ":"))

    def operands(self, tensors: Sequence[Any], numbers: Sequence[Any]) -> list[Any]:
        sources = iter(numbers), iter(tensors)
        return [next(sources[is_tensor]) for is_tensor in self.is_tensor]

    def run(self, tensors: Sequence[Any], numbers: Sequence[Any]) -> tuple[Any, ...]:
        returned = self._formula(*self.operands(tensors, numbers), config=self.config)
        return returned if self.trace.returns_tuple else (returned,)

    def is_tracked(self, result: int) -> bool:
        return self.gradients is None or self.gradients.are_tracked[result]

    def has_sources(self, result: int) -> bool:
        """Whether a gradient can pass between the result and a tensor, even one that needs none."""
        return self.gradients is None or self.gradients.results[result] != 0

    def backward(
        self, seeded: tuple[int, ...], wanted: tuple[int, ...], widened: tuple[int, ...]
    ) -> tuple[Kernel | None, list[int]]:
        """A kernel, and those of the tensors at `wanted` that a gradient flows to.

        It takes the same operands and then the gradients of the results at `seeded`, and gives each
        element's gradient of those tensors. That is float32 for the tensors at `widened`.
        """
        if self.backward_of is not None or (self.gradients and self.gradients.is_final):
            name = self.backward_of or self.trace.name
            raise NotImplementedError(f"{name}: {NO_SECOND_DERIVATIVE}")
        if (key := (seeded, wanted, widened)) not in self._backwards:
            self._backwards[key] = self._trace_backward(*key)
        return self._backwards[key]

    def _trace_backward(
        self, seeded: Sequence[int], wanted: Sequence[int], widened: Sequence[int]
    ) -> tuple[Kernel | None, list[int]]:
        count = len(self.is_tensor)
        names = [*self.trace.parameters, *(f"the gradient of result {i}" for i in seeded)]
        builder = _core.Builder(f"the backward of {self.trace.name}", names)
        # The forward's steps follow the parameters, in their order.
        results, offset = builder.call(self.trace, range(count)), len(names)
        flow = self.gradients or Gradients((-1,) * count, (-1,) * len(results), ())
        places = [place for place, is_tensor in enumerate(self.is_tensor) if is_tensor]
        steps = gradients_of(
            builder,
            [custom.moved(lambda step: step + offset) for custom in flow.customs],
            [(Sink(results[i], flow.results[i]), count + at) for at, i in enumerate(seeded)],
            [Sink(places[i] + offset, flow.parameters[places[i]]) for i in wanted],
        )
        found = {i: step for i, step in zip(wanted, steps, strict=True) if step is not None}
        if not found:
            return None, []
        outputs = [_unrounded(builder, step) if i in widened else step for i, step in found.items()]
        is_tensor = self.is_tensor + (True,) * len(seeded)
        kernel = Kernel(builder.finish(outputs, True), is_tensor, self.config)
        kernel.backward_of = self.trace.name if flow.customs else None
        kernel.has_tangents = self.has_tangents
        return kernel, list(found)

    def forward(self, moved: tuple[int, ...], wanted: tuple[int, ...]) -> Kernel:
        """A kernel that gives the tangents of the results at `wanted`.

        It takes the same operands and then the tangents of the tensors at `moved`.
        """
        if not self.has_tangents:
            raise NotImplementedError(
                f"{self.trace.name}: an argument has a forward gradient, and a formula cannot take "
                "that through no_grad, an autograd.Function or a write to a detached tensor; use "
                "detach, or move that part outside"
            )
        if (key := (moved, wanted)) not in self._forwards:
            self._forwards[key] = self._trace_forward(*key)
        return self._forwards[key]

    def _trace_forward(self, moved: Sequence[int], wanted: Sequence[int]) -> Kernel:
        """The backward is linear in its seeds, so its gradient with respect to them is forward."""
        count = len(self.is_tensor)
        places = [place for place, is_tensor in enumerate(self.is_tensor) if is_tensor]
        names = [*self.trace.parameters]
        names += [f"the tangent of {names[places[i]]}" for i in moved]
        builder = _core.Builder(f"the tangent of {self.trace.name}", names)
        results, offset = builder.call(self.trace, range(count)), len(names)
        seeds = [zeros_like(builder, results[i]) for i in wanted]
        gradients = gradients_of(
            builder,
            (),
            [(Sink(results[i], -1), seed) for i, seed in zip(wanted, seeds, strict=True)],
            [Sink(places[i] + offset, -1) for i in moved],
        )
        tangents = gradients_of(
            builder,
            (),
            [(Sink(x, -1), count + at) for at, x in enumerate(gradients) if x is not None],
            [Sink(seed, -1) for seed in seeds],
        )
        trace = builder.finish([x for x in tangents if x is not None], True)
        return Kernel(trace, self.is_tensor + (True,) * len(moved), self.config)


def _unrounded(builder: _core.Builder, step: int) -> int:
    """A cast would round a half-precision value first, and promotion does not."""
    one = builder.constant(1)
    assert one is not None
    return builder.apply("mul", [step, builder.apply("fill", [builder.cast(step, "float32"), one])])


def _written(trace: _core.Trace) -> tuple[str, str, list[str], bool]:
    return trace.spell(), trace.name, trace.parameters, trace.returns_tuple


def _read_gradients(
    parameters: Any, results: Any, are_tracked: Any, customs: Any, *flags: bool
) -> Gradients:
    def read(outputs: Any, inputs: Any, backward: Any, captured: Any) -> CustomGradient:
        sinks = (tuple(Sink(*x) for x in each) for each in (outputs, inputs))
        return CustomGradient(next(sinks), next(sinks), _core.read_trace(*backward), (*captured,))

    return Gradients(
        (*parameters,), (*results,), (*are_tracked,), tuple(read(*x) for x in customs), *flags
    )


@functools.lru_cache(1024)
def kernel_of(key: str) -> Kernel:
    fields = json.loads(key)
    if fields["version"] != _KEY_VERSION:
        raise ValueError("this graph was saved by a later Lanewise; install that release")
    kernel = Kernel(
        _core.read_trace(*fields["formula"]),
        tuple(fields["is_tensor"]),
        fields["config"] and Config(**fields["config"]),
        fields["gradients"] and _read_gradients(*fields["gradients"]),
    )
    kernel.backward_of = fields["backward_of"]
    kernel.has_tangents = fields.get("has_tangents", False)
    if "has_tangents" not in fields and (flow := kernel.gradients):
        # Such a key does not say whether `lw.grad` went through a custom gradient.
        is_final = bool(flow.customs) and "; grad " in fields["formula"][0]
        kernel.gradients = flow._replace(is_final=is_final)
    return kernel


kernel_for = functools.lru_cache(1024)(Kernel)
