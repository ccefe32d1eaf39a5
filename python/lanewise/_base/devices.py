"""The names of devices. Lanewise's "ascend:1" is PyTorch's "npu:1"."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    in_pytorch: str
    #: How the name of each of its architectures begins.
    architecture_prefix: str
    #: What a message calls one.
    words: str


#: Each kind of device other than the CPU.
KINDS = {"cuda": Kind("cuda", "sm_", "a GPU"), "ascend": Kind("npu", "dav-", "an NPU")}


def kind_of(device: str) -> str:
    return device.partition(":")[0]


def in_pytorch(device: str) -> str:
    kind, colon, index = device.partition(":")
    return KINDS[kind].in_pytorch + colon + index if kind in KINDS else device


def from_pytorch(device: str) -> str:
    kind, colon, index = device.partition(":")
    return next((x for x in KINDS if KINDS[x].in_pytorch == kind), kind) + colon + index


def is_architecture(name: str) -> bool:
    return any(name.startswith(kind.architecture_prefix) for kind in KINDS.values())
