"""ATen's indexing as loads from a table, and `flip` as a copy of a view."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from lanewise import _core
from lanewise._torch.fusion.sizes import shape_of
from lanewise._torch.fusion.views import View, Viewed, arguments_of
from lanewise._torch.shapes import hints

aten = torch.ops.aten
#: A trace, and its operands.
Found = tuple[_core.Trace, list[Any]]
_MOST_DIMENSIONS = 5
#: In elements.
_SMALL_RESULT, _SHORT_ROW = 2048, 4


@functools.lru_cache(256)
def _lookup(name: str, dims: tuple[int | None, ...], bounds: str) -> _core.Trace:
    """For each dimension of the table: None if an operand has its index, or else the dimension of
    the result, counted from the end, whose index it shares."""
    count = dims.count(None)
    builder = _core.Builder(name, ["table", *(f"index{i}" for i in range(count))])
    given = iter(range(1, count + 1))
    indices = [next(given) if dim is None else builder.index(dim) for dim in dims]
    builder.take_strides_from(False, ())
    return builder.finish([builder.lookup(0, indices, bounds)], False)


def _spread(index: fx.Node, after: int, result: fx.Node) -> Any:
    """The index in the result's shape, whose last `after` dimensions it does not have."""
    if after == 0 and shape_of(index) == shape_of(result):
        return index
    padded = View("reshape", shape_of(index) + (1,) * after)
    return Viewed(index, (padded, View("expand", shape_of(result))))


def _all_but(dim: int, rank: int) -> tuple[int | None, ...]:
    return tuple(None if i == dim % rank else i - rank for i in range(rank))


def _rank(node: fx.Node) -> int:
    return int(node.meta["val"].dim())


def _gather(node: fx.Node, table: fx.Node, dim: int, index: fx.Node, *_: object) -> Found | None:
    if _rank(index) != _rank(table):
        return None
    return _lookup("gather", _all_but(dim, _rank(table)), "gather"), [table, index]


def _index_select(node: fx.Node, table: fx.Node, dim: int, index: fx.Node) -> Found:
    rank = _rank(table)
    trace = _lookup("index_select", _all_but(dim, rank), "strict")
    return trace, [table, _spread(index, rank - 1 - dim % rank, node)]


def _embedding(node: fx.Node, table: fx.Node, index: fx.Node, *_: object) -> Found:
    return _lookup("embedding", (None, -1), "strict"), [table, _spread(index, 1, node)]


def _take(node: fx.Node, table: fx.Node, index: fx.Node) -> Found:
    flat = Viewed(table, (View("reshape", (math.prod(shape_of(table)),)),))
    return _lookup("take", (None,), "from_end"), [flat, index]


def _index(node: fx.Node, table: fx.Node, keys: Sequence[fx.Node | None]) -> Found:
    """The indices' shape replaces their dimensions if those are adjacent, and else comes first."""
    indexed = [dim for dim, key in enumerate(keys) if key is not None]
    others = [dim for dim in range(_rank(table)) if dim not in indexed]
    before = indexed[0] if indexed[-1] - indexed[0] < len(indexed) else 0
    places = {dim: i - (_rank(node) if i < before else len(others)) for i, dim in enumerate(others)}
    trace = _lookup("index", tuple(map(places.get, range(_rank(table)))), "from_end")
    return trace, [table, *(_spread(x, len(others) - before, node) for x in keys if x is not None)]


_LOOKUPS: dict[Any, Callable[..., Found | None]] = {
    aten.gather.default: _gather,
    aten.index_select.default: _index_select,
    aten.embedding.default: _embedding,
    aten.take.default: _take,
    aten.index.Tensor: _index,
}


@functools.cache
def _copy() -> _core.Trace:
    builder = _core.Builder("flip", ["model", "source"])
    builder.take_strides_from(True, [0])
    return builder.finish([1], False)


def is_lookup(target: object) -> bool:
    return target in _LOOKUPS or target is aten.flip.default


def formula_of(node: fx.Node) -> Found | None:
    """For a node whose inputs are all plain tensors. None if PyTorch is to make the call."""
    table, *rest = arguments_of(node)
    if _rank(table) == 0:
        return None
    if node.target is aten.flip.default:
        backwards = tuple(View("slice", (dim, -1, -(2**63), -1)) for dim in rest[0])
        return _copy(), [table, Viewed(table, backwards)]
    indices: list[fx.Node] = []
    fx.map_arg(rest, indices.append)
    if (
        _rank(table) > _MOST_DIMENSIONS
        # On a GPU, only PyTorch's kernel can raise for a bad index.
        or not all(x.meta["val"].is_cpu for x in node.all_input_nodes)
        or {x.meta["val"].dtype for x in indices} not in ({torch.int64}, {torch.int32})
        or 0 in shape_of(table)
    ):
        return None
    is_ours = _is_row_major(node) and not _is_quicker_in_pytorch(node, table)
    return _LOOKUPS[node.target](node, table, *rest) if is_ours else None


def _is_quicker_in_pytorch(node: fx.Node, table: fx.Node) -> bool:
    """A kernel finds and checks each element's place, where these ops copy rows or walk along them.

    That outweighs what fusing saves, unless the result is small or its rows are short.
    """
    if node.target in (aten.index.Tensor, aten.take.default) or _rank(table) == 1:
        return False
    shape = hints(node.meta["val"].shape)
    has_short_rows = node.target is aten.embedding.default and shape[-1] <= _SHORT_ROW
    return math.prod(shape) > _SMALL_RESULT and not has_short_rows


def _is_row_major(node: fx.Node) -> bool:
    value = node.meta["val"]
    steps = [x for x, size in zip(hints(value.stride()), shape_of(node), strict=True) if size != 1]
    return steps == sorted(steps, reverse=True)
