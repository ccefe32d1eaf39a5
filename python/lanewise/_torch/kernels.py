"""One trace of a formula, as a function of its operands alone, and its backward."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from typing import Any

from lanewise import _core
from lanewise._base.config import Config
from lanewise._trace.bare import bare
from lanewise._trace.traced import CustomGradient, Gradients, Sink, gradients_of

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
        #: The name of the formula whose backward it is.
        self.backward_of: str | None = None
        self._formula = bare(trace)
        self._backwards: dict[object, tuple[Kernel | None, list[int]]] = {}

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

    def backward(
        self, seeded: tuple[int, ...], wanted: tuple[int, ...], widened: tuple[int, ...]
    ) -> tuple[Kernel | None, list[int]]:
        """A kernel, and those of the tensors at `wanted` that a gradient flows to.

        It takes the same operands and then the gradients of the results at `seeded`, and gives each
        element's gradient of those tensors. That is float32 for the tensors at `widened`.
        """
        if self.backward_of is not None:
            raise NotImplementedError(
                f"{self.backward_of}: a formula has no second derivative; write this part with "
                "PyTorch's own ops"
            )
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
        kernel.backward_of = self.trace.name
        return kernel, list(found)


def _unrounded(builder: _core.Builder, step: int) -> int:
    """A cast would round a half-precision value first, and promotion does not."""
    one = builder.constant(1)
    assert one is not None
    return builder.apply("mul", [step, builder.apply("fill", [builder.cast(step, "float32"), one])])


def _written(trace: _core.Trace) -> tuple[str, str, list[str], bool]:
    return trace.spell(), trace.name, trace.parameters, trace.returns_tuple


def _read_gradients(parameters: Any, results: Any, are_tracked: Any, customs: Any) -> Gradients:
    def read(outputs: Any, inputs: Any, backward: Any, captured: Any) -> CustomGradient:
        sinks = (tuple(Sink(*x) for x in each) for each in (outputs, inputs))
        return CustomGradient(next(sinks), next(sinks), _core.read_trace(*backward), (*captured,))

    return Gradients((*parameters,), (*results,), (*are_tracked,), tuple(read(*x) for x in customs))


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
    return kernel


kernel_for = functools.lru_cache(1024)(Kernel)
