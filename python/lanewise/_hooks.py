"""The ways from the rest of the package, and from PyTorch, to the part that imports PyTorch."""

from __future__ import annotations

import functools
import importlib.abc
import sys
from typing import Any

from lanewise import _core
from lanewise._trace import frameworks

_call = _core.Pointwise.__call__
#: `torch.export.load` imports it before it looks for the ops of a saved program.
_LOADER = "torch._export.serde.serialize"


def _load_pytorch() -> Any:
    from lanewise._torch import adapter

    return adapter


def _shown_call(self: _core.Pointwise, /, *args: Any, **kwargs: Any) -> Any:
    """What TorchDynamo follows when it meets a formula."""
    if "torch" in sys.modules:
        import torch

        if torch.compiler.is_dynamo_compiling():
            from lanewise._torch.dynamo import call_in_graph

            returned = call_in_graph(self, args, kwargs)
            if returned is not None:
                return returned
    return _call(self, *args, **kwargs)


def _shown_get(self: _core.Pointwise, instance: object, _: object = None) -> Any:
    """What it follows when it finds a formula in a class."""
    is_bound = instance is not None and self._source.bind is not None
    return functools.partial(self, instance) if is_bound else self


class _BeforeLoading(importlib.abc.MetaPathFinder):
    """Defines `lanewise::pointwise` when a saved program may need it. It finds no module."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == _LOADER:
            from lanewise._torch import op  # noqa: F401


def install() -> None:
    frameworks.load_pytorch = _load_pytorch
    _core.Pointwise._show_methods({"__call__": _shown_call, "__get__": _shown_get})
    sys.meta_path.insert(0, finder := _BeforeLoading())
    if _LOADER in sys.modules:
        finder.find_spec(_LOADER)
