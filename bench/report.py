"""The benchmark's tables, in Markdown, and its chart."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

from bench.throughput import FRAMEWORKS, OURS, PEERS, Result
from lanewise import _core


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(heading)
    lines = [" | ".join(row) for row in (names, *rows)]
    return f"| {lines[0]} |\n|{'---|' * len(names)}\n" + "".join(f"| {x} |\n" for x in lines[1:])


def verdict(ratio: float, target: float) -> list[str]:
    return [f"{ratio:.2f}", f"{target:.2f}", "met" if ratio >= target else "**missed**"]


def judged(ratio: float, target: float) -> str:
    return f"{ratio:.2f}" if ratio >= target else f"**{ratio:.2f}**"


def machine(threads: int) -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "numexpr", "numba", "torch", "jax")
    )
    return (
        f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']}), "
        f"{_core.host_isa()}, {threads} threads; {libraries}.\n"
    )


def ratios(results: list[Result]) -> str:
    rows = []
    for result in results:
        case = result.case
        rows.append([case.title, result.fastest(), *verdict(result.ratio(), case.target)])
        if case.framework_target is not None:
            judged = verdict(result.ratio(FRAMEWORKS), case.framework_target)
            rows.append([f"{case.title}, frameworks only", result.fastest(FRAMEWORKS), *judged])
    return table(["Case", "Fastest peer", "Its time ÷ ours", "Target", ""], rows)


def times(results: list[Result]) -> str:
    names = OURS + PEERS
    rows = [[r.case.title, *(f"{r.seconds[name] * 1e3:.3f}" for name in names)] for r in results]
    return table(["Milliseconds", *names], rows)


def bandwidth(results: list[Result]) -> str:
    rows = [
        [
            result.case.title,
            f"{result.bytes_moved / result.ours / 1e9:.0f}",
            f"{result.bytes_moved / result.copy_seconds / 1e9:.0f}",
            f"{result.copy_seconds / result.ours:.0%}",
        ]
        for result in results
        if result.copy_seconds is not None
    ]
    return table(["Case", "Ours, GB/s", "Copy of the same size, GB/s", "Share"], rows)


def host(parts: dict[str, dict[str, float]]) -> str:
    rows = [[part, *(f"{t[part] * 1e9:.0f}" for t in parts.values())] for part in parts["arrays"]]
    judged = []
    for kind, allowed in (("arrays", 1.3), ("tensors", 1.0)):
        call, uncached = parts[kind]["full call"], parts[kind]["full call, plan cache off"]
        against_native = verdict(parts[kind]["native op"] / call, 1 / allowed)
        judged.append([f"native op ÷ our call, {kind}", *against_native])
        judged.append([f"share saved by the cache, {kind}", *verdict(1 - call / uncached, 1 / 3)])
        fixed, live = (
            parts[kind][x]
            for x in ("a formula with five constants", "the same, reading five globals")
        )
        judged.append([f"five constants ÷ five globals, {kind}", *verdict(fixed / live, 1 / 1.15)])
    return "\n".join(
        [table(["Nanoseconds", *parts], rows), table(["", "Measured", "Target", ""], judged)]
    )


def first_calls(seconds: dict[str, dict[str, float]]) -> str:
    rows = [
        [
            kind,
            f"{time['Lanewise'] * 1e3:.1f}",
            f"{time['JAX'] * 1e3:.1f}",
            *verdict(time["JAX"] / time["Lanewise"], 5),
        ]
        for kind, time in seconds.items()
    ]
    return table(["Bias-GELU as", "Lanewise, ms", "JAX, ms", "JAX ÷ ours", "Target", ""], rows)


def elementary(dtypes: Iterable[str], ratios: dict[str, list[float | None]]) -> str:
    def cell(ratio: float | None, target: float) -> str:
        return "" if ratio is None else judged(ratio, target)

    rows = [[f"`{name}`", *(cell(ratio, 1) for ratio in row)] for name, row in ratios.items()]
    columns = zip(*ratios.values(), strict=True)
    means = (statistics.geometric_mean(filter(None, column)) for column in columns)
    rows.append(["geometric mean", *(cell(mean, 1.5) for mean in means)])
    return (
        "The faster of PyTorch's and NumPy's time, over ours. The target is 1 for each, and 1.5 "
        "for the\nmean. A miss is in bold.\n\n" + table(["", *dtypes], rows)
    )


def optimiser(seconds: dict[str, dict[str, float]]) -> str:
    """For small tensors, and then for large ones."""
    fused_targets = dict(zip(seconds, (3.0, 1.0), strict=True))
    rows = [
        [
            f"{size}, {title}",
            *(f"{time[name] * 1e3:.2f}" for name in ("Lanewise", peer)),
            *verdict(time[peer] / time["Lanewise"], target),
        ]
        for size, time in seconds.items()
        for peer, title, target in (
            ("loop", "a loop of one formula", 1.0),
            ("foreach", "`foreach=True`", 3.0),
            ("fused", "`fused=True`", fused_targets[size]),
        )
    ]
    return table(
        ["Elements in each", "`lw.optim`, ms", "Peer, ms", "Its ÷ ours", "Target", ""], rows
    )


def submits(
    empty: dict[str, float], kernels: dict[str, dict[int, float]], growth: int, idle: float
) -> str:
    costs = [
        [
            f"{count:,}",
            *(f"{times[count] * 1e6:.1f}" for times in kernels.values()),
            *(
                f"{(t[count] - t[1]) / (count - 1) * 1e9:.0f}" if count > 1 else ""
                for t in kernels.values()
            ),
        ]
        for count in kernels["chained"]
    ]
    heading = [f"{kind}, {unit}" for unit in ("µs", "ns for each more") for kind in kernels]
    return "\n".join(
        [
            table(["An empty program", "µs"], ([k, f"{t * 1e6:.1f}"] for k, t in empty.items())),
            table(["Kernels of 16 elements", *heading], costs),
            f"A million submits add {growth // 1024} KiB of memory. In an idle second after them, "
            f"the process uses {idle * 1e3:.1f} ms of processor time.\n",
        ]
    )


def draw(results: list[Result], path: Path) -> None:
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    places = range(len(results))
    for name, marker in zip(PEERS, "osD^vP", strict=True):
        slowdowns = [result.seconds[name] / result.ours for result in results]
        axes.plot(slowdowns, places, marker, label=name, alpha=0.85)
    axes.axvline(1, color="black", label="Lanewise")
    axes.set_xscale("log")
    ticks = [1, 2, 3, 5, 10, 20, 50]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_xlabel("Peer's time ÷ Lanewise's (further right is slower)")
    axes.set_yticks(places, [result.case.title for result in results])
    axes.invert_yaxis()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=7, frameon=False, columnspacing=1)
    figure.savefig(path, dpi=130)
