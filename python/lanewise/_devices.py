"""The names of devices. Lanewise's "ascend:1" is PyTorch's "npu:1"."""

from __future__ import annotations

#: Each kind of device other than the CPU, with PyTorch's name for it.
KINDS = {"cuda": "cuda", "ascend": "npu"}


def kind_of(device: str) -> str:
    return device.partition(":")[0]


def in_pytorch(device: str) -> str:
    kind, colon, index = device.partition(":")
    return KINDS.get(kind, kind) + colon + index
