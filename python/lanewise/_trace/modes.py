"""PyTorch's modes while a function is traced. Nothing here imports it."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from lanewise._trace import frameworks, refusals
from lanewise._trace.recording import activating
from lanewise._trace.watcher import Watcher

Modes = tuple[bool, dict[str, bool]]


def unseen_by_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    """TorchDynamo would compile each frame of the tracer that it came upon."""
    return _disabled(function) if "torch._dynamo" in sys.modules else function


@functools.cache
def _disabled(function: Callable[..., Any]) -> Callable[..., Any]:
    return sys.modules["torch"].compiler.disable(function)  # type: ignore[no-any-return]


@contextlib.contextmanager
def for_tracing(watcher: Watcher) -> Iterator[None]:
    """Gradients are followed, so that the function's own `no_grad` shows in any caller's mode."""
    if (torch := sys.modules.get("torch")) is None:
        watcher.reads.as_the_caller = functools.partial(activating, None)
        yield
        return
    watcher.reads.as_the_caller = functools.partial(_as_the_caller, torch, _modes_of(torch))
    with _unseen_by_tracers(torch), torch.enable_grad(), _draws(torch)(watcher):
        yield
        if not torch.is_grad_enabled():
            watcher.refuse(refusals.outside_write("the grad mode"))


def _modes_of(torch: Any) -> Modes:
    """The grad mode, and whether autocast is on for each kind of device."""
    devices = ["cpu", "cuda", *["npu"] * hasattr(torch, "npu")]
    return torch.is_grad_enabled(), {x: torch.is_autocast_enabled(x) for x in devices}


def _set_modes(torch: Any, modes: Modes) -> None:
    if modes != _modes_of(torch):
        torch._C._set_grad_enabled(modes[0])
        for device, is_on in modes[1].items():
            torch.set_autocast_enabled(device, is_on)


@contextlib.contextmanager
def _as_the_caller(torch: Any, callers: Modes) -> Iterator[None]:
    own = _modes_of(torch)
    _set_modes(torch, callers)
    try:
        with activating(None):
            yield
    finally:
        _set_modes(torch, own)


@contextlib.contextmanager
def _unseen_by_tracers(torch: Any) -> Iterator[None]:
    """`make_fx` and `torch.export` are to see the call of the kernel, and nothing of its making."""

    def replace_all(modes: list[Any]) -> None:
        while torch._C._len_torch_function_stack():
            torch._C._pop_torch_function_stack()
        for mode in modes:
            torch._C._push_on_torch_function_stack(mode)

    entered = torch.overrides._get_current_function_mode_stack()
    replace_all([mode for mode in entered if type(mode).__name__ == "DeviceContext"])
    try:
        with torch.utils._python_dispatch._disable_current_modes():
            yield
    finally:
        replace_all(entered)


@functools.cache
def _draws(torch: Any) -> Any:
    class Draws(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        """Sees draws on the tensors that a function makes of constants."""

        def __init__(self, watcher: Watcher) -> None:
            self._watcher = watcher

        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if frameworks.is_random(getattr(call, "__name__", "")):
                self._watcher.refuse_call(call.__name__, is_random=True)
            return call(*args, **(kwargs or {}))

    return Draws
