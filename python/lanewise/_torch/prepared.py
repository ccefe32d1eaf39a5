"""The stand-in that a prepared function gets for a tensor.

An elementwise call is traced as the function spelled it, so its numbers may be stand-ins. PyTorch
takes any other call apart, down to views, copies and new tensors.
"""

from __future__ import annotations

import contextlib
import functools
import operator
from typing import Any, Self

import torch
from torch._C import DisableTorchFunctionSubclass

from lanewise import _core
from lanewise._base import devices
from lanewise._fuse import indexing
from lanewise._fuse.functions import of_number
from lanewise._launch.stand_ins.base import (
    FOR_INDEXING,
    Call,
    Function,
    StandIn,
    is_number,
    launch,
    on_scratch,
    on_zeros,
    sample_of,
)
from lanewise._launch.stand_ins.memory import Layout, Memory
from lanewise._ops import pow as power
from lanewise._torch import reductions
from lanewise._trace import library, prepared
from lanewise._trace.bare import recorded
from lanewise._trace.reads import leaves, mapped
from lanewise._trace.recording import active_recording, dtype_name

_FOREACH = "_foreach_"
#: The tracer has ops of these names, and PyTorch's give views, or are not elementwise.
_NOT_TRACED = {"conj", "equal", "fill", "glu", "imag", "positive", "prelu", "real", "rrelu"}
#: For each function that makes a tensor of one number, that number's place and keyword.
_FILLING = {
    **dict.fromkeys(["full", "full_like"], (1, "fill_value")),
    **dict.fromkeys(["as_tensor", "scalar_tensor", "tensor"], (0, "data")),
    "new_full": (2, "fill_value"),
    "new_tensor": (1, "data"),
}
#: PyTorch would answer these for the stand-in, and a launch may be given a tensor that differs.
_OF_THE_OBJECT = ("grad", "grad_fn", "is_leaf", "requires_grad")
_OF_THE_MEMORY = (
    *("data_ptr", "numpy", "requires_grad_", "storage", "storage_offset", "tolist"),
    *("untyped_storage", "apply_", "map_", "__dlpack__"),
)
_INDICES = (torch.int32, torch.int64)


class _NoKernelError(Exception):
    """The name of an ATen op, which the refusal replaces by that of the function's own call."""


