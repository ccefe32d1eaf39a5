"""Measure where PyTorch's own kernels are the faster on this machine, for enable()."""

from __future__ import annotations

import argparse
import importlib.util
import itertools
import sys
from pathlib import Path

from lanewise import _core, _tuning
from lanewise._base import devices, files


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ops", nargs="+", metavar="OP", help="measure only these")
    parser.add_argument(
        "--dtypes", nargs="+", metavar="DTYPE", choices=_core.DTYPES, help="measure only these"
    )
    parser.add_argument("--device", default="cpu", help="cpu, cuda, ascend, or such as cuda:1")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="by default, the file that enable() reads"
    )


def run(options: argparse.Namespace) -> None:
    if importlib.util.find_spec("torch") is None:
        raise ImportError("it times PyTorch's kernels, and PyTorch is not installed")
    from tqdm import tqdm

    from lanewise._torch import takeover, tuner

    ops = sorted(filter(None, takeover.ops_named(options.ops or takeover.ops(), "--ops")))
    pairs = dict.fromkeys(itertools.product(ops, options.dtypes or _core.DTYPES))
    device = options.device
    machine = _tuning.machine(device)
    if devices.kind_of(device) == "ascend" and "torch.npu" not in sys.modules:
        importlib.import_module("torch_npu")
    file = options.output or _tuning.path(device)
    files.check_writable(file)
    try:
        model, earlier = _tuning.read(file, device)
    except (OSError, ValueError):
        model, earlier = _tuning.default(device)
    if model not in ("", machine["processor"]):
        earlier = ()
    kept = [x for x in _tuning.spell_out(earlier, takeover.ops()) if (x.op, x.dtype) not in pairs]
    found = []
    with tqdm(pairs, unit=" kernels", dynamic_ncols=True, mininterval=0.5) as progress:
        for op, dtype in progress:
            progress.set_description(f"{op:28.28}", refresh=False)
            found += tuner.measure(op, dtype, device)
    _tuning.write(file, kept + found, device)
    print(f"PyTorch is the faster in {len(found)} ranges of these calls. Wrote {file}")
