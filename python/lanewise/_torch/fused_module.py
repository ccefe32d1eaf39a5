"""`lw.fuse` of a `torch.nn.Module`."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

import torch


def fused(module: torch.nn.Module, fuse: Callable[..., Any]) -> Any:
    """It is of a subclass whose `forward` is fused, and has the module's very attributes."""
    kind: Any = type(module)
    if isinstance(module, torch.jit.ScriptModule) or "_unfused" in vars(kind):
        return module
    return _twin(module, _subclass(kind, fuse))


def _twin(module: torch.nn.Module, kind: type) -> Any:
    twin: Any = object.__new__(kind)
    object.__setattr__(twin, "__dict__", vars(module))
    return twin


@functools.cache
def _subclass(base: Any, fuse: Callable[..., Any]) -> type:
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return base.forward(self, *args, **kwargs)

    # PyTorch's tracer keeps only a few compiles for each code object.
    own = types.FunctionType(call.__code__.replace(), globals(), closure=call.__closure__)
    members = {
        "__module__": base.__module__,
        "__qualname__": base.__qualname__,
        "__doc__": base.__doc__,
        "__reduce_ex__": lambda self, _: (fuse, (self._unfused(),)),
        "_unfused": lambda self: _twin(self, base),
        "forward": fuse(functools.wraps(base.forward)(own)),
    }
    if "explain" not in dir(base):
        members["explain"] = lambda self, /, *args, **named: self.forward.explain(*args, **named)
    return type(base)(base.__name__, (base,), members)  # type: ignore[no-any-return]
