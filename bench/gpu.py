"""CUDA kernels beside PyTorch eager and Inductor, and beside a copy of as many bytes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

import lanewise as lw
from bench import formulas
from bench.devices import Race, host_time, make_race, table, timer_on, verdict


class Case(NamedTuple):
    name: str
    #: It takes a namespace first.
    formula: Callable[..., Any]
    args: tuple[torch.Tensor, ...]
    #: Of a copy's bandwidth. None for a fused formula, which is held to Inductor.
    least_share: float | None


def _swish_gate(xp: Any, a: Any, b: Any) -> Any:
    return a * xp.sigmoid(a) * b


def _cases(side: int) -> Iterator[Case]:
    for dtype in (torch.float32, torch.float16):
        a, b = (torch.randn(side, side).to("cuda", dtype) for _ in range(2))
        name = str(dtype).removeprefix("torch.")
        yield Case(f"a + b, {name}", formulas.add, (a, b), 0.9)
        yield Case(f"a + row, {name}", formulas.add, (a, b[0]), 0.9)
        yield Case(f"a + column, {name}", formulas.add, (a, b[0][:, None]), 0.9)
        yield Case(f"a + b.T, {name}", formulas.add, (a, b.T), 0.8)
        yield Case(f"bias-GELU, {name}", formulas.bias_gelu, (a, b[0]), None)
        yield Case(f"SwiGLU, {name}", _swish_gate, (a, b), None)


def _throughput(case: Case, backend: str, race: Race) -> list[str]:
    eager = functools.partial(case.formula, torch)
    torch.compiler.reset()
    rivals: dict[str, Callable[..., Any]] = {
        "ours": lw.pointwise(lambda a, b: case.formula(lw, a, b)),
        "eager": eager,
        "Inductor": torch.compile(eager, backend=backend, dynamic=False),
    }
    expected = eager(*(x.float() for x in case.args))
    for name, rival in rivals.items():
        tolerance = 1e-4 if case.args[0].dtype == torch.float32 else 2e-2
        if not torch.allclose(rival(*case.args).float(), expected, tolerance, tolerance):
            raise RuntimeError(f"{name} is wrong for {case.name}")
    timers = {name: timer_on("cuda", rival, *case.args) for name, rival in rivals.items()}
    first = case.args[0]
    seconds = race(timers | {"copy": timer_on("cuda", torch.empty_like(first).copy_, first)})
    moved = first.nbytes + sum(x.nbytes for x in case.args)
    share = moved / seconds["ours"] / (2 * first.nbytes / seconds["copy"])
    eagers, inductors = (seconds[name] / seconds["ours"] for name in ("eager", "Inductor"))
    target = (
        f"Inductor {verdict(inductors, 1)}"
        if case.least_share is None
        else f"copy {verdict(share, case.least_share)}"
    )
    speed = f"{moved / seconds['ours'] / 1e9:.0f} GB/s"
    return [case.name, speed, f"{share:.2f}", f"{eagers:.2f}", f"{inductors:.2f}", target]


def _updates(count: int, race: Race) -> list[str]:
    def update(weights: Any, gradients: Any, rate: Any) -> None:
        for w, g in zip(weights, gradients, strict=True):
            lw.add(w, g, alpha=-rate, out=w)

    gradients = [torch.ones(1000 + i).cuda() for i in range(count)]
    ours, theirs = ([torch.zeros_like(x) for x in gradients] for _ in range(2))
    step = lw.prepare(update, ours, gradients, 0.5)
    foreach = functools.partial(torch._foreach_add_, theirs, gradients, alpha=-0.5)
    step(ours, gradients, 0.5)
    foreach()
    if not all(map(torch.equal, ours, theirs)):
        raise RuntimeError("the prepared updates are wrong")
    seconds = race(
        {"ours": timer_on("cuda", step, ours, gradients, 0.5), "eager": timer_on("cuda", foreach)}
    )
    taken, ratio = f"{seconds['ours'] * 1e6:.0f} µs", seconds["eager"] / seconds["ours"]
    return [f"{count} updates, against foreach", taken, "", f"{ratio:.2f}", "", "none"]


def report(*, is_simulated: bool = False) -> str:
    """A table in Markdown. A simulation checks each result on small arrays, and has no figures."""
    race = make_race(is_simulated=is_simulated)
    side, backend = (64, "eager") if is_simulated else (8192, "inductor")
    rows = [_throughput(case, backend, race) for case in _cases(side)]
    rows += [
        [name, taken, "", ratio, "", target]
        for name, taken, ratio, target in host_time("cuda", race)
    ]
    rows.append(_updates(3 if is_simulated else 200, race))
    heads = ["Case", "Lanewise", "copy", "eager", "Inductor", "Target"]
    return (
        f"Arrays are {side} by {side}. A ratio is the peer's time over Lanewise's, or for the copy "
        f"Lanewise's bandwidth over its.\n\n{table(heads, rows, is_simulated=is_simulated)}"
    )