class Tensor(StandIn, torch.Tensor):  # type: ignore[misc]
    _is_tensor = True

    def __new__(cls, tape: Any, memory: Memory, layout: Layout, *_: object) -> Self:
        return torch.Tensor._make_wrapper_subclass(
            cls,
            layout.shape,
            [step // layout.itemsize for step in layout.strides],
            dtype=getattr(torch, layout.dtype),
            device=torch.device(devices.in_pytorch(memory.device)),
        )

    @staticmethod
    def _dtype_named(name: str) -> Any:
        return getattr(torch, name)

    @staticmethod
    def _has_kernels(real: Any) -> bool:
        return (
            type(real) in (torch.Tensor, torch.nn.Parameter)
            and real.layout == torch.strided
            and not (real.is_conj() or real.is_neg() or real.is_nested)
            and dtype_name(real.dtype) in _core.DTYPES
            and devices.kind_of(Tensor._device_of(real)) in ("cpu", *devices.KINDS)
        )

    @staticmethod
    def _layout_of(real: Any, whole: Any = None) -> Layout:
        size = real.element_size()
        offset = 0 if whole is None else _offset_of(real) - _offset_of(whole)
        strides = tuple(step * size for step in real.stride())
        return Layout(dtype_name(real.dtype), size, tuple(real.shape), strides, offset)

    @staticmethod
    def _device_of(real: Any) -> str:
        return devices.from_pytorch(str(real.device))

    @staticmethod
    def _bytes(count: int, *, are_read: bool) -> Any:
        made = torch.empty(count, dtype=torch.uint8, device="cpu")
        return made.fill_(1) if are_read else made

    @staticmethod
    def _strided(layout: Layout, whole: Any) -> Any:
        dtype, size = getattr(torch, layout.dtype), layout.itemsize
        start, strides = _offset_of(whole) + layout.offset, [x // size for x in layout.strides]
        if dtype == whole.dtype:
            return whole.as_strided(layout.shape, strides, start // size)
        made = torch.empty(0, dtype=dtype, device=whole.device)
        return made.set_(whole.untyped_storage(), start // size, layout.shape, strides)

    def _viewed(self, form: Any, made: Any, viewing: Any) -> Any:
        if not self._has_kernels(made):
            raise _NoKernelError("a view that no kernel can read")
        return super()._viewed(form, made, viewing)

    def __getattribute__(self, name: str) -> Any:
        """A method skips PyTorch's parser, which refuses stand-in numbers and watched tensors."""
        if name.startswith("_"):
            return super().__getattribute__(name)
        if callable(method := getattr(torch.Tensor, name, None)):
            return lambda *args, **kwargs: self._call(self._tape, method, (self, *args), kwargs)
        if name in _OF_THE_OBJECT and self._memory.name is not Memory.name:
            self._refuse(f".{name}", "Ask outside the function, and pass the answer as an argument")
        with DisableTorchFunctionSubclass():
            return self.detach() if name == "data" else super().__getattribute__(name)

    def __setattr__(self, name: str, value: object) -> None:
        is_unchanged = name == "data" and isinstance(value, Tensor) and self._is_same(value)
        if name.startswith("_"):
            super().__setattr__(name, value)
        elif not is_unchanged:  # `p.data -= step` ends with such an assignment.
            self._refuse(f"an assignment to .{name}", "Write its elements with copy_")

    def __pos__(self) -> Any:
        return self.positive()

    def __deepcopy__(self, _: object) -> Any:
        return self.clone()

    def _operate(self, function: Function, *operands: object, out: object = None) -> Any:
        if not all(isinstance(x, Tensor) or is_number(x) for x in operands):
            return NotImplemented
        if function is operator.pow:
            return self._power(operands, out)
        return super()._operate(function, *operands, out=out)

    def _power(self, operands: tuple[Any, ...], out: object) -> Any:
        """The tracer of `**` looks at an exponent's value, which a stand-in lacks."""
        if type(operands[1]) is prepared.Number:
            return launch(power, *operands, out=out)
        return self._elementwise("pow", operator.pow, (operands, {}), out)

    def __getitem__(self, key: Any) -> Any:
        key = self._tape.lift(key)
        if not _is_basic(key):
            key = self._tape.lift(
                tuple(map(self._as_indices, key if type(key) is tuple else [key]))
            )
        return self._call(self._tape, torch.Tensor.__getitem__, (self, key), {})

    def _as_indices(self, part: Any) -> Any:
        is_list = type(part) in (list, range) and all(type(x) is int for x in leaves(list(part)))
        if is_list:
            return torch.tensor(part, dtype=torch.int64, device=self.device)
        # PyTorch takes a 0-d tensor for a number, and gives a view.
        is_array = isinstance(part, Tensor) and part.ndim and part.dtype in _INDICES
        if not is_array and not _is_basic((part,)):
            self._refuse("indexing by a mask or a variable number", FOR_INDEXING)
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        key, value = self._tape.lift((key, value))
        is_one_value = is_number(value) or (isinstance(value, Tensor) and value.ndim == 0)
        if _is_basic(key) and is_number(value):
            _fill(self[key], value)
        elif _is_basic(key):
            self._call(self._tape, torch.Tensor.__setitem__, (self, key, value), {})
        elif isinstance(key, Tensor) and key.dtype == torch.bool and is_one_value:
            if key.shape != self.shape[: key.ndim]:
                self._hand_over("an assignment", operator.setitem, ((self, key, value), {}))
            self.masked_fill_(key[(..., *[None] * (self.ndim - key.ndim))], value)
        else:
            self._refuse("an assignment by a tensor or a variable number", FOR_INDEXING)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        call = tuple(args), kwargs or {}
        return cls._call(_first_of(call)._tape, function, *call)

    @staticmethod
    def _call(tape: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """One of PyTorch's functions or methods, with a stand-in among its arguments."""
        name, call = function.__name__, tape.lift((tuple(args), kwargs))
        if name.startswith(_FOREACH):
            return _for_each(tape, function, call)
        if name in _FILLING and (made := _made_of_number(tape, function, call)) is not None:
            return made
        first = _first_of(call)
        if name in _OF_THE_MEMORY:
            first._refuse(name)
        if _is_traced(name):
            return _elementwise(function, call)
        if name == "fill_" and is_number(value := [*call[0], *call[1].values()][-1]):
            return _fill(first, value)
        for value in leaves(call):
            if type(value) is prepared.Number:
                value._refuse()
        with contextlib.suppress(_NoKernelError), DisableTorchFunctionSubclass():
            return function(*call[0], **call[1])
        return first._refuse(name)

    @classmethod
    def __torch_dispatch__(cls, op: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        name, call = op.overloadpacket.__name__, (tuple(args), kwargs or {})
        first = _first_of(call)
        if op.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            return op.decompose(*call[0], **call[1])  # Inference mode leaves these whole.
        args, kwargs = call = first._tape.lift(call)
        if _is_view(op):
            rest = args[1:]
            return first._view(lambda real: op(real, *rest, **kwargs))
        if name in _COPYING and "out" not in kwargs:
            return _COPYING[name](op, *args, **kwargs)
        if name in _LOOKUPS and "out" not in kwargs:
            return _look_up(op, call)
        if reductions.is_reduction(op):
            return _reduce(op, call)
        if _is_traced(name):
            return _elementwise(op.overloadpacket, call)
        raise _NoKernelError(name)


def _offset_of(real: Any) -> int:
    return int(real.storage_offset() * real.element_size())


def _first_of(call: Call) -> Any:
    """The tensor that a refusal names."""
    given = list(leaves(call))
    first = next((x for x in given if isinstance(x, StandIn)), None)
    if first is None:
        next(x for x in given if type(x) is prepared.Number)._refuse()
    if not isinstance(first, Tensor):
        first._refuse("a function of PyTorch's", "Use NumPy's functions for NumPy's arrays")
    return first


def _is_basic(key: Any) -> bool:
    parts = key if type(key) is tuple else (key,)
    others = (StandIn, prepared.Number, list, tuple, range, bool)
    return not any(issubclass(type(x), others) for x in (*parts, *leaves(key)))


def _is_view(op: Any) -> bool:
    """`as_strided` could reach between the elements of an argument."""
    name = op.overloadpacket.__name__
    return bool(op.is_view and name != "as_strided") or name.lstrip("_").startswith("unsafe_view")


def _reduce(op: Any, call: Call) -> Any:
    found = reductions.formula_of(op, *call, call[0][0], on_scratch(op, call))
    if found is None:
        raise _NoKernelError(op.overloadpacket.__name__)
    return launch(recorded(found[0]), *found[1])


# Elementwise calls.


def _is_traced(name: str) -> bool:
    plain = name.removeprefix("special_").removesuffix("_")
    is_op = library.own_name(name) is not None or plain in ("clamp_max", "clamp_min")
    return is_op and plain not in _NOT_TRACED


@functools.cache
def _functional(function: Any) -> Function:
    """Records the form of it that makes a new tensor."""
    name = function.__name__
    if name.endswith("_"):
        is_method = getattr(torch.Tensor, name, None) is function
        function = getattr(torch.Tensor if is_method else torch.ops.aten, name[:-1])

    def traced(*args: Any, **kwargs: Any) -> Any:
        tracing: Any = active_recording()
        return tracing.call_torch(function, args, kwargs)

    return traced


def _elementwise(function: Any, call: Call) -> Any:
    name, first, (args, kwargs) = function.__name__, _first_of(call), (call[0], dict(call[1]))
    out = kwargs.pop("out", None)
    if kwargs.pop("inplace", False) or name.endswith("_"):
        out = args[0]
    with first._as_the_framework(function, call):
        if name in ("pow", "pow_") and len(args) == 2:
            return first._power(args, out)
        return first._elementwise(name, _functional(function), (args, kwargs), out)


def _for_each(tape: Any, function: Any, call: Call) -> Any:
    name = function.__name__.removeprefix(_FOREACH)
    name = name.replace("maximum", "clamp_min").replace("minimum", "clamp_max")
    args, kwargs = list(call[0]), dict(call[1])
    if name.startswith("addc") and (len(args) == 4 or "scalars" in kwargs):
        value = kwargs.pop("scalars") if "scalars" in kwargs else args.pop()
        kwargs["value"] = list(value) if isinstance(value, Tensor) and value.ndim else value
    counts = {len(x) for x in (*args, *kwargs.values()) if type(x) in (list, tuple)}
    if len(counts) != 1 or not args:
        _first_of(call)._hand_over(function.__name__, function, call)
    results = []
    for i in range(counts.pop()):
        items = [x[i] if type(x) in (list, tuple) else x for x in args]
        named = {key: x[i] if type(x) in (list, tuple) else x for key, x in kwargs.items()}
        method = getattr(torch.Tensor if isinstance(items[0], Tensor) else torch, name)
        results.append(Tensor._call(tape, method, items, named))
    return args[0] if name.endswith("_") else tuple(results)


# Copies, and new tensors.


def _as_element(number: Any, dtype: Any) -> Any:
    """PyTorch refuses a number that the dtype cannot hold."""
    return torch.full((), number, dtype=dtype, device="cpu").item()


def _fill(target: Tensor, value: Any) -> Tensor:
    target._store(of_number(_as_element, value, target.dtype) if is_number(value) else value)
    return target


def _made_of_number(tape: Any, function: Any, call: Call) -> Tensor | None:
    """None unless that number is a stand-in."""
    (args, kwargs), (place, keyword) = call, _FILLING[function.__name__]
    number = args[place] if place < len(args) else kwargs.get(keyword)
    if type(number) is not prepared.Number:
        return None
    args, kwargs = mapped(lambda x: sample_of(x) if x is number else x, call)
    made = function(*args, **kwargs)
    if not isinstance(made, Tensor):
        made = Tensor._new(tape, Tensor._layout_of(made), Tensor._device_of(made))
    return _fill(made, number)


def _new_like(model: Tensor, real: Any, device: Any = None) -> Tensor:
    there = None if device is None else torch.empty(0, device=device)
    if not Tensor._has_kernels(real) or not (there is None or Tensor._has_kernels(there)):
        raise _NoKernelError("a tensor that no kernel can write")
    place = model._memory.device if there is None else Tensor._device_of(there)
    return Tensor._new(model._tape, Tensor._layout_of(real), place)


def _empty(op: Any, model: Tensor, *args: Any, **options: Any) -> Tensor:
    device = options.pop("device", None)
    options.pop("non_blocking", None)
    return _new_like(model, op(model._form(), *args, **options), device)


def _filled(empty: Any, value: Any, _: Any, model: Tensor, *args: Any, **options: Any) -> Tensor:
    """With no `value`, the op's last argument is that."""
    if value is None:
        args, value = args[:-1], args[-1]
    return _fill(_empty(empty, model, *args, **options), value)


def _copy(op: Any, target: Tensor, source: Any, *_: object) -> Tensor:
    is_number_here = is_number(source) or (source.ndim == 0 and source.is_cpu)
    if not is_number_here and source._memory.device != target._memory.device:
        raise _NoKernelError("a move between devices")
    with target._as_the_framework(op, ((target, source), {})):
        return _fill(target, source)


def _clone(_: Any, source: Tensor, **options: Any) -> Tensor:
    made = _empty(torch.empty_like, source, **options)
    if made._memory.device != source._memory.device:
        raise _NoKernelError("a move between devices")
    return _fill(made, source)


def _result_of(op: Any, *args: Any) -> Tensor:
    return _new_like(_first_of((args, {})), on_scratch(op, (args, {})))


def _cat(op: Any, tensors: list[Tensor], dim: int = 0) -> Tensor:
    made, start = _result_of(op, tensors, dim), 0
    for x in tensors:
        if x.ndim == made.ndim:  # PyTorch skips a tensor of shape (0,).
            _fill(made.narrow(dim, start, x.shape[dim]), x)  # type: ignore[arg-type]
            start += x.shape[dim]
    return made


def _stack(op: Any, tensors: list[Tensor], dim: int = 0) -> Tensor:
    made = _result_of(op, tensors, dim)
    for part, x in zip(made.unbind(dim), tensors, strict=True):
        _fill(part, x)  # type: ignore[arg-type]
    return made


def _flip(op: Any, x: Tensor, dims: list[int]) -> Tensor:
    made, layout = _result_of(op, x, dims), x._layout
    offset, strides = layout.offset, list(layout.strides)
    for dim in dims if x.ndim and x.numel() else ():
        offset += (layout.shape[dim] - 1) * strides[dim]
        strides[dim] *= -1
    # No tensor has a negative stride, so only the kernel sees this view.
    made._store(StandIn(x._tape, x._memory, layout._replace(offset=offset, strides=tuple(strides))))
    return made


def _roll(op: Any, x: Any, shifts: list[int], dims: Any = ()) -> Tensor:
    made = _result_of(op, x, shifts, dims)
    pieces: list[tuple[Any, Any]] = [(made, x) if dims else (made.view(-1), x.reshape(-1))]
    totals: dict[int, int] = {}
    for shift, dim in zip(shifts, dims or [0], strict=True):
        dim %= pieces[0][0].ndim
        totals[dim] = totals.get(dim, 0) + shift
    for dim, shift in totals.items() if x.numel() else ():
        size = pieces[0][0].shape[dim]
        moved = shift % size
        pieces = [
            (target.narrow(dim, to, count), source.narrow(dim, start, count))
            for target, source in pieces
            for to, start, count in ((0, size - moved, moved), (moved, 0, size - moved))
        ]
    for target, source in pieces:
        _fill(target, source)
    return made


def _pad(op: Any, x: Any, widths: list[int], value: Any = 0) -> Tensor:
    made = _result_of(op, x, widths, value)
    inner: Any = made
    for dim, (low, high) in enumerate(zip(widths[::2], widths[1::2], strict=True), start=1):
        cut_low, cut_high, low, high = max(-low, 0), max(-high, 0), max(low, 0), max(high, 0)
        size = x.shape[-dim] - cut_low - cut_high
        x = x.narrow(-dim, cut_low, size)
        before, inner, after = inner.split([low, size, high], -dim)
        _fill(before, value)
        _fill(after, value)
    _fill(inner, x)
    return made


def _repeat(op: Any, x: Any, counts: list[int]) -> Tensor:
    made, x = _result_of(op, x, counts), x[(*[None] * (len(counts) - x.ndim), ...)]
    sizes = [size for pair in zip(counts, x.shape, strict=True) for size in pair]
    _fill(made.view(sizes), x[(None, slice(None)) * x.ndim + (...,)])  # type: ignore[arg-type]
    return made


_COPYING: dict[str, Function] = {
    **dict.fromkeys(["empty_like", "new_empty"], _empty),
    **{
        name.format(kind): functools.partial(_filled, empty, value)
        for kind, value in (("full", None), ("ones", 1), ("zeros", 0))
        for name, empty in (("{}_like", torch.empty_like), ("new_{}", torch.Tensor.new_empty))
    },
    **dict.fromkeys(["_to_copy", "clone"], _clone),
    **dict.fromkeys(["copy_", "fill_"], _copy),
    "cat": _cat,
    "constant_pad_nd": _pad,
    "flip": _flip,
    "repeat": _repeat,
    "roll": _roll,
    "stack": _stack,
    "zero_": lambda _, x: _fill(x, 0),
}


# Lookups.


def _look_up(op: Any, call: Call) -> Tensor:
    """PyTorch raises its own errors, and lays the result out in a way of its own."""
    made = _new_like(_first_of(call), on_zeros(op, call))
    if not made.numel():
        return made
    try:
        return _fill(made, _LOOKUPS[op.overloadpacket.__name__](*call[0], **call[1]))
    except (TypeError, ValueError):
        raise _NoKernelError(op.overloadpacket.__name__) from None


def _traced(function: Any) -> Function:
    """For a function that a formula can call."""
    return lambda *args, **kwargs: _first_of((args, kwargs))._elementwise(
        function.__name__, _functional(function), (args, kwargs)
    )


def _index(x: Tensor, indices: list[Any], bounds: str = "from_end") -> Any:
    if any(each is not None and each.dtype not in _INDICES for each in indices):
        raise _NoKernelError("indexing by a mask")
    place = indexing.place_among([each is not None for each in indices])
    return indexing.by_arrays(x, indices, place, lambda each, shape: each.expand(shape), bounds)


def _index_select(x: Tensor, dim: int, index: Any) -> Any:
    if not x.ndim:
        raise _NoKernelError("index_select of a 0-d tensor")
    return _index(x, [*[None] * (dim % x.ndim), index.reshape(-1)], "strict")


_LOOKUPS: dict[str, Function] = {
    **{
        name: _traced(getattr(torch, name))
        for name in ("bucketize", "gather", "searchsorted", "take")
    },
    "embedding": lambda weight, indices, *_: _index(weight, [indices], "strict"),
    "index": _index,
    "index_select": _index_select,
}
