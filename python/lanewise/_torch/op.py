"""The op `lanewise::pointwise`, through which autograd, tracers and transforms see a formula."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from lanewise import _core
from lanewise._torch import backwards, bridge, releases
from lanewise._torch.kernels import Kernel, kernel_for, kernel_of
from lanewise._torch.shapes import infer, reduced_shape
from lanewise._trace.modes import unseen_by_dynamo
from lanewise._trace.traced import Traced

_library = torch.library.Library("lanewise", "DEF")
_library.define(
    "pointwise(str kernel, Tensor[] tensors, Scalar[]? numbers, str fixed='') -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, releases.strides_tag()),
)
OP = torch.ops.lanewise.pointwise.default


def call(key: str, tensors: Sequence[Tensor], numbers: Sequence[Any]) -> Sequence[Tensor]:
    if torch.compiler.is_exporting():
        return call_to_save(key, tensors, numbers, releases.find_test_of_constants())
    return OP(key, tensors, numbers)  # type: ignore[no-any-return]


def call_to_save(
    key: str, tensors: Sequence[Tensor], numbers: Sequence[Any], is_constant: Callable[[Any], bool]
) -> Sequence[Tensor]:
    """A saved list must have numbers of one kind, so constants become text, and symbols stay."""
    symbols = [x for x in numbers if not is_constant(x)]
    fixed = " ".join([repr(x) if is_constant(x) else "?" for x in numbers])
    return OP(key, tensors, symbols or None, fixed)  # type: ignore[no-any-return]


def read_arguments(
    key: str, tensors: Any, numbers: Any, fixed: str = ""
) -> tuple[Kernel, Any, Any]:
    """From the op's arguments to a kernel, its tensors and all its numbers."""
    given = iter(numbers or ())
    parts = [next(given) if x == "?" else _number(x) for x in fixed.split()]
    return kernel_of(key), tensors, [*parts, *given]


def _taking_the_op(function: Callable[..., Sequence[Tensor]]) -> Callable[..., list[Tensor]]:
    @functools.wraps(function)
    def implementation(key: str, tensors: Any, numbers: Any, fixed: str = "") -> list[Tensor]:
        bridge.connect()
        return list(function(*read_arguments(key, tensors, numbers, fixed)))

    return implementation


def _number(text: str) -> complex:
    if text in ("True", "False"):
        return text == "True"
    return (
        complex(text) if "j" in text else int(text) if text.lstrip("-").isdigit() else float(text)
    )


def is_recorded(tensors: Sequence[Tensor]) -> bool:
    if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        return True
    dual = torch.autograd.forward_ad
    # The old kind of batch cannot be asked. Its own rule asks the tensor inside.
    is_batched = torch._C._functorch.is_legacy_batchedtensor
    return dual._current_level >= 0 and any(
        not is_batched(x) and dual.unpack_dual(x).tangent is not None for x in tensors
    )


def apply(kernel: Kernel, tensors: Sequence[Tensor], numbers: Sequence[Any]) -> Sequence[Tensor]:
    """Calls a kernel in the cheapest way that all who follow the tensors can see."""
    if torch._C._is_tracing():
        raise TypeError(
            f"{kernel.trace.name}: torch.jit.trace cannot record a formula; use torch.compile"
        )
    if torch._C._are_functorch_transforms_active():
        return _Transformable.apply(kernel, numbers, *tensors)  # type: ignore[no-any-return, no-untyped-call]
    if is_recorded(tensors):
        if (results := _node_of(kernel).record((*kernel.operands(tensors, numbers),))) is not None:
            return results if kernel.trace.returns_tuple else (results,)
        return _Recorded.apply(kernel, numbers, *tensors)  # type: ignore[no-any-return, no-untyped-call]
    if any(map(_core.needs_dispatcher, tensors)):
        return call(kernel.key, tensors, numbers)
    return kernel.run(tensors, numbers)


@functools.lru_cache(1024)
def _node_of(kernel: Kernel) -> _core.Differentiable:
    """What records the kernel's calls on plain tensors, as nodes that are written in C++."""
    return _core.Differentiable(
        f"LanewiseBackward[{kernel.trace.name}]",
        kernel.is_tensor,
        [kernel.is_tracked(i) for i in range(kernel.trace.results)],
        kernel.formula,
        _for_the_extension(_launches, kernel),
        _for_the_extension(gradients, kernel),
    )


