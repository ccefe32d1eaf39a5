"""`torch.compile(backend="lanewise")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import fx
from torch._dynamo.backends.common import aot_autograd

from lanewise._torch.fusion.decompositions import DECOMPOSITIONS
from lanewise._torch.fusion.partition import (
    keeping_unused_draws,
    partition,
    save_copies_of_written_inputs,
)
from lanewise._torch.fusion.rewrite import Step, fuse


def _compile_aten(module: fx.GraphModule, example_inputs: Sequence[Any]) -> Any:
    return fuse(module)[0]


def _backend(compile_forward: Callable[..., Any]) -> Callable[..., Any]:
    def compile_training_forward(module: fx.GraphModule, example_inputs: Sequence[Any]) -> Any:
        save_copies_of_written_inputs(module)
        return compile_forward(module, example_inputs)

    backend = aot_autograd(
        inference_compiler=compile_forward,
        fw_compiler=compile_training_forward,
        bw_compiler=_compile_aten,
        partition_fn=partition,
        decompositions=DECOMPOSITIONS,
    )

    def compile_(module: fx.GraphModule, example_inputs: Sequence[Any]) -> Any:
        with keeping_unused_draws():
            return backend(module, example_inputs)

    return compile_


def compile_graph(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Fuses the pointwise ops of the forward and the backward graph, and leaves the rest.

    `mode` and `options` come from `torch.compile`. They tune Inductor, and have no effect here.
    """
    return _backend(_compile_aten)(module, example_inputs)  # type: ignore[no-any-return]


def compile_observed(
    observe: Callable[[Sequence[Step]], None], module: fx.GraphModule, example_inputs: Sequence[Any]
) -> Any:
    """As `compile_graph`, and `observe` gets the forward graph's steps each time that it runs."""

    def compile_forward(module: fx.GraphModule, _: Sequence[Any]) -> Any:
        fused, steps = fuse(module)

        def forward(inputs: list[Any]) -> Any:
            observe(steps)
            return fused(inputs)

        forward._boxed_call = True  # type: ignore[attr-defined]
        return forward

    return _backend(compile_forward)(module, example_inputs)
