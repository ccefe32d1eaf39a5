"""The switches that let PyTorch's own pointwise ops run in Lanewise."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Literal

from lanewise._base.config import Config
from lanewise._deploy.records import FilePath


def enable(
    *,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    config: Config | None = None,
    record: FilePath | None = None,
    fallback: Literal["auto", "never"] = "auto",
) -> None:
    """Run PyTorch's pointwise ops on CPU, CUDA and NPU tensors in Lanewise, in the whole process.

    On the CPU it also takes softmax and reductions, and draws PyTorch's own random numbers.
    `include` and `exclude` name ops; a name covers the op's in-place, `out=` and `_foreach_` forms.
    With `fallback="auto"`, PyTorch keeps the calls for which it is faster, and those too rare to
    pay for a compile if both kernels give the same bits. `record` is a file for `lanewise.record`
    to write until `disable`. A second call replaces the options of the first.

    >>> import torch
    >>> import lanewise as lw
    >>> lw.enable(include=["tanh"], fallback="never")
    >>> before = lw.stats()["launches"]
    >>> torch.tanh(torch.zeros(2)).tolist(), lw.stats()["launches"] - before
    ([0.0, 0.0], 1)
    >>> lw.disable()
    """
    from lanewise._torch import takeover

    takeover.enable(takeover.make_scope(include, exclude, config, fallback), record)


def disable() -> None:
    """Undo `enable`, and take Lanewise's kernels out of PyTorch once no `use` is open."""
    if takeover := sys.modules.get("lanewise._torch.takeover"):
        takeover.disable()


def use(
    *,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    config: Config | None = None,
    record: FilePath | None = None,
    fallback: Literal["auto", "never"] = "auto",
) -> AbstractContextManager[None]:
    """As `enable`, within a `with`: for this thread, and for the backward passes that it starts.

    >>> import torch
    >>> import lanewise as lw
    >>> with lw.use(fallback="never"):
    ...     torch.ones(2) + 1
    tensor([2., 2.])
    """
    from lanewise._torch import takeover

    return takeover.use(takeover.make_scope(include, exclude, config, fallback), record)
