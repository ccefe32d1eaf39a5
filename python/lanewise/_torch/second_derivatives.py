"""Lets autograd differentiate the backward pass of a graph that `lw.fuse` has compiled.

A compiled backward has no derivative. So under `create_graph=True`, the graph runs again as plain
PyTorch, on the same inputs and random numbers, and its gradients replace the compiled ones.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import fx
from torch.autograd.graph import get_gradient_edge

Function = Callable[..., Any]
_Tensors = Sequence[torch.Tensor | None]


class CannotReplayError(Exception):
    """PyTorch's tracer then leaves the function to Python, and compiles those that it calls."""


def compile_graph(compiler: Function, module: fx.GraphModule, examples: Sequence[Any]) -> Function:
    values = [x.meta.get("example_value") for x in module.graph.nodes]
    if not any(isinstance(x, torch.Tensor) and x.grad_fn is not None for x in values):
        return compiler(module, examples)  # type: ignore[no-any-return]
    inputs = [x.meta.get("example_value") for x in module.graph.find_nodes(op="placeholder")]
    written = [i for i, x in enumerate(inputs) if isinstance(x, torch.Tensor) and x._version]
    _check_replay(module, inputs, written)
    # A backward that reuses the memory of saved tensors can run only once.
    with torch._functorch.config.patch(donated_buffer=False):
        compiled = compiler(module, examples)
    devices = {x.device for x in values if isinstance(x, torch.Tensor) and not x.is_meta}
    # A graph has no branch, so its first call shows on which devices it draws random numbers.
    drawing, is_first = devices, True

    def run(*args: Any) -> Any:
        nonlocal drawing, is_first
        if any(map(_is_capturing, drawing)):  # A generator cannot be asked for its state then.
            return compiled(*args)
        states = [_State(device, draws=device in drawing) for device in devices]
        replay = _Replay(module, args, written, states)
        outputs = compiled(*args)
        replay.follow(outputs)
        if is_first:
            drawing, is_first = {x.device for x in states if x.has_drawn()}, False
        return outputs

    return run


def _is_capturing(device: torch.device) -> bool:
    is_queued = device.type in ("cuda", "npu")
    return is_queued and torch.get_device_module(device).is_current_stream_capturing()


def _check_replay(module: fx.GraphModule, inputs: Sequence[Any], written: Sequence[int]) -> None:
    if any(isinstance(x.target, torch._ops.HigherOrderOperator) for x in module.graph.nodes):
        raise CannotReplayError("it has a custom backward, a hook or a checkpoint")
    dense = [x for x in inputs if isinstance(x, torch.Tensor) and x.layout == torch.strided]
    storages = [x.untyped_storage()._cdata for x in dense]
    for x in (inputs[i] for i in written):
        if x.grad_fn is not None or storages.count(x.untyped_storage()._cdata) > 1:
            raise CannotReplayError("it writes to an input that has a history or an alias")


class _Replay:
    """What one call of a graph needs to run again. The call's node in autograd's graph owns it."""

    def __init__(
        self,
        module: fx.GraphModule,
        args: Sequence[Any],
        written: Sequence[int],
        states: Sequence[_State],
    ) -> None:
        self._module, self._args = module, list(args)
        self._before = {i: args[i].detach().clone() for i in written}
        self._states = states
        self._versions: list[int | None] = []
        #: By the number of each of the node's outputs: the graph's output, and whether that is a
        #: view of it.
        self._outputs: dict[int, tuple[int, bool]] = {}

    def follow(self, outputs: Sequence[Any]) -> None:
        given = {id(x if x._base is None else x._base) for x in self._args if torch.is_tensor(x)}
        given.update(map(id, self._args))
        node = None
        for place, output in enumerate(outputs):
            for x in (output, output._base) if torch.is_tensor(output) else ():
                if x is None or id(x) in given:
                    continue
                if type(x.grad_fn).__name__ == "CompiledFunctionBackward":
                    node = x.grad_fn
                    self._outputs.setdefault(x.output_nr, (place, x is not output))
                    break
        if node is not None:
            self._versions = [*map(_version_of, self._args)]
            node.register_hook(self._after_backward)

    def _after_backward(self, gradients: _Tensors, seeds: _Tensors) -> _Tensors | None:
        if torch.is_grad_enabled():
            return self._differentiable(gradients, seeds)
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            self._args.clear()
            self._before.clear()
        return None

    def _differentiable(self, gradients: _Tensors, seeds: _Tensors) -> _Tensors:
        copies = [self._copy(i, x) for i, x in enumerate(self._args)]
        # A copy's own gradient leaves out what flows through another input that is made from it.
        edges = {
            get_gradient_edge(x)[:2]: get_gradient_edge(copy)
            for x, copy in zip(self._args, copies, strict=True)
            if torch.is_tensor(x) and x.requires_grad
        }
        with contextlib.ExitStack() as stack:
            for state in self._states:
                stack.enter_context(state.restored())
            outputs = self._module(*copies)
        pairs = [
            (outputs[place]._base if is_view else outputs[place], seeds[number])
            for number, (place, is_view) in self._outputs.items()
            if seeds[number] is not None
        ]
        node: Any = torch._C._current_autograd_node()
        wanted = {
            i: edges[edge]
            for i, edge in enumerate(node.next_functions)
            if gradients[i] is not None and edge[0] is not None
        }
        if not pairs or not wanted:
            return (None,) * len(gradients)
        results, given = zip(*pairs, strict=True)
        found = torch.autograd.grad(
            results, [*wanted.values()], given, create_graph=True, allow_unused=True
        )
        return tuple(map(dict(zip(wanted, found, strict=True)).get, range(len(gradients))))

    def _copy(self, place: int, value: Any) -> Any:
        """Some ops, such as `batch_norm`, write to a tensor and do not count that as a change."""
        if not torch.is_tensor(value):
            return value
        if place in self._before:
            copy = value.clone()
            copy.detach().copy_(self._before[place])
            return copy
        if _version_of(value) != self._versions[place]:
            raise RuntimeError(
                f"a tensor of shape {tuple(value.shape)} was changed in place after a fused "
                "function had read it, and create_graph=True needs its old values. Change a copy"
            )
        return value.clone()


class _State:
    """What an op on a device depends on, beside its arguments."""

    def __init__(self, device: torch.device, *, draws: bool) -> None:
        self.device, kind = device, device.type
        self._random = self._get_random() if draws else None
        self._autocast = torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)

    def has_drawn(self) -> bool:
        return self._random is not None and not torch.equal(self._random, self._get_random())

    def _get_random(self) -> torch.Tensor:
        if self.device.type == "cpu":
            return torch.get_rng_state()
        return torch.get_device_module(self.device).get_rng_state(self.device)  # type: ignore[no-any-return]

    def _set_random(self, state: torch.Tensor) -> None:
        if self.device.type == "cpu":
            torch.set_rng_state(state)
        else:
            torch.get_device_module(self.device).set_rng_state(state, self.device)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._random is not None:
                stack.callback(self._set_random, self._get_random())
                self._set_random(self._random)
            with torch.autocast(self.device.type, *self._autocast, cache_enabled=False):
                yield


def _version_of(value: Any) -> int | None:
    return value._version if torch.is_tensor(value) and not value.is_inference() else None