def _for_the_extension(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    return lambda *rest: unseen_by_dynamo(function)(*first, *rest)


def _node_of_call(traced: Traced, operands: Sequence[Any]) -> _core.Differentiable:
    assert traced.trace is not None
    is_tensor = tuple(isinstance(x, Tensor) for x in operands)
    return _node_of(kernel_for(traced.trace, is_tensor, None, traced.gradients))


def _launches(
    kernel: Kernel, tensors: Sequence[Tensor], seeds: Sequence[Tensor | None], wanted: Sequence[int]
) -> list[tuple[_core.Differentiable, list[int]]] | None:
    """The backward's kernels, and the tensor that each result is for. None if there is more to do.

    A node keeps the answer for all tensors of these dtypes, devices and outlines.
    """
    seeded = tuple(i for i, seed in enumerate(seeds) if seed is not None)
    if backwards.order_for_sums(kernel, tensors, wanted):
        return None
    plan = backwards.plan(kernel, tensors, seeded, wanted, True)
    if any(x.lookup is not None for backward in plan for x in backward.gradients):
        return None
    return [(_node_of(x.kernel), [gradient.tensor for gradient in x.gradients]) for x in plan]


def gradients(
    kernel: Kernel,
    tensors: Sequence[Tensor],
    numbers: Sequence[Any],
    seeds: Sequence[Tensor | None],
    wanted: Sequence[int],
) -> list[Tensor | None]:
    """Of each tensor, from those of the results. None for a tensor that no gradient reaches."""
    seeded = {i: seed for i, seed in enumerate(seeds) if seed is not None}
    operands = [*tensors, *seeded.values()]
    is_plain = _core.only_autograd_follows(operands)
    if is_plain and (order := backwards.order_for_sums(kernel, tensors, wanted)):
        return _gradients_in_order(order, kernel, tensors, numbers, seeds, wanted)
    totals: dict[int, Tensor] = {}
    for backward in backwards.plan(kernel, tensors, tuple(seeded), wanted, is_plain):
        sizes = [tensors[i].shape[dim] for i, dim in backward.sizes]
        results = apply(backward.kernel, operands, [*numbers, *sizes])
        positions = iter(results[len(backward.gradients) :])
        for x, result in zip(backward.gradients, results, strict=False):
            shape = tensors[x.tensor].shape
            if x.lookup is None:
                share = result.sum_to_size(shape)
            else:
                share = backwards.scattered(result, next(positions), shape)
            totals[x.tensor] = totals[x.tensor] + share if x.tensor in totals else share
    return [totals[i].to(x.dtype) if i in totals else None for i, x in enumerate(tensors)]


def _gradients_in_order(
    order: Sequence[int],
    kernel: Kernel,
    tensors: Sequence[Tensor],
    numbers: Sequence[Any],
    seeds: Sequence[Tensor | None],
    wanted: Sequence[int],
) -> list[Tensor | None]:
    def permuted(x: Any, order: Sequence[int]) -> Any:
        """A 0-d tensor stays so, since its dtype counts for less."""
        is_kept = x is None or x.dim() == 0
        return x if is_kept else x[(None,) * (len(order) - x.dim())].permute(order)

    moved, seeds = ([permuted(x, order) for x in each] for each in (tensors, seeds))
    back = [order.index(dim) for dim in range(len(order))]
    found = gradients(kernel, moved, numbers, seeds, wanted)
    return [
        None if gradient is None else permuted(gradient, back).view(x.shape)
        for gradient, x in zip(found, tensors, strict=True)
    ]


def _remember(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    ctx.kernel, ctx.numbers, *tensors = inputs
    ctx.save_for_backward(*tensors)
    ctx.set_materialize_grads(False)
    is_dual = torch.autograd.forward_ad._current_level >= 0
    if is_dual:
        ctx.save_for_forward(*tensors)
    ctx.are_differentiable = [
        (x.is_floating_point() or x.is_complex())
        and (ctx.kernel.is_tracked(i) or (is_dual and ctx.kernel.has_sources(i)))
        for i, x in enumerate(output)
    ]
    pairs = zip(output, ctx.are_differentiable, strict=True)
    ctx.mark_non_differentiable(*(x for x, is_differentiable in pairs if not is_differentiable))


class _Recorded(torch.autograd.Function):
    """For calls that the node in C++ does not take: under forward mode, a tracer or a subclass."""

    @staticmethod
    def forward(ctx: Any, kernel: Kernel, numbers: Sequence[Any], *tensors: Tensor) -> Any:
        results = tuple(apply(kernel, tensors, numbers))
        _remember(ctx, (kernel, numbers, *tensors), results)
        return results

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor | None) -> Any:
        wanted = [i for i, is_needed in enumerate(ctx.needs_input_grad[2:]) if is_needed]
        return None, None, *gradients(ctx.kernel, ctx.saved_tensors, ctx.numbers, seeds, wanted)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> Any:
        dual = torch.autograd.forward_ad
        given = {i: x for i, x in enumerate(tangents[2:]) if x is not None}
        wanted = tuple(i for i, is_wanted in enumerate(ctx.are_differentiable) if is_wanted)
        found = {}
        if given and (wanted or not ctx.kernel.has_tangents):
            given = {i: x for i, x in given.items() if ctx.kernel.is_read(i)}
            kernel = ctx.kernel.forward(tuple(given), wanted)
            # Autograd has turned forward mode off, which would hide this call from an outer `jvp`.
            with dual._set_fwd_grad_enabled(True):
                tensors = [dual.unpack_dual(x).primal for x in ctx.saved_tensors]
                results = apply(kernel, [*tensors, *given.values()], ctx.numbers)
            found = dict(zip(wanted, results, strict=True))
        return tuple(found.get(i) for i in range(len(ctx.are_differentiable)))


class _Transformable(_Recorded):
    """The form that `torch.func` needs, which costs more to call."""

    setup_context = staticmethod(_remember)

    @staticmethod
    def forward(kernel: Kernel, numbers: Sequence[Any], *tensors: Tensor) -> Any:  # type: ignore[override]
        return tuple(apply(kernel, tensors, numbers))

    @staticmethod
    def vmap(info: Any, dims: Any, kernel: Kernel, numbers: Sequence[Any], *tensors: Tensor) -> Any:
        return tuple(_batched(kernel, tensors, numbers, dims[2:], info.batch_size)), 0


def _batched(
    kernel: Kernel,
    tensors: Sequence[Tensor],
    numbers: Sequence[Any],
    dims: Sequence[int | None],
    size: int,
) -> Sequence[Tensor]:
    """The results, with the batch first."""
    pairs = list(zip(tensors, dims, strict=True))
    rank = max(x.dim() - (dim is not None) for x, dim in pairs)
    # A batch would shift an index or a table, and would make 0-d tensors promote as others do.
    promotes_apart = len({x.dtype for x in tensors}) > 1 and any(
        dim is not None and x.dim() == 1 for x, dim in pairs
    )
    if size != 0 and (kernel.trace.reads_index or kernel.trace.tables or promotes_apart):
        rows = ([x if dim is None else x.select(dim, i) for x, dim in pairs] for i in range(size))
        return [
            torch.stack(each)
            for each in zip(*(apply(kernel, row, numbers) for row in rows), strict=True)
        ]
    aligned = [
        x if dim is None else x.movedim(dim, 0)[(slice(None), *[None] * (rank + 1 - x.dim()))]
        for x, dim in pairs
    ]
    return apply(kernel, aligned, numbers)


@_taking_the_op
def _with_data(kernel: Kernel, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    plain = [x if type(x) is Tensor else x.as_subclass(Tensor) for x in tensors]
    return list(kernel.run(plain, numbers))


@_taking_the_op
def _with_autograd(kernel: Kernel, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    if is_recorded(tensors):
        return list(apply(kernel, tensors, numbers))
    with torch._C._AutoDispatchBelowAutograd():
        return list(call(kernel.key, tensors, numbers))


@_taking_the_op
def _under_transforms(kernel: Kernel, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    return list(_Transformable.apply(kernel, numbers, *tensors))  # type: ignore[no-untyped-call]


@_taking_the_op
def _with_batched_gradients(
    kernel: Kernel, tensors: list[Tensor], numbers: list[Any]
) -> list[Tensor]:
    """`is_grads_batched` has a `vmap` of its own, older than that of `torch.func`."""
    is_batched = torch._C._functorch.is_legacy_batchedtensor
    torch._C._vmapmode_increment_nesting()
    level = torch._C._vmapmode_decrement_nesting()
    dims = [0 if is_batched(x) else None for x in tensors]
    plain = [torch._remove_batch_dim(x, level, 1, 0) if is_batched(x) else x for x in tensors]
    if any(map(is_batched, plain)):
        raise NotImplementedError("a formula takes one level of batched gradients; use torch.func")
    results = _batched(kernel, plain, numbers, dims, len(plain[dims.index(0)]))
    return [torch._add_batch_dim(x, 0, level) for x in results]


@_taking_the_op
def _without_data(kernel: Kernel, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    devices = {x.device for x in tensors if x.dim() != 0 or x.device.type != "cpu"}
    if len(devices) > 1:
        raise ValueError(f"{kernel.trace.name}: its tensors are on different devices")
    forms = infer(kernel.trace, kernel.operands(tensors, numbers))
    whole = backwards.shape_of(kernel, tensors)
    shapes = [whole] * len(forms)
    if kernel.trace.rows is not None:
        axes, keeps_dims, are_reduced = kernel.trace.rows
        reduced = reduced_shape(whole, axes, keeps_dims)
        shapes = [reduced if is_reduced else whole for is_reduced in are_reduced]
    device = devices.pop() if devices else "cpu"
    return [
        torch.empty_permuted(shape, order, dtype=dtype, device=device)
        for shape, (dtype, order) in zip(shapes, forms, strict=True)
    ]


_library.impl("pointwise", _with_data, "CPU")
_library.impl("pointwise", _with_data, "CUDA")
_library.impl("pointwise", _with_data, "PrivateUse1")
_library.impl("pointwise", _with_autograd, "Autograd")
_library.impl("pointwise", _under_transforms, "FuncTorchDynamicLayerFrontMode")
_library.impl("pointwise", _with_batched_gradients, "Batched")
torch.library.register_fake(OP, _without_data, lib=_library)
_core.set_differentiable_finder(_for_the_extension(_node_of_call))
