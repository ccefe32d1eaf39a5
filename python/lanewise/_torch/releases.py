"""The releases of PyTorch and torch_npu that are served, and all that differs between them.

`src/bridge/releases.hpp` is the same for C++. The build reads this file too, so as it loads it
imports neither Lanewise nor PyTorch.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch

OLDEST = (2, 7)
NEWEST = (2, 16)
#: A torch_npu has the number of the PyTorch that it is for.
OLDEST_NPU = (2, 7, 1)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def refusal(package: str, version: str, oldest: tuple[int, ...] = OLDEST) -> str:
    """Empty for a release that is served."""
    if oldest <= _numbers(version) and _numbers(version)[:2] <= NEWEST:
        return ""
    first, last = (".".join(map(str, each)) for each in (oldest, NEWEST))
    return f"Lanewise cannot serve {package} {version}. Install a {package} from {first} to {last}"


def npu_refusal() -> str:
    """Empty too if torch_npu is not imported. The bridge asks at the first tensor on an NPU."""
    version = getattr(sys.modules.get("torch_npu"), "__version__", None)
    return "" if version is None else refusal("torch_npu", version, OLDEST_NPU)


def _version() -> str:
    import torch

    return str(torch.__version__)


def check() -> None:
    if reason := refusal("PyTorch", _version()) or npu_refusal():
        raise RuntimeError(reason)


def _is_before(*release: int) -> bool:
    return _numbers(_version()) < release


def strides_tag() -> torch.Tag:
    """Tells Inductor that an op's results follow the strides which its arguments were traced with.

    They follow only the order of those strides, so the older tag is enough.
    """
    import torch

    return torch.Tag.needs_fixed_stride_order if _is_before(2, 8) else torch.Tag.needs_exact_strides


def find_test_of_constants() -> Callable[[Any], bool]:
    """What tells a number from a symbol. Under TorchDynamo only PyTorch's own can."""
    import torch
    from torch.fx.experimental import symbolic_shapes

    symbols = torch.SymInt, torch.SymFloat, torch.SymBool
    return getattr(symbolic_shapes, "has_static_value", lambda x: not isinstance(x, symbols))


_REALS = "float16", "bfloat16", "float32", "float64"
_NARROW_INTEGERS = "int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64"
_BY_NUMBERS = r"clamp(_min|_max)?_?\.(out)?|hardtanh_?\..*"
_BY_NUMBERS += r"|_foreach_(clamp_m..|m..imum)_?\.Scalar.*"


def dtypes_left(overload: str) -> tuple[str, ...]:
    """The dtypes in which this release's op is not Lanewise's formula, so that it stays PyTorch's.

    For a name such as `add.Tensor` or `neg.`.
    """
    if overload.startswith("hardswish_backward.") and _is_before(2, 8):
        return _REALS  # At -3 and 3 it has the slope of the curved part.
    if re.match(r"c?elu_?\.", overload) and _is_before(2, 10):
        return _REALS  # It multiplies by alpha at 0 too.
    if re.fullmatch(_BY_NUMBERS, overload) and not _is_before(2, 15):
        return _NARROW_INTEGERS  # A bound that the dtype cannot hold no longer wraps or raises.
    if overload.startswith("angle.") and not _is_before(2, 16):
        return _REALS  # That of -0.0 is pi.
    return ()
