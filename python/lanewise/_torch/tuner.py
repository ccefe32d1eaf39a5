"""Finds the calls for which PyTorch's own kernel is the faster on this machine."""

from __future__ import annotations

import itertools
import math
import time
import warnings
from collections.abc import Iterator

import torch

from lanewise import _core
from lanewise._base import devices
from lanewise._torch import takeover
from lanewise._torch.sample_calls import Specimen, specimen
from lanewise._tuning import LAYOUTS, Range

_SIZES = (1 << 6, 1 << 10, 1 << 13, 1 << 16, 1 << 20)
_GPU_SIZES = (1 << 10, 1 << 16, 1 << 20, 1 << 24)
_TURN_SECONDS = 1e-4
#: On a device, enough to hide the wait at the end of a turn.
_LEAST_GPU_CALLS = 20
#: A tie stays here, since a call that is handed back has paid for the choice.
_TIE = 1.04
#: A ratio of times outside these needs no second look.
_SURE_WIN, _SURE_LOSS = 0.85, 1.5
#: A lead like this, once the time goes on the elements, is kept at every greater size.
_LASTING_WIN, _LONG_SECONDS = 0.6, 3e-5


def _turn(call: Specimen, scope: int, calls: int) -> float:
    function, args, kwargs, device = call
    on_device = device != "cpu"
    calls = max(calls, _LEAST_GPU_CALLS) if on_device else calls
    with takeover.use(scope):
        if on_device:
            torch.get_device_module(device).synchronize(device)
        start = time.perf_counter()
        for _ in range(calls):
            function(*args, **kwargs)
        if on_device:
            torch.get_device_module(device).synchronize(device)
        return (time.perf_counter() - start) / calls


def _race(call: Specimen, ours: int, native: int) -> tuple[float, float] | None:
    """The best seconds of each, ours first. None if PyTorch or Lanewise has no such kernel."""
    launches = _core.stats()["launches"]
    try:
        calls = math.ceil(_TURN_SECONDS / _turn(call, native, 1))
        _turn(call, ours, 1)
    except (RuntimeError, TypeError):
        return None
    if _core.stats()["launches"] == launches:
        return None
    best = math.inf, math.inf
    for turn in range(12):
        best = min(best[0], _turn(call, ours, calls)), min(best[1], _turn(call, native, calls))
        if best[0] < _SURE_WIN * best[1] or (turn >= 3 and best[0] > _SURE_LOSS * best[1]):
            break
    return best


def _sizes(device: str) -> tuple[int, ...]:
    return _SIZES if device == "cpu" else _GPU_SIZES


def _losses(op: str, dtype: torch.dtype, layout: str, device: str) -> Iterator[int]:
    """The places among the sizes at which PyTorch wins."""
    ours, native = (takeover.make_scope(chosen, None, None, "never") for chosen in (op, ()))
    for place, elements in enumerate(_sizes(device)):
        call = specimen(op, layout, elements, dtype, device)
        seconds = None if call is None else _race(call, ours, native)
        if seconds is None or (
            seconds[0] < _LASTING_WIN * seconds[1] and seconds[1] > _LONG_SECONDS
        ):
            return
        if seconds[0] > _TIE * seconds[1]:
            yield place


def measure(op: str, dtype: str, device: str = "cpu") -> list[Range]:
    """A range reaches halfway, on a scale of powers, to the next size that was measured."""
    device = devices.in_pytorch(device)
    edges = [0, *(math.isqrt(a * b) for a, b in itertools.pairwise(_sizes(device)))]
    ranges = []
    with warnings.catch_warnings(action="ignore"):
        for layout in LAYOUTS:
            lost = set(_losses(op, getattr(torch, dtype), layout, device))
            firsts = sorted(place for place in lost if place - 1 not in lost)
            ends = sorted(place + 1 for place in lost if place + 1 not in lost)
            for first, end in zip(firsts, ends, strict=True):
                ranges.append(Range(op, dtype, layout, edges[first], [*edges, None][end]))
    return ranges
