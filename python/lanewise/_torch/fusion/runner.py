"""Runs a compiled graph, and makes its errors PyTorch's own."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch.utils._python_dispatch import _get_current_dispatch_mode, _pop_mode_temporarily
from torch.utils._pytree import tree_leaves

from lanewise._torch.fusion.assembly import Assembly
from lanewise._torch.fusion.sizes import Size, size_of
from lanewise._torch.fusion.survey import Survey

#: AOTAutograd makes a graph's first call under this mode, which looks only at custom ops.
_FIRST_CALLS_MODE = "_AnalyzeCustomOpInputOutputMode"


class Runner:
    """It takes a list of the inputs, and empties it, so that each is freed after its last use."""

    def __init__(self, module: fx.GraphModule, assembly: Assembly, outputs: Sequence[Any]) -> None:
        # Tells AOTAutograd so. Its wrappers copy only the instance's attributes.
        self._boxed_call = True
        self._module = module
        self._run = assembly.finish(outputs).run
        self._functions, self._blames = tuple(assembly.functions), assembly.blames

    def __call__(self, inputs: list[Any]) -> Any:
        outputs = self._run_steps(inputs, self._functions)
        return self._run_watched(inputs) if outputs is None else outputs

    def _run_steps(self, inputs: list[Any], functions: tuple[Any, ...]) -> Any:
        failure: list[Any] = []
        try:
            return self._run(inputs, functions, failure)
        except Exception as error:
            blame = self._blames[failure[0]] if failure else None
            if blame is None or (own := blame(error, *failure[1:])) is error:
                raise
            raise own from None

    def _run_watched(self, inputs: list[Any]) -> Any:
        """A dispatch mode, a subclass or a transform has to see each op, so PyTorch runs them."""
        outputs = None
        if type(_get_current_dispatch_mode()).__name__ == _FIRST_CALLS_MODE:
            with _pop_mode_temporarily() as mode:
                functions = (functools.partial(_call_under, mode, x) for x in self._functions)
                outputs = self._run_steps(inputs, tuple(functions))
        if outputs is None:
            outputs = tree_leaves(fx.Interpreter(self._module).boxed_run(inputs))
        return outputs


def _call_under(mode: Any, function: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    with mode:
        return function(values)


def name_of(node: fx.Node) -> str:
    if node.target is operator.getitem and isinstance(node.args[0], fx.Node):
        return name_of(node.args[0])
    # An op with effects is an argument of the op that keeps those in order.
    ops = (x for x in (node.target, *node.args) if isinstance(x, torch._ops.OpOverload))
    return next((str(x.overloadpacket.__name__) for x in ops), node.name)


def _described(node: fx.Node) -> str:
    """With the innermost line that is not PyTorch's or Lanewise's own."""
    frames = re.findall(r'File "(.+)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [x for x in frames if not re.search(r"/(torch|lanewise)/", x[0])] or frames
    return name_of(node) + (f", at {own[-1][0]}:{own[-1][1]}" if own else "")


def blame_nodes(nodes: Sequence[fx.Node], error: BaseException) -> BaseException:
    error.add_note(f"Raised in a compiled graph, by {'; '.join(map(_described, nodes))}")
    return error


def blame_kernel(
    survey: Survey,
    inputs: Sequence[fx.Node | Size],
    computed: Sequence[fx.Node],
    originals: Mapping[fx.Node, fx.Node],
    error: BaseException,
    *values: Any,
) -> BaseException:
    """A kernel knows only that some value was bad, so PyTorch runs its ops to say which."""
    ops = [x for x in computed if x in survey.ops]
    if not (isinstance(error, IndexError | ZeroDivisionError) or "while it ran" in str(error)):
        return blame_nodes(ops, error)
    known = dict(zip(inputs, values, strict=True))

    def value_of(given: Any) -> Any:
        if not isinstance(given, fx.Node):
            return given if isinstance(given, int) else known[given]
        if given in survey.measures or (given.op == "placeholder" and given not in known):
            return value_of(size_of(given.meta["val"]))
        return known[originals.get(given, given)]

    for node in computed:
        try:
            if node in survey.views:
                base, view = survey.views[node]
                known[node] = view.of(value_of(base), [*map(value_of, view.arguments)])
                continue
            call: Any = node.args[0] if node.target is operator.getitem else node
            args, kwargs = fx.map_arg((call.args, call.kwargs), value_of)
            made = call.target(*args, **kwargs)
            known[node] = made if call is node else made[node.args[1]]
        except KeyError:  # The op takes a value that the kernel has no need of.
            break
        except Exception as own:
            return blame_nodes([node], own)
    return blame_nodes(ops, error)
