"""One trace of a formula, as a function of its operands alone, and its derivatives."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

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


class Lookup(NamedTuple):
    """A read of a table that a gradient can pass through. The first three are steps."""

    step: int
    table: int
    indices: Sequence[int]
    bounds: str


class Wanted(NamedTuple):
    """A gradient that a backward kernel is to give."""

    #: Counted among the kernel's tensors.
    tensor: int
    #: It is given in float32, since it is half precision or less, and is to be summed.
    is_widened: bool = False
    #: Over the kernel's rows. Otherwise it is given for each element.
    is_summed: bool = False
    #: It is the gradient of what this one of the kernel's lookups read from the tensor.
    lookup: int | None = None


class Backward(NamedTuple):
    """Its kernel takes the forward's operands, the gradients of the seeded results, and `sizes`.

    It gives the gradients, and then for each that is of a lookup, the position in the table.
    """

    kernel: Kernel
    gradients: tuple[Wanted, ...]
    #: Of tables, each as a tensor and a dimension.
    sizes: tuple[tuple[int, int], ...]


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
        #: Runs it on its operands, beneath autograd.
        self.formula: Callable[..., Any] = bare(trace)
        if config is not None:
            self.formula = functools.partial(self.formula, config=config)
        #: Of each tensor, among the operands.
        self.places = [place for place, is_one in enumerate(is_tensor) if is_one]
        self.lookups = [Lookup(*x) for x in trace.lookups]
        self._tables = trace.tables
        self._backwards: dict[object, Backward | None] = {}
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
        returned = self.formula(*self.operands(tensors, numbers))
        return returned if self.trace.returns_tuple else (returned,)

    def is_broadcast(self, tensor: int) -> bool:
        """False for a tensor that is only a table."""
        return self._tables.get(self.places[tensor], True)

    def is_read(self, tensor: int) -> bool:
        """False for a table that every lookup detaches, whose gradient and tangent are idle."""
        place = self.places[tensor]
        return self.is_broadcast(tensor) or any(x.table == place for x in self.lookups)

    def is_tracked(self, result: int) -> bool:
        return self.gradients is None or self.gradients.are_tracked[result]

    def has_sources(self, result: int) -> bool:
        """Whether a gradient can pass between the result and a tensor, even one that needs none."""
        return self.gradients is None or self.gradients.results[result] != 0

    def backward(
        self,
        seeded: tuple[int, ...],
        wanted: tuple[Wanted, ...],
        rows: tuple[int, bool] | None = None,
    ) -> Backward | None:
        """A kernel for the wanted gradients. None if nothing flows to any of them.

        `seeded` are the results that have a gradient. `rows` are the axes to sum over and whether
        to keep them, and must have this kernel's own axes if it has any.
        """
        if self.backward_of is not None or (self.gradients and self.gradients.is_final):
            name = self.backward_of or self.trace.name
            raise NotImplementedError(f"{name}: {NO_SECOND_DERIVATIVE}")
        if (key := (seeded, wanted, rows)) not in self._backwards:
            self._backwards[key] = self._trace_backward(*key)
        return self._backwards[key]

    def _call_in(self, builder: _core.Builder, offset: int) -> tuple[list[int], list[int]]:
        """Returns the results, and the step that each one's gradient goes to.

        The builder has `offset` parameters and nothing more, so each step of the trace moves by
        that much. A sum's gradient is given whole to each of its terms.
        """
        results = builder.call(self.trace, range(len(self.is_tensor)))
        summands = self.trace.summands
        return results, [
            summands[i] + offset if i in summands else step for i, step in enumerate(results)
        ]

    def _trace_backward(
        self, seeded: Sequence[int], wanted: Sequence[Wanted], rows: tuple[int, bool] | None
    ) -> Backward | None:
        count, lookups = len(self.is_tensor), self.lookups
        ranks = {x.tensor: len(lookups[x.lookup].indices) for x in wanted if x.lookup is not None}
        sizes = [(tensor, dim) for tensor, rank in ranks.items() for dim in range(rank)]
        names = [*self.trace.parameters, *(f"the gradient of result {i}" for i in seeded)]
        names += [f"size {dim} of {names[self.places[tensor]]}" for tensor, dim in sizes]
        builder, offset = _core.Builder(f"the backward of {self.trace.name}", names), len(names)
        _, outputs = self._call_in(builder, offset)
        flow = self.gradients or Gradients((-1,) * count, (-1,) * len(outputs), ())
        sinks = [
            Sink(
                offset + (self.places[x.tensor] if x.lookup is None else lookups[x.lookup].step),
                flow.parameters[self.places[x.tensor]],
            )
            for x in wanted
        ]
        steps = gradients_of(
            builder,
            [custom.moved(lambda step: step + offset) for custom in flow.customs],
            [(Sink(outputs[i], flow.results[i]), count + at) for at, i in enumerate(seeded)],
            sinks,
        )
        found = {x: step for x, step in zip(wanted, steps, strict=True) if step is not None}
        if not found:
            return None
        results = []
        for x, step in found.items():
            share = _unrounded(builder, step) if x.is_widened else step
            results.append(builder.reduce("sum", share) if x.is_summed else share)
        for x in found:
            if x.lookup is not None:
                indices = [step + offset for step in lookups[x.lookup].indices]
                first_size = count + len(seeded) + sizes.index((x.tensor, 0))
                results.append(_position(builder, indices, first_size))
        if rows is not None:
            builder.set_rows(
                *rows, [x.is_summed for x in found] + [False] * (len(results) - len(found))
            )
        is_tensor = self.is_tensor + (True,) * len(seeded) + (False,) * len(sizes)
        kernel = Kernel(builder.finish(results, True), is_tensor, self.config)
        kernel.backward_of = self.trace.name if flow.customs else None
        kernel.has_tangents = self.has_tangents
        return Backward(kernel, tuple(found), tuple(sizes))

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
        names = [*self.trace.parameters]
        names += [f"the tangent of {names[self.places[i]]}" for i in moved]
        builder, offset = _core.Builder(f"the tangent of {self.trace.name}", names), len(names)
        results, outputs = self._call_in(builder, offset)
        #: The tangent of each step that has one from outside.
        given = {}
        for at, i in enumerate(moved):
            if self.is_broadcast(i):
                given[self.places[i] + offset] = count + at
            for lookup in self.lookups:
                if lookup.table == self.places[i]:
                    indices = [step + offset for step in lookup.indices]
                    given[lookup.step + offset] = builder.lookup(count + at, indices, lookup.bounds)
        seeds = [zeros_like(builder, outputs[i]) for i in wanted]
        gradients = gradients_of(
            builder,
            (),
            [(Sink(outputs[i], -1), seed) for i, seed in zip(wanted, seeds, strict=True)],
            [Sink(step, -1) for step in given],
        )
        pairs = zip(gradients, given.values(), strict=True)
        found = gradients_of(
            builder,
            (),
            [(Sink(x, -1), tangent) for x, tangent in pairs if x is not None],
            [Sink(seed, -1) for seed in seeds],
        )
        tangents = [seed if x is None else x for x, seed in zip(found, seeds, strict=True)]
        if self.trace.rows is not None:
            axes, keeps_dims, are_summed = self.trace.rows
            builder.set_rows(axes, keeps_dims, [are_summed[i] for i in wanted])
            tangents = [
                builder.cast_like(builder.reduce("sum", x), results[i]) if are_summed[i] else x
                for i, x in zip(wanted, tangents, strict=True)
            ]
        trace = builder.finish(tangents, True)
        return Kernel(trace, self.is_tensor + (True,) * len(moved), self.config)


def _position(builder: _core.Builder, indices: Sequence[int], first_size: int) -> int:
    """In row-major order, of an element of a table whose sizes are the steps from `first_size`."""
    zero = builder.constant(0)
    assert zero is not None
    position = zero
    for size, given in enumerate(indices, first_size):
        index = builder.cast(given, "int64")
        from_end = builder.apply("add", [index, size])
        index = builder.apply("where", [builder.apply("lt", [index, zero]), from_end, index])
        position = builder.apply("add", [builder.apply("mul", [position, size]), index])
    return position


def _unrounded(builder: _core.Builder, step: int) -> int:
    """In float32. A cast would first round it to its own dtype, and being a seed does not."""
    wide = zeros_like(builder, builder.cast(step, "float32"))
    return builder.gradient(wide, wide, step)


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
