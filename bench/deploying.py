"""How soon a process starts, with and without stored kernels, and a formula on Dask arrays."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd

import lanewise as lw
from bench.fresh import gelu_with
from bench.overhead import in_new_process
from bench.report import table, verdict
from bench.timing import interleave, timer_of
from lanewise._deploy.lines import Line, Recipe

KERNELS = 10_000
_IMPORTS = """
from time import perf_counter as now
start = now()
import numpy
between = now()
import lanewise
print(between - start, now() - between)
"""


def _import_times(rounds: int) -> tuple[float, float]:
    """Of NumPy, and of Lanewise after it. The first run leaves the bytecode for the rest."""
    command = [sys.executable, "-c", _IMPORTS]
    with tempfile.TemporaryDirectory() as folder:
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        runs = [subprocess.check_output(command, env=settings).split() for _ in range(rounds + 1)]
    numpy, ours = (statistics.median(map(float, times)) for times in zip(*runs[1:], strict=True))
    return numpy, ours


def _precompile(bundle: Path, *records: Path) -> dict[str, str]:
    command = [
        sys.executable,
        "-m",
        "lanewise",
        "precompile",
        *map(str, records),
        "-o",
        str(bundle),
    ]
    subprocess.run(command, check=True, capture_output=True)
    return {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1"}


def _other_formulas(record: Path) -> Path:
    """Each gives two kernels."""
    formula = "inputs 1; const int64 weak {:x}; op add 0 1 _; return 2"
    recipes = (
        Recipe("NumPy", "float64", ("int64 array", "new"), formula.format(constant))
        for constant in range(KERNELS // 2)
    )
    record.write_text("".join(Line("other", recipe, ("cc",), "").text() for recipe in recipes))
    return record


def _first_calls(rounds: int, folder: Path) -> str:
    record, large = folder / "record", folder / "large"
    warm = {"LANEWISE_CACHE_DIR": str(folder), "LANEWISE_CACHE_BYTES": ""}
    in_new_process("first-calls", "Lanewise", LANEWISE_RECORD=str(record), **warm)
    sources = {
        "a compile": {},
        "the disk cache": warm | {"LANEWISE_STRICT": "1"},
        "a bundle": _precompile(folder / "small", record),
        f"a bundle with {KERNELS:,} more": _precompile(
            large, record, _other_formulas(folder / "more")
        ),
    }
    runs: dict[str, list[list[float]]] = {source: [] for source in sources}
    for _ in range(rounds):
        for source, settings in sources.items():
            runs[source].append(in_new_process("first-calls", "Lanewise", **settings))
    firsts = {x: statistics.median(run[0] for run in runs[x]) for x in sources}
    laters = {x: statistics.median(time for run in runs[x] for time in run[1:]) for x in sources}
    rows = []
    for source, settings in sources.items():
        gain = min(times["a compile"] / times[source] for times in (firsts, laters))
        judged = verdict(gain, 5) if settings else [""] * 3
        rows.append([source, f"{firsts[source] * 1e3:.2f}", f"{laters[source] * 1e3:.2f}", *judged])
    (read,) = in_new_process("bytes-read", **settings)
    heading = ["First call of bias-GELU, from", "In a process, ms", "Later ones, ms", "Lesser gain"]
    return (
        table([*heading, "Target", ""], rows)
        + f"\nTo open the large bundle and run one kernel reads {read:,.0f} of its "
        f"{large.stat().st_size:,} bytes.\n"
    )


def start_section(rounds: int) -> str:
    print("timing imports and stored kernels", file=sys.stderr)
    numpy, ours = _import_times(rounds)
    imports = table(
        ["`import numpy`, ms", "then `import lanewise`, ms", "NumPy's ÷ ours", "Target", ""],
        [[f"{numpy * 1e3:.1f}", f"{ours * 1e3:.1f}", *verdict(numpy / ours, 2)]],
    )
    with tempfile.TemporaryDirectory() as folder:
        return f"{imports}\n{_first_calls(min(rounds, 7), Path(folder))}"


def series_section(rounds: int) -> str:
    frame = pd.DataFrame(np.random.default_rng(0).random((1000, 2)), columns=["a", "b"], copy=True)
    series = frame["a"], frame["b"]
    arrays = [x.to_numpy() for x in series]
    functions: dict[str, Callable[..., Any]] = {
        "`a + b`": lambda a, b: a + b,
        "`np.exp(-a * b) / (1 + a)`": lambda a, b: np.exp(-a * b) / (1 + a),
    }
    rows = []
    for title, function in functions.items():
        fused = lw.pointwise(function)
        pd.testing.assert_series_equal(fused(*series), function(*series))
        timers = {
            "pandas": timer_of(function, *series),
            "Series": timer_of(fused, *series),
            "arrays": timer_of(fused, *arrays),
        }
        times = interleave(timers, rounds)
        ratio = times["Series"] / times["arrays"]
        cells = [f"{time * 1e6:.1f}" for time in times.values()]
        rows.append([title, *cells, f"{ratio:.2f}", "5.00", "met" if ratio <= 5 else "**missed**"])
    heading = ["On 1,000 elements", "pandas, µs", "Ours on Series, µs", "Ours on arrays, µs"]
    return table([*heading, "Series ÷ arrays", "At most", ""], rows)


def dask_section(rounds: int, threads: int) -> str:
    print("timing Dask", file=sys.stderr)
    rng = np.random.default_rng(0)
    x, b = (rng.standard_normal(shape, np.float32) for shape in ((8192, 3072), (3072,)))
    formulas: dict[str, Callable[..., Any]] = {
        "dask.array": gelu_with(da, 0.044715),
        "ours": lw.pointwise(gelu_with(lw, 0.044715)),
    }
    rows = []
    for height in (64, 1024):
        arrays = da.from_array(x, chunks=(height, -1)).persist(), da.from_array(b)
        plain, fused = (formula(*arrays).compute() for formula in formulas.values())
        np.testing.assert_allclose(fused, plain, 1e-5, 2e-6)
        timers = {
            name: timer_of(lambda f, *args: f(*args).persist(num_workers=threads), formula, *arrays)
            for name, formula in formulas.items()
        }
        theirs, ours = interleave(timers, min(rounds, 7)).values()
        rows.append(
            [
                f"({height}, 3072)",
                f"{theirs * 1e3:.0f}",
                f"{ours * 1e3:.0f}",
                f"{theirs / ours:.2f}",
            ]
        )
    heading = [
        "Bias-GELU on (8192, 3072), in chunks of",
        "`dask.array`, ms",
        "Ours, ms",
        "Its ÷ ours",
    ]
    return table(heading, rows)
