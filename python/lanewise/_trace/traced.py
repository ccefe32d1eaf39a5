"""A finished trace of a function, with all that a call and its backward need to know of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from lanewise import _core
from lanewise._trace.reads import Step

#: For each result of a call on Series: the operands that name it, or None for a plain array.
Names = tuple[tuple[int, ...] | None, ...]

NO_SECOND_DERIVATIVE = (
    "a custom backward, or a write that autograd does not see, has no second derivative in a "
    "formula; move it outside"
)


class Sink(NamedTuple):
    """A step that a gradient can be given to. Sets of sources are bit masks: see `Gradients`."""

    step: int
    sources: int


class CustomGradient(NamedTuple):
    """Where the gradient follows a function of the user's, and not the forward steps."""

    #: For each output: its step, and its bit as a source.
    outputs: tuple[Sink, ...]
    #: The inputs that the backward gives a gradient to.
    inputs: tuple[Sink, ...]
    #: From the outputs' gradients and then the `captured` steps, to those of `inputs`.
    backward: _core.Trace
    captured: tuple[int, ...]

    def moved(self, place: Callable[[int], int]) -> CustomGradient:
        """For a trace that has each step at another place."""
        outputs, inputs = (
            tuple(Sink(place(x.step), x.sources) for x in sinks)
            for sinks in (self.outputs, self.inputs)
        )
        return CustomGradient(outputs, inputs, self.backward, (*map(place, self.captured),))


class Gradients(NamedTuple):
    """Which way gradients flow in a trace.

    A source is a parameter or an output of a custom gradient, and has a bit of its own.
    """

    #: The bit of each parameter.
    parameters: tuple[int, ...]
    #: For each result: the sources that its gradient reaches through the forward steps.
    results: tuple[int, ...]
    #: For each result: whether it depends on a tensor that requires a gradient.
    are_tracked: tuple[bool, ...]
    customs: tuple[CustomGradient, ...] = ()
    #: Whether forward mode stops just where gradients do. It passes through `no_grad`.
    has_tangents: bool = True
    #: Whether a result comes from `lw.grad` of a custom gradient, which has no derivative.
    is_final: bool = False


@dataclasses.dataclass(eq=False)
class Traced:
    #: None if the framework is to run the function.
    trace: _core.Trace | None
    #: How many arguments the call has; its reads; and the read that gives each operand.
    arguments: int
    steps: Sequence[Step]
    operands: Sequence[int]
    #: How a message names each read.
    paths: Sequence[str] = ()
    #: Why the framework is to run the function.
    hand_over: str | None = None
    #: From the tuple of results, makes what the function returned, if that was no plain tuple.
    rebuild: Callable[[Any], Any] | None = None
    #: None if every result has a gradient for every operand.
    gradients: Gradients | None = None
    heeds_errstate: bool = False
    sets_errstate: bool = False
    #: None if each result is named by all the operands that are pandas objects.
    names: Names | None = None
    #: The trace as a formula that runs at once, kept by the first call on Series.
    bare: _core.Pointwise | None = None

    def follow(self, arguments: Sequence[object]) -> list[Any]:
        """What each read gives now."""
        return _core.Reads(self.steps).values(tuple(arguments))

    def refuse_unsteady(self, taken: int) -> NoReturn:
        name = self.trace.name if self.trace else "a formula"
        raise TypeError(
            f"{name}: {self.paths[min(taken, len(self.paths)) - 1]} is different each time that it "
            "is read, so a kernel cannot repeat it; read it outside, and pass it as an argument"
        )


def gradients_of(
    builder: _core.Builder,
    customs: Sequence[CustomGradient],
    seeded: Sequence[tuple[Sink, int]],
    wanted: Sequence[Sink],
) -> list[int | None]:
    """Records the gradient of each wanted step, from the steps that have a seed.

    It is None where nothing flows. A wanted step's `sources` is its own bit, or -1 if it has none.
    """
    pending = list(seeded)

    def collect(targets: Sequence[Sink]) -> list[int | None]:
        sums: list[int | None] = [None] * len(targets)
        # Seed by seed, since lowering sweeps once for each and keeps only the last sweep.
        for output, seed in pending:
            for i, target in enumerate(targets):
                if target.sources == -1 or output.sources & target.sources:
                    share, known = builder.gradient(output.step, target.step, seed), sums[i]
                    sums[i] = share if known is None else builder.apply("add", [known, share])
        return sums

    for custom in reversed(customs):
        found = collect(custom.outputs)
        if all(x is None for x in found):
            continue
        seeds = [
            zeros_like(builder, output.step) if x is None else x
            for x, output in zip(found, custom.outputs, strict=True)
        ]
        results = builder.call(custom.backward, [*seeds, *custom.captured])
        pending += zip(custom.inputs, results, strict=False)
    return collect(wanted)


def zeros_like(builder: _core.Builder, step: int) -> int:
    zero = builder.constant(0)
    assert zero is not None
    return builder.apply("fill", [builder.detach(step), zero])
