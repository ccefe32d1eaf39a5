"""Matches the table of ATen's ops with the overloads that the installed PyTorch has."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from lanewise import _core
from lanewise._torch import releases
from lanewise._torch.aten import Known, Rule, find_rule
from lanewise._torch.aten_reductions import REDUCTIONS
from lanewise._torch.shapes import form_of
from lanewise._trace.recording import Tracer, recording

DTYPES: dict[torch.dtype, str] = {getattr(torch, name): name for name in _core.DTYPES}

_FOREACH = "aten::_foreach_"
_OPERAND = "an operand"
_OPERANDS = torch.Tensor, torch.SymInt, int, float, complex
_NONE = b"\0"
_GIVEN = bytes(range(1, 256))
#: The last bit of a number's code is its sign, and the first says that it is complex.
_POSITIVE = bytes(range(_core.number_code(0.25), 128, 2))
_WORDS: dict[Any, str] = {
    torch.preserve_format: "preserve",
    torch.contiguous_format: "contiguous",
    torch.strided: "strided",
    **DTYPES,
}


class _Option(NamedTuple):
    """What a rule's function is given for an argument, and the codes that stand for it."""

    value: object
    codes: bytes
    is_operand: bool = False


def _words(*words: str | None) -> bytes:
    return bytes(0 if word is None else _core.word_code(word) for word in words)


def _one_of(*words: str | None) -> list[_Option]:
    return [_Option(word, _words(word)) for word in words]


def _number(value: float) -> _Option:
    return _Option(value, bytes([_core.number_code(value)]), is_operand=True)


_CHOICES = {
    "approximate": _one_of("none", "tanh"),
    "rounding_mode": _one_of(None, "trunc", "floor"),
    "dtype": _one_of(None, *DTYPES.values()),
    "layout": [_Option(None, _words(None, "strided"))],
    "device": [_Option(None, _words(None, "its device"))],
    "pin_memory": [_Option(None, _words(None) + _number(0).codes)],
    "memory_format": [_Option(None, _words(None, "preserve")), *_one_of("contiguous")],
    "reduction": [_number(0)],
    # Where these are not positive, each of PyTorch's loops has a result of its own.
    **{name: [_Option(_OPERAND, _POSITIVE, True)] for name in ("beta", "delta")},
    "eps": [_Option(_OPERAND, _POSITIVE, True), _Option(None, _NONE)],
}


class Variant(NamedTuple):
    #: For each argument, the codes that it may have, and whether it is an operand.
    accepts: list[bytes]
    is_operand: list[bool]
    #: For the CPU and for devices: the formula, and the dtypes in which it gives PyTorch's bits.
    traces: tuple[_core.Trace, _core.Trace]
    same_bits: tuple[tuple[str, ...], tuple[str, ...]]
    #: Those that it is written for. Empty if it is for any.
    dtypes: tuple[str, ...]


class Overload(NamedTuple):
    name: str
    overload_name: str
    rule: Rule
    variants: list[Variant]
    #: PyTorch derives it from another overload, which it calls.
    is_generated: bool
    #: Its number in the extension.
    native: int

    @property
    def takes_lists(self) -> bool:
        return self.name.startswith(_FOREACH)

    def formula_for(
        self, values: Sequence[object], result: torch.dtype
    ) -> tuple[_core.Trace, list[int]] | None:
        """For a call that `enable` could take: its formula, and the places of its operands."""
        codes = [_code_of(value) for value in values]
        inputs = [form_of(x) for x in values if isinstance(x, _OPERANDS)]
        found = _core.eligible_variant(self.native, codes, inputs, DTYPES[result])
        if found is None:
            return None
        variant = self.variants[found[0]]
        return variant.traces[found[1]], [i for i, x in enumerate(variant.is_operand) if x]


def _code_of(value: Any) -> int:
    if value is None:
        return 0
    if isinstance(value, int | float):
        return _core.number_code(value)
    if isinstance(value, str | torch.device):
        return _core.word_code(value if isinstance(value, str) else "its device")
    is_word = isinstance(value, torch.dtype | torch.layout | torch.memory_format)
    return _core.word_code(_WORDS.get(value, "")) if is_word else _GIVEN[-1]


def _row_options(rule: Rule, name: str, dtypes: tuple[str, ...]) -> list[_Option] | None:
    """Only what PyTorch takes with no error or warning, since a reduction is not rehearsed."""
    if name in ("dim", "keepdim"):
        # With no dimension, PyTorch's `logsumexp` fails.
        return [_Option(None, _GIVEN + _NONE * (name == "keepdim" or rule.op != "logsumexp"))]
    if name == "normalized_shape":
        return [_Option(None, _GIVEN)]
    if name in ("dtype", "input_dtype"):
        return [_Option(None, _words(None, *dtypes))]
    if name == "correction":
        return [_Option(None, _NONE), _number(0), _number(1)]
    return [*map(_number, rule.known[name])] if name in rule.known else None


