"""The tables and the heat map for `enable` and the compile backend."""

from __future__ import annotations

import statistics
import sys
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from bench import grid, launcher, model
from bench.report import table, verdict


def _size_label(elements: int) -> str:
    power = (elements.bit_length() - 1) // 10
    return f"{elements >> 10 * power}{' KM'[power]}".strip()


def draw(ratios: grid.Grid, path: Path) -> None:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    for axes, layout in zip(figure.subplots(1, 4, sharey=True), grid.LAYOUTS, strict=True):
        cells = np.array([ratios[op, layout] for op in grid.OPS])
        axes.imshow(cells, cmap="RdBu", norm=LogNorm(1 / 6, 6), aspect="auto")
        for (row, column), ratio in np.ndenumerate(cells):
            colour = "white" if ratio > 2.8 else "black"
            text = f"{ratio:.{2 if ratio < 1 else 1}f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
        axes.set_xticks(range(len(grid.SIZES)), [_size_label(size) for size in grid.SIZES])
        axes.set_yticks(range(len(grid.OPS)), list(grid.OPS))
        axes.set_title(layout)
    figure.supxlabel("Elements. Each cell is the native time ÷ the time under enable().", size=10)
    figure.savefig(path, dpi=110)


def enable_section(rounds: int, folder: Path) -> str:
    print("timing PyTorch's ops under enable()", file=sys.stderr)
    ratios = grid.ratios(min(rounds, 9))
    draw(ratios, folder / "grid.png")
    cells = {
        f"{op}, {layout}, {_size_label(size)}": ratio
        for (op, layout), row in ratios.items()
        for size, ratio in zip(grid.SIZES, row, strict=True)
    }
    worst = min(cells, key=cells.__getitem__)
    rows = [
        [
            "the grid's geometric mean",
            "",
            "",
            *verdict(statistics.geometric_mean(cells.values()), 1.8),
        ],
        [f"its worst cell: {worst}", "", "", *verdict(cells[worst], 0.9)],
    ]
    races = {"a 16-element add": (grid.small_add_times(rounds), 1.25)}
    for least, most in launcher.SIZES.values():
        title = f"`AdamW(foreach=True)`, {launcher.TENSORS} tensors of {least:,} to {most:,}"
        races[title] = grid.adamw_times(least, most, rounds), 2
    for title, (seconds, target) in races.items():
        times = (f"{seconds[name] * 1e6:,.{2 if seconds[name] < 1e-4 else 0}f}" for name in seconds)
        rows.append([title, *times, *verdict(seconds["native"] / seconds["Lanewise"], target)])
    losses = sum(ratio < 0.9 for ratio in cells.values())
    heading = ["Case", "Native, µs", "Ours, µs", "Native ÷ ours", "Target", ""]
    return f"{table(heading, rows)}\nOf {len(cells)} cells, {losses} are under 0.9.\n"


def other_calls_section(rounds: int) -> str:
    print("timing PyTorch's draws and reductions under enable()", file=sys.stderr)
    rows = [
        [
            title,
            *(f"{x * 1e6:,.0f}" for x in times.values()),
            f"{times['native'] / times['Lanewise']:.2f}",
        ]
        for title, times in grid.other_call_times(min(rounds, 9)).items()
    ]
    return table(["On 1024 by 768 elements", "Native, µs", "Ours, µs", "Native ÷ ours"], rows)


def model_section(rounds: int) -> str:
    print("timing distilgpt2", file=sys.stderr)
    whole, pointwise = model.pass_times(rounds)
    first = model.first_call_times(min(rounds, 2))
    races = [
        ("pointwise ops of a pass", pointwise, "eager", 2),
        ("the whole pass", whole, "inductor", 1),
        ("the first call", first, "inductor", 3),
    ]
    rows = [
        [
            title,
            peer.replace("ind", "Ind"),
            *(f"{seconds[name] * 1e3:,.1f}" for name in (peer, "lanewise")),
            *verdict(seconds[peer] / seconds["lanewise"], target),
        ]
        for title, seconds, peer, target in races
    ]
    return (
        table(["", "Peer", "Its ms", "Our ms", "Its ÷ ours", "Target", ""], rows)
        + f"\nThe eager pass takes {whole['eager'] * 1e3:.1f} ms, and "
        f"{whole['enable'] * 1e3:.1f} ms under `enable()`.\n"
    )
