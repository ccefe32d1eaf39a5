"""The stand-in for a tensor. It is one, so that PyTorch's tests of type take the same branch."""

from __future__ import annotations

from typing import Any, NoReturn

import torch

from lanewise._trace import library
from lanewise._trace.frameworks import Type
from lanewise._trace.values import Array


class TensorStandIn(Array, torch.Tensor):  # type: ignore[misc, override]
    def __new__(cls, *_: object) -> TensorStandIn:
        return torch.Tensor._make_wrapper_subclass(cls, (0,), device=torch.device("meta"))

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_"):
            return object.__getattribute__(self, name)
        return self._recording.attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            self._recording.refuse_construct(f"an assignment to '{name}' of a traced tensor")
        object.__setattr__(self, name, value)

    @classmethod
    def __torch_dispatch__(cls, op: Any, *_: object, **__: object) -> NoReturn:  # type: ignore[override]
        raise TypeError(f"{op} is not an elementwise op that Lanewise has")


def new_stand_in(recording: object, own_type: Type) -> Array:
    return TensorStandIn(recording, own_type)


def fact(array: Array, name: str) -> Any:
    """What the signature says of a tensor. NotImplemented for any other attribute."""
    if name == "data":
        return library.detach(array)
    dtype, device = getattr(torch, array._type.dtype), torch.device(array._form.device)
    facts = {
        "device": device,
        "dtype": dtype,
        "element_size": lambda: dtype.itemsize,
        "is_complex": lambda: dtype.is_complex,
        "is_floating_point": lambda: dtype.is_floating_point,
        "is_signed": lambda: dtype.is_signed,
        "itemsize": dtype.itemsize,
        "layout": torch.strided,
        "requires_grad": array._is_tracked,
        **{
            f"is_{kind}": device.type == kind
            for kind in ("cpu", "cuda", "npu", "xpu", "mps", "meta")
        },
        **dict.fromkeys(("is_nested", "is_quantized", "is_sparse"), False),
    }
    return facts.get(name, NotImplemented)