def _options(rule: Rule, argument: Any, dtypes: tuple[str, ...]) -> list[_Option]:
    name, is_optional = argument.name, isinstance(argument.type, torch.OptionalType)
    if rule.gives and (options := _row_options(rule, name, dtypes)):
        return options
    if name in _CHOICES:
        return _CHOICES[name]
    known = [_number(value) for value in rule.known.get(name, ())]
    return [*known, _Option(_OPERAND, _GIVEN, True), *[_Option(None, _NONE)] * is_optional]


def _trace(rule: Rule, arguments: Sequence[Any], options: Sequence[_Option]) -> _core.Trace | None:
    places = [i for i, option in enumerate(options) if option.is_operand]
    with recording(rule.op, [arguments[i].name for i in places]) as active:
        values = [option.value for option in options]
        for step, i in enumerate(places):
            traced = Tracer(active, step)
            value: Any = values[i]
            values[i] = traced if value is _OPERAND else Known(traced, value)
        returned = rule.function(*values)
        if returned is None:
            return None
        results = returned if isinstance(returned, tuple) else (returned,)
        steps = [active.step_of(x, "a result") for x in results]
    strides = "row-major" if any(o.value == "contiguous" for o in options) else rule.strides
    if strides == "tensors":
        strides = tuple(step for step, i in enumerate(places) if "Tensor" in str(arguments[i].type))
    if isinstance(strides, int):
        active.builder.take_strides_from(True, [strides])
    elif strides is not None:
        active.builder.take_strides_from(False, () if isinstance(strides, str) else strides)
    if rule.gives:
        # The extension puts each call's own axes here.
        active.builder.set_rows(1, True, [x == "rows" for x in rule.gives])
    return active.builder.finish(steps, isinstance(returned, tuple))


def _variants(rule: Rule, arguments: Sequence[Any], dtypes: tuple[str, ...] = ()) -> list[Variant]:
    variants = [x for own, case in rule.cases.items() for x in _variants(case, arguments, own)]
    for options in itertools.product(*(_options(rule, argument, dtypes) for argument in arguments)):
        if rule.op == "clamp" and sum(option.is_operand for option in options) == 1:
            continue
        accepts, is_operand = [o.codes for o in options], [o.is_operand for o in options]
        on_device = on_host = _trace(rule, arguments, options)
        if rule.device_function is not None:
            on_device = _trace(replace(rule, function=rule.device_function), arguments, options)
        if on_host is None or on_device is None:
            continue
        values = {x.name: option.value for x, option in zip(arguments, options, strict=True)}
        traces = on_host, on_device
        variants.append(Variant(accepts, is_operand, traces, rule.same_bits(values), dtypes))
    return variants


@functools.cache
def describe(qualified: str) -> Overload | None:
    """For a name such as `aten::add.Tensor`. None if no rule serves it."""
    name, _, overload_name = qualified.partition(".")
    rule = find_rule(name.removeprefix("aten::"), overload_name)
    return _describe(qualified, rule) if rule and name.startswith("aten::") else None


def _describe(qualified: str, rule: Rule) -> Overload | None:
    name, _, overload_name = qualified.partition(".")
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, qualified)
    # An op with none of these is made of others above autograd, and a kernel would hide them.
    keys = "CPU", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"
    if not any(map(has_kernel, keys)):
        return None
    schema = torch._C._get_schema(name, overload_name)
    inputs = [x for x in schema.arguments if not x.is_out]
    is_generated = torch.Tag.generated in torch._C._get_operation_overload(name, overload_name)[2]
    if is_generated and len(inputs) != len(schema.arguments):
        return None
    leaves = rule.leaves + releases.dtypes_left(f"{name.removeprefix('aten::')}.{overload_name}")
    variants = _variants(rule, inputs)
    rows = [(x.accepts, x.traces, x.same_bits, x.dtypes) for x in variants]
    takes_lists = name.startswith(_FOREACH)
    native = _core.add_overload(takes_lists, rule.uniform, rule.on_device, leaves, rows)
    return Overload(name, overload_name, rule, variants, is_generated, native)


@functools.cache
def to_override() -> list[Overload]:
    overloads = filter(None, map(describe, sorted(torch._C._dispatch_get_all_op_names())))
    # The functional `copy` keeps the gaps in its tensor's strides.
    return [x for x in overloads if not x.is_generated and x.name != "aten::copy"]


@functools.cache
def reductions() -> list[Overload]:
    """Those that `enable` takes. The compile backend has formulas of its own, which it fuses."""
    return [*filter(None, (_describe(f"aten::{name}", rule) for name, rule in REDUCTIONS.items()))]
