"""`torch.compile(backend="lanewise")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition

from lanewise._torch.fusion.rewrite import fuse


def _compile_aten(module: fx.GraphModule, example_inputs: Sequence[Any]) -> Any:
    return make_boxed_func(fuse(module).forward)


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
    # The backward computes cheap ops again, where they fuse, in place of reading saved results.
    backend = aot_autograd(
        fw_compiler=_compile_aten,
        bw_compiler=_compile_aten,
        partition_fn=min_cut_rematerialization_partition,
    )
    return backend(module, example_inputs)
