"""A row vector times a matrix, as a reduction.

Each element of the matrix is used once, so memory sets the pace, as it does for any other kernel.
"""

from __future__ import annotations

import functools

import torch
from torch import fx

from lanewise import _core
from lanewise._torch.fusion.lookups import Found
from lanewise._torch.fusion.sizes import shape_of
from lanewise._torch.fusion.views import View, Viewed, arguments_of
from lanewise._torch.shapes import hint

aten = torch.ops.aten
#: With fewer terms in each sum, a kernel's work for each row outweighs them.
_LEAST_TERMS = 64


@functools.cache
def _trace(name: str) -> _core.Trace:
    builder = _core.Builder(name, ["vector", "matrix", "bias"][: 2 + (name == "addmm")])
    total = builder.reduce("sum", builder.apply("mul", [0, 1]))
    result = builder.apply("add", [total, 2]) if name == "addmm" else total
    builder.set_rows(1, False, [True])
    builder.take_strides_from(False, ())
    return builder.finish([result], False)


def is_product(target: object) -> bool:
    return target in (aten.mm.default, aten.addmm.default)


def formula_of(node: fx.Node) -> Found | None:
    """For a node whose inputs are all plain tensors. None unless it is as a linear layer on one
    sample, whose matrix has the terms of each sum side by side."""
    given = arguments_of(node)
    if node.target is aten.mm.default:
        given.insert(0, None)
    bias, vector, matrix, *scales = given
    (rows, terms), (_, columns) = shape_of(vector), shape_of(matrix)
    forms = {(x.meta["val"].device.type, x.meta["val"].dtype) for x in node.all_input_nodes}
    weights = matrix.meta["val"]
    if (
        rows != 1
        or forms not in ({("cpu", torch.float32)}, {("cpu", torch.float64)})
        or hint(weights.stride(0)) != 1
        or hint(weights.shape[0]) < _LEAST_TERMS
        or any(scale != 1 for scale in scales)
        or (bias is not None and shape_of(bias) != (columns,))
    ):
        return None
    operands = [
        Viewed(vector, (View("reshape", (1, 1, terms)),)),
        Viewed(matrix, (View("permute", (1, 0)),)),
    ]
    if bias is None:
        return _trace("mm"), operands
    return _trace("addmm"), [*operands, Viewed(bias, (View("reshape", (columns, 1)),))]
