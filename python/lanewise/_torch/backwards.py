"""Which kernels a formula's backward takes for given tensors, and what each of them sums."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from lanewise import _core
from lanewise._torch.kernels import Backward, Kernel, Wanted

#: What one kernel is to give, and its axes and whether its sums keep them.
_Group = tuple[list[Wanted], tuple[int, bool] | None]


def shape_of(kernel: Kernel, tensors: Sequence[Tensor]) -> tuple[int, ...]:
    """That the tensors broadcast to. Sizes may be symbols."""
    shapes = [x.shape for i, x in enumerate(tensors) if kernel.is_broadcast(i)]
    if all(type(size) is int for shape in shapes for size in shape):
        return _broadcast(shapes)
    return tuple(torch.broadcast_shapes(*shapes))


def _broadcast(shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """For shapes that are known to broadcast. It is ten times as fast as PyTorch's."""
    whole = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, -len(shape)):
            if size != 1:
                whole[dim] = size
    return tuple(whole)


def _axes_of(shape: Sequence[int], whole: Sequence[int]) -> int:
    """The axes that a tensor of this shape lacks, or is repeated along. Bit 0 is the last."""
    return sum(
        1 << back
        for back in range(len(whole))
        if back >= len(shape) or shape[-1 - back] != whole[-1 - back]
    )


def _can_sum(tensors: Sequence[Tensor]) -> bool:
    return all(x.is_cpu or x.is_cuda for x in tensors)


def order_for_sums(
    kernel: Kernel, tensors: Sequence[Tensor], wanted: Sequence[int]
) -> list[int] | None:
    """The dimensions from the slowest in memory to the fastest, if the backward is to run so.

    A kernel that sums goes in row-major order, which for a transposed tensor is against memory.
    """
    trace = kernel.trace
    if trace.rows or trace.reads_index or trace.tables or not _can_sum(tensors):
        return None
    whole = shape_of(kernel, tensors)
    model = next((x for x in tensors if x.shape == whole), None)
    if model is None or all(tensors[i].shape == whole for i in wanted):
        return None
    strides = model.stride()
    long = [dim for dim, size in enumerate(whole) if size > 1 and strides[dim]]
    ordered = iter(sorted(long, key=lambda dim: -strides[dim]))
    order = [next(ordered) if dim in long else dim for dim in range(len(whole))]
    return None if order == sorted(order) else order


def plan(
    kernel: Kernel,
    tensors: Sequence[Tensor],
    seeded: tuple[int, ...],
    wanted: Sequence[int],
    are_plain: bool,
) -> list[Backward]:
    """Kernels whose results, summed to each tensor's shape, are the wanted gradients.

    Unless the tensors and the seeds `are_plain`, a compiler or a transform follows them, and is
    shown elementwise kernels and PyTorch's own sums.
    """
    if not seeded:
        return []
    whole = shape_of(kernel, tensors)
    gradients = [
        Wanted(i, tensors[i].itemsize < 4 and tensors[i].shape != whole)
        for i in wanted
        if kernel.is_broadcast(i)
    ]
    gradients += [
        Wanted(i, tensors[i].itemsize < 4, lookup=at)
        for i in wanted
        for at, lookup in enumerate(kernel.lookups)
        if lookup.table == kernel.places[i]
    ]
    if (are_plain and _can_sum(tensors)) or kernel.trace.rows is not None:
        groups = _summing(kernel, tensors, gradients, whole)
    else:
        groups = [(gradients, None)]
    # A lookup has two results, and its table's sizes as operands.
    each = 2 + max((len(x.indices) for x in kernel.lookups), default=-1)
    room = max(1, (_core.MAX_OPERANDS - 1 - len(kernel.is_tensor) - len(seeded)) // each)
    found = (
        kernel.backward(seeded, tuple(group[first : first + room]), rows)
        for group, rows in groups
        for first in range(0, len(group), room)
    )
    return [x for x in found if x is not None]


def _summing(
    kernel: Kernel, tensors: Sequence[Tensor], gradients: Sequence[Wanted], whole: Sequence[int]
) -> list[_Group]:
    """A kernel sums over one set of axes, and serves every tensor that is repeated along those."""
    long_axes = sum(1 << back for back, size in enumerate(reversed(whole)) if size != 1)
    axes_of = {
        x: _axes_of(tensors[x.tensor].shape, whole) if x.lookup is None else 0 for x in gradients
    }
    own = kernel.trace.rows
    groups: dict[int, list[Wanted]] = {} if own is None else {own[0]: []}
    elementwise = []
    for x in sorted(gradients, key=lambda x: axes_of[x].bit_count()):
        shared = [axes for axes in groups if axes & long_axes & ~axes_of[x] == 0]
        if axes_of[x] & long_axes and (shared or own is None):
            axes = shared[0] if shared else _last_run(axes_of[x], long_axes)
            groups.setdefault(axes, []).append(x._replace(is_summed=True))
        else:
            elementwise.append(x)
    if not groups:
        return [(elementwise, None)]
    next(iter(groups.values())).extend(elementwise)
    return [
        (group, (axes, not _are_leading(axes, whole, group, tensors)))
        for axes, group in groups.items()
    ]


def _last_run(axes: int, long_axes: int) -> int:
    """The axes after the last that is kept, if there are any, and otherwise all of them.

    A row that lies in one piece is summed fastest, and leaves little for PyTorch to sum.
    """
    kept = long_axes & ~axes
    after = axes & ((kept & -kept) - 1)
    return after if after & long_axes else axes


def _are_leading(
    axes: int, whole: Sequence[int], group: Sequence[Wanted], tensors: Sequence[Tensor]
) -> bool:
    """Whether a sum may drop these axes, and still broadcast with the tensor that it is for."""
    rank = len(whole) - axes.bit_count()
    return axes >> rank << rank == axes and all(
        tensors[x.tensor].dim() <= rank for x in group if x.is_summed
    )


def scattered(gradient: Tensor, positions: Tensor, shape: Sequence[int]) -> Tensor:
    """The gradient of a table, from that of each element that was read from it.

    Each device has the op that adds in a fixed order: on the CPU `index_put` shares the work among
    threads, and on a GPU `index_add` does.
    """
    zeros = gradient.new_zeros(math.prod(shape))
    positions, gradient = positions.reshape(-1), gradient.reshape(-1)
    if gradient.is_cpu:
        return zeros.index_add(0, positions, gradient).view(shape)
    return zeros.index_put((positions,), gradient, accumulate=True).view(shape)
