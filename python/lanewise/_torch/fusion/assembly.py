"""Writes a compiled graph as the list of steps that the extension runs.

The graph's inputs are its first values, and each step adds its results as the next. A step is a
row `(kind, action, arguments, results, freed)`. An argument is the number of a value, or the
complement of the number of a constant. `freed` has the values that no later step reads.

    kind    action                                 arguments
    op      name, overload, is hidden from autograd  the schema's; a list for a list
    view    a kind of `View`                       the base, and the view's own
    empty   dtype                                  the shape
    size    "size", or an operator's name          a tensor and a dimension, or two integers
    kernel  region, label, which inputs are freed  the region's inputs
    python  function                               the values that it takes, as one list
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch.fx.node import map_aggregate

from lanewise import _core

Kind = Literal["op", "view", "empty", "size", "kernel", "python"]
#: From an error, and for a kernel its inputs, the error that the user is to get.
Blame = Callable[..., BaseException]

_SCALARS = bool, int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool
_WORDS = str, torch.dtype, torch.layout, torch.memory_format, torch.device
_RETURNED = {"Tensor", "List[Tensor]", "int", "float", "bool", "number"}


@dataclasses.dataclass(frozen=True)
class Value:
    number: int
    #: It is a tensor, a number or None, so an op can be given it with no Python.
    is_native: bool = True


def is_native(sample: object) -> bool:
    return sample is None or isinstance(sample, (torch.Tensor, *_SCALARS))


def _fits_an_op(given: object) -> bool:
    if isinstance(given, Value):
        return given.is_native
    if isinstance(given, int):
        return -(2**63) <= given < 2**63
    return is_native(given) or isinstance(given, _WORDS)


def _as_parameter(parameter: Any, given: Any) -> Any:
    """What PyTorch would make of an argument from Python, or NotImplemented."""
    kind = parameter.type
    if isinstance(kind, torch.OptionalType):
        if given is None:
            return None
        kind = kind.getElementType()
    if not isinstance(kind, torch.ListType):
        if isinstance(kind, torch.DeviceObjType) and isinstance(given, str):
            return torch.device(given)
        return given if _fits_an_op(given) else NotImplemented
    if isinstance(given, int) and parameter.N:
        given = [given] * parameter.N
    is_list = isinstance(given, list | tuple) and all(map(_fits_an_op, given))
    return [*given] if is_list else NotImplemented


class _Row(NamedTuple):
    kind: Kind
    action: tuple[Any, ...]
    arguments: list[Any]
    results: range


class Assembly:
    def __init__(self, inputs: int) -> None:
        self._inputs = self._count = inputs
        self._rows: list[_Row] = []
        self._constants: list[object] = []
        self._regions: list[_core.Region] = []
        self.functions: list[Callable[[list[Any]], Any]] = []
        #: For each step.
        self.blames: list[Blame | None] = []

    def _reference(self, given: object) -> Any:
        if isinstance(given, list):
            return [*map(self._reference, given)]
        if isinstance(given, Value):
            return given.number
        self._constants.append(given)
        return -len(self._constants)

    def add(
        self,
        kind: Kind,
        action: tuple[Any, ...],
        arguments: Sequence[Any],
        results: int = 1,
        blame: Blame | None = None,
    ) -> list[Value]:
        numbers = range(self._count, self._count + results)
        self._rows.append(_Row(kind, action, self._reference([*arguments]), numbers))
        self.blames.append(blame)
        self._count += results
        return [*map(Value, numbers)]

    def add_kernel(
        self, region: _core.Region, name: str, inputs: Sequence[Any], results: int, blame: Blame
    ) -> list[Value]:
        self._regions.append(region)
        action = len(self._regions) - 1, f"lanewise::{name}"
        return self.add("kernel", action, inputs, results, blame)

    def add_op(
        self, op: Any, arguments: Sequence[Any], sample: Any, is_hidden: bool, blame: Blame
    ) -> Any:
        """Values, nested as `sample` is. NotImplemented if only Python can make the call.

        `arguments` has all that the op's schema has.
        """
        schema = op._schema
        given = [*map(_as_parameter, schema.arguments, arguments)]
        returned = [str(x.type) for x in schema.returns]
        samples = sample if len(returned) > 1 else [sample] * len(returned)
        if (
            any(x is NotImplemented for x in given)
            or not _RETURNED.issuperset(returned)
            or (returned and sample is None)
            or not torch._C._dispatch_has_kernel(op.name())
        ):
            return NotImplemented
        count = sum(len(x) if isinstance(x, list | tuple) else 1 for x in samples)
        action = schema.name, schema.overload_name, is_hidden
        values: Any = iter(self.add("op", action, given, count, blame))
        return map_aggregate(sample, lambda _: next(values)) if returned else None

    def add_python(
        self, function: Callable[..., Any], args: Any, kwargs: Any, blame: Blame | None = None
    ) -> Value:
        taken: list[Value] = []
        map_aggregate((args, kwargs), lambda x: taken.append(x) if isinstance(x, Value) else None)

        def call(values: list[Any]) -> Any:
            given = iter(values)
            filled: Any = map_aggregate(
                (args, kwargs), lambda x: next(given) if isinstance(x, Value) else x
            )
            return function(*filled[0], **filled[1])

        self.functions.append(call)
        return self.add("python", (len(self.functions) - 1,), taken, 1, blame)[0]

    def finish(self, outputs: Sequence[Any]) -> _core.CompiledGraph:
        returned = [
            self._reference(
                x if isinstance(x, Value) or is_native(x) else self.add_python(lambda x: x, [x], {})
            )
            for x in outputs
        ]
        later, rows = set(returned), []
        for kind, action, arguments, results in reversed(self._rows):
            read = [x for each in arguments for x in (each if isinstance(each, list) else [each])]
            freed = {x for x in (*read, *results) if x >= 0} - later
            later |= freed
            last_uses = [x in freed and read.count(x) == 1 for x in read]
            extra = (last_uses,) if kind == "kernel" else ()
            rows.append((kind, (*action, *extra), arguments, len(results), [*freed]))
        listing = self._inputs, self._constants, rows[::-1], returned
        return _core.CompiledGraph(listing, self._regions)
