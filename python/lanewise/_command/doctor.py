"""Say what Lanewise finds on this machine, and test that it works."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import itertools
import os
import platform
import shutil
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import lanewise as lw
from lanewise import _core, _tuning
from lanewise._base import devices
from lanewise._command import cache


def declare(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def _versions() -> Iterator[str]:
    yield f"{_core.VERSION}, with {_core.COMPILER}"
    yield f"Python {platform.python_version()}, NumPy {np.__version__}"
    yield from (f"{x}={os.environ[x]}" for x in sorted(os.environ) if x.startswith("LANEWISE_"))


def _processor() -> Iterator[str]:
    yield _tuning.processor()
    runnable = ", ".join(isa for isa, runs in _core.isa_table().items() if runs)
    yield f"runs {runnable}; kernels use {_core.host_isa()}"


def _threads() -> Iterator[str]:
    allowed = f"{len(os.sched_getaffinity(0))} of {os.cpu_count()} processors"
    yield f"{_core.pool_size()} in the pool; this process may use {allowed}"


def _back_ends() -> Iterator[str]:
    for name in _core.backend_names():
        try:
            _core.Stream(name)
        except (RuntimeError, ValueError) as error:
            yield f"{name}: missing. {error}"
        else:
            yield f"{name}: ready"


def _cuda() -> Iterator[str]:
    """What is missing is a problem only beside a GPU."""
    driver = None
    with contextlib.suppress(RuntimeError, ValueError):
        for index in itertools.count():
            model, architecture, driver = _core.describe_gpu(f"cuda:{index}")
            runs = f"{driver // 1000}.{driver % 1000 // 10}"
            yield f"cuda:{index} is {model} ({architecture}), with a driver for CUDA {runs}"
    try:
        yield _core.describe_nvrtc(driver)
    except RuntimeError as error:
        if driver is not None and not os.environ.get("LANEWISE_BUNDLE"):
            raise
        yield str(error)


def _ascend() -> Iterator[str]:
    """What is missing is a problem only beside an NPU."""
    try:
        _core.Stream("ascend")
    except (RuntimeError, ValueError):
        yield "no usable device"
        return
    with contextlib.suppress(ValueError):
        for index in itertools.count():
            chip, architecture, release = _core.describe_npu(f"ascend:{index}")
            yield f"ascend:{index} is {chip} ({architecture}), with CANN {release}"
            if failure := _core.handshake_failure(f"ascend:{index}"):
                yield f"its programs use the ordered kind of submit ({failure})"
            else:
                yield "its programs use the AICPU's handshake"
    try:
        _core.check_aclrtc()
    except RuntimeError as error:
        if not os.environ.get("LANEWISE_BUNDLE"):
            raise
        yield str(error)


def _pytorch() -> Iterator[str]:
    if importlib.util.find_spec("torch") is None:
        yield "not installed"
        return
    import torch

    from lanewise._torch import bridge, building

    yield f"{torch.__version__}, with {torch.get_num_threads()} threads"
    library = bridge.find()
    if not os.path.exists(library):
        if shutil.which(building.compiler()[0]) is None:
            raise RuntimeError(
                "no bridge is built for it, and there is no C++ compiler; install g++, or set CXX"
            )
        yield f"the bridge is not built; the first use of a tensor builds {library}"
        return
    bridge.connect()
    yield f"the bridge is {library}"


def _thresholds() -> Iterator[str]:
    for device in ("cpu", *devices.KINDS):
        file = _tuning.path(device)
        if os.path.exists(file) or (device == "cpu" and os.environ.get("LANEWISE_TUNING")):
            try:
                model, ranges = _tuning.read(file, device)
            except (OSError, ValueError) as error:
                raise ValueError(f"{file} is ignored: {error}") from None
            yield f"{file}, with {len(ranges)} ranges left to PyTorch{model and f' on {model}'}"
        elif device == "cpu":
            yield f"the defaults for {_core.host_isa()}; `lanewise tune` measures this machine"
            if _tuning.EVERY_CALL in _tuning.defaults():
                yield "until then, `enable()` leaves ops on single CPU tensors to PyTorch"


def _bundle() -> Iterator[str]:
    path = os.environ.get("LANEWISE_BUNDLE")
    if not path:
        yield "none"
        return
    bundle = _core.Bundle(os.fsencode(path))
    yield f"{path}, with {bundle.kernels:,} kernels for {', '.join(bundle.targets)}"
    bundle.verify()
    yield f"this process uses those for {bundle.best_target() or 'its devices alone'}"


def _self_test() -> Iterator[str]:
    if os.environ.get("LANEWISE_STRICT") == "1":
        yield "not run, since LANEWISE_STRICT forbids its compiles"
        return

    def formula(a: Any, b: Any) -> Any:
        return np.where(a > b, np.tanh(a) * 3, a - b)

    os.environ.pop("LANEWISE_RECORD", None)  # These kernels are no part of the workload.
    fused = lw.pointwise(formula)
    a, b = np.random.default_rng(0).standard_normal((2, 300, 300), np.float32)
    with lw.prepare(fused, a, b) as program:
        results = {
            "contiguous": (fused(a, b), formula(a, b)),
            "broadcast": (fused(a[:, :1], b[0]), formula(a[:, :1], b[0])),
            "transposed": (fused(a, b.T), formula(a, b.T)),
            "prepared": (program(b, a), formula(b, a)),
        }
    for name, (ours, expected) in results.items():
        if not np.allclose(ours, expected, rtol=1e-5, atol=1e-6):
            raise RuntimeError(f"a {name} call differs from NumPy")
    yield f"passed: {', '.join(results)} calls agree with NumPy"


_SECTIONS: dict[str, Callable[[], Iterable[str]]] = {
    "Lanewise": _versions,
    "Processor": _processor,
    "Threads": _threads,
    "Back ends": _back_ends,
    "CUDA": _cuda,
    "Ascend": _ascend,
    "PyTorch": _pytorch,
    "Tuning": _thresholds,
    "Cache": cache.describe,
    "Bundle": _bundle,
    "Self-test": _self_test,
}


def run(options: argparse.Namespace) -> int:
    """One section's trouble does not hide the next."""
    status = 0
    for title, section in _SECTIONS.items():
        lines: list[str] = []
        try:
            lines += section()
        except Exception as error:
            lines.append(f"PROBLEM: {error}")
            status = 1
        print(f"{title:11}" + f"\n{'':11}".join(lines), flush=True)
    return status
