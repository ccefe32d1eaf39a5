"""`lw.fuse` on tensors, which is the compile backend."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import re
import threading
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch._dynamo
from torch import fx
from torch.utils._pytree import tree_map

from lanewise._fuse.explanation import Explanation, HandOver, Kernel, Line, Wait
from lanewise._torch import backend, fused_module, second_derivatives
from lanewise._torch.fusion.rewrite import Launch, Step
from lanewise._torch.shapes import hints

Function = Callable[..., Any]

#: Dynamo would run NumPy's calls as PyTorch's, and would wrap the function's errors in its own.
_SETTINGS = {"trace_numpy": False, "suppress_errors": True}
_this_thread = threading.local()


class _QuietInside(logging.Filter):
    """The tracer logs each frame that it leaves to Python, which to `fuse` is no trouble."""

    def filter(self, record: logging.LogRecord) -> bool:
        return record.levelno < logging.WARNING or not getattr(_this_thread, "depth", 0)


for _name in ("_dynamo.convert_frame", "_dynamo.variables.tensor", "_subclasses.fake_tensor"):
    logging.getLogger(f"torch.{_name}").addFilter(_QuietInside())


@contextlib.contextmanager
def _as_eager_would() -> Iterator[None]:
    _this_thread.depth = getattr(_this_thread, "depth", 0) + 1
    try:
        with torch._dynamo.config.patch(_SETTINGS):
            yield
    finally:
        _this_thread.depth -= 1


def compiled(function: Function, compiler: Function = backend.compile_graph) -> Function:
    differentiable = functools.partial(second_derivatives.compile_graph, compiler)
    return _as_eager_would()(torch.compile(function, backend=differentiable))


of_module = fused_module.fused


def is_transformed() -> bool:
    """By forward mode or by `torch.func`, which a compiled graph does not follow."""
    is_forward = torch.autograd.forward_ad._current_level >= 0
    return is_forward or torch._C._are_functorch_transforms_active()


def explain(function: Function, explanation: Explanation, args: Any, kwargs: Any) -> None:
    """Of the forward pass. It runs the function on copies, and draws no random number for good."""

    def observe(steps: Sequence[Step]) -> None:
        if explanation.steps:
            explanation.steps.append(Wait("PyTorch's tracer left some code to Python", None))
        explanation.steps += filter(None, map(_described, steps))

    if isinstance(function, types.FunctionType):
        # Dynamo keeps only a few compiles for each code object, which the real calls need.
        twin = types.FunctionType(
            function.__code__.replace(),
            function.__globals__,
            argdefs=function.__defaults__,
            closure=function.__closure__,
        )
        twin.__kwdefaults__, function = function.__kwdefaults__, twin
    args, kwargs = tree_map(_copy_of, (args, kwargs))
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(gpus):
        compiled(function, functools.partial(backend.compile_observed, observe))(*args, **kwargs)


def _copy_of(value: object) -> object:
    if isinstance(value, torch.Tensor) and not value.is_leaf:  # `deepcopy` refuses it.
        return value.detach().clone().requires_grad_().clone()
    return copy.deepcopy(value)


def _line_of(node: fx.Node) -> Line | None:
    """The innermost that is not PyTorch's or Lanewise's own."""
    frames = re.findall(r'File "(.+)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [x for x in frames if not re.search(r"/(torch|lanewise)/", x[0])] or frames
    return Line(own[-1][0], int(own[-1][1])) if own else None


def _name_of(node: fx.Node) -> str:
    return str(getattr(getattr(node.target, "overloadpacket", None), "__name__", node.name))


def _described(step: Step) -> Kernel | HandOver | None:
    if isinstance(step, Launch):
        shape = tuple(hints(step.results[0].meta["val"].shape))
        lines = tuple(sorted({line for line in map(_line_of, step.ops) if line is not None}))
        return Kernel(shape, tuple(map(_name_of, step.ops)), lines, step.loads, len(step.results))
    if isinstance(step.target, torch._ops.OpOverload) and not step.target.is_view:
        return HandOver(_name_of(step), "Lanewise has no kernel for it", _line_of(step))
    return None
