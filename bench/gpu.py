"""CUDA kernels beside PyTorch eager and Inductor, and beside a copy of as many bytes."""

from __future__ import annotations

import functools
import itertools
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
    #: A program's tiles use no tensor map, so on sm_90 this times the other way to transpose.
    is_prepared: bool = False
    #: It is no formula of single elements, so Lanewise calls it as it is, or prepares it.
    reduces: bool = False


def _swish_gate(xp: Any, a: Any, b: Any) -> Any:
    return a * xp.sigmoid(a) * b


def _activation(name: str) -> Callable[..., Any]:
    return lambda _, x: getattr(torch.nn.functional, name)(x)


def _cases(side: int) -> Iterator[Case]:
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        a, b = (torch.randn(side, side).to("cuda", dtype) for _ in range(2))
        name = str(dtype).removeprefix("torch.")
        if dtype != torch.bfloat16:
            yield Case(f"a + b, {name}", formulas.add, (a, b), 0.9)
            yield Case(f"a + row, {name}", formulas.add, (a, b[0]), 0.9)
            yield Case(f"a + column, {name}", formulas.add, (a, b[0][:, None]), 0.9)
            yield Case(f"a + b.T, {name}", formulas.add, (a, b.T), 0.8)
            yield Case(f"a + b.T in padded tiles, {name}", formulas.add, (a, b.T), 0.8, True)
        yield Case(f"bias-GELU, {name}", formulas.bias_gelu, (a, b[0]), None)
        yield Case(f"SwiGLU, {name}", _swish_gate, (a, b), None)
        for op in ("gelu", "silu", "sigmoid", "tanh") if dtype == torch.bfloat16 else ():
            yield Case(f"{op}, {name}", _activation(op), (a,), None)


def _reduction(name: str, dim: int | None) -> Callable[..., Any]:
    return lambda xp, x: getattr(xp, name)(x, dim=dim)


def _layer_norm(_: Any, x: Any, z: Any) -> Any:
    y = x + z
    y = y - y.mean(-1, keepdim=True)
    return y * torch.rsqrt((y * y).mean(-1, keepdim=True) + 1e-5)


def _chi_square(_: Any, seen: Any, expected: Any) -> Any:
    return ((seen - expected) ** 2 / expected).sum()


def _reductions(side: int) -> Iterator[Case]:
    a, b = (torch.rand(side, side).cuda() + 1 for _ in range(2))
    narrow, odd = a.view(-1, side // 8), a.view(-1)[: side * (side - 1)].view(side, -1)
    for name, x, dim in [
        ("sum", a, None),
        ("sum", a, 0),
        ("sum", a, 1),
        ("sum", a.view(-1, 4), 1),
        ("var", a, 0),
        ("argmax", a, 1),
        ("softmax", narrow, 1),
        ("softmax", narrow.bfloat16(), 1),
        ("softmax", odd, 1),
    ]:
        form = f"{tuple(x.shape)}, {str(x.dtype).removeprefix('torch.')}"
        yield Case(f"{name}, dim {dim} of {form}", _reduction(name, dim), (x,), None, reduces=True)
    yield Case("layer norm of a sum", _layer_norm, (narrow, b.view_as(narrow)), None, True, True)
    yield Case("chi-square", _chi_square, (a, b), None, True, True)


def _throughput(case: Case, backend: str, race: Race) -> list[str]:
    eager = functools.partial(case.formula, torch)
    ours: Callable[..., Any] = lambda *args: case.formula(lw, *args)  # noqa: E731
    if not case.reduces:
        ours = lw.pointwise(ours)
    rivals: dict[str, Callable[..., Any]] = {"ours": ours, "eager": eager}
    if case.is_prepared:
        rivals["ours"] = lw.prepare(ours, *case.args)
    torch.compiler.reset()
    try:
        inductor = torch.compile(eager, backend=backend, dynamic=False)
        inductor(*case.args)
        rivals["Inductor"] = inductor
    except Exception as error:  # It needs Triton and Python's headers, which a host may lack.
        print(f"Inductor failed on {case.name}: {error}", flush=True)
    expected = eager(*(x.float() for x in case.args)).float()
    for name, rival in rivals.items():
        tolerance = 1e-4 if case.args[0].dtype == torch.float32 else 4e-2
        if not torch.allclose(rival(*case.args).float(), expected, tolerance, tolerance):
            raise RuntimeError(f"{name} is wrong for {case.name}")
    timers = {name: timer_on("cuda", rival, *case.args) for name, rival in rivals.items()}
    first = case.args[0]
    seconds = race(timers | {"copy": timer_on("cuda", torch.empty_like(first).copy_, first)})
    moved = eager(*case.args).nbytes + sum(x.nbytes for x in case.args)
    share = moved / seconds["ours"] / (2 * first.nbytes / seconds["copy"])
    ratios = {name: seconds[name] / seconds["ours"] for name in rivals}
    inductors = f"{ratios['Inductor']:.2f}" if "Inductor" in ratios else "it failed"
    if case.least_share is not None:
        target = f"copy {verdict(share, case.least_share)}"
    else:
        target = f"Inductor {verdict(ratios['Inductor'], 1)}" if "Inductor" in ratios else "UNKNOWN"
    speed = f"{moved / seconds['ours'] / 1e9:.0f} GB/s"
    return [case.name, speed, f"{share:.2f}", f"{ratios['eager']:.2f}", inductors, target]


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


def _rows(side: int, *, is_simulated: bool) -> Iterator[list[str]]:
    race = make_race(is_simulated=is_simulated)
    for name, taken, ratio, target in host_time("cuda", race):
        yield [name, taken, "", ratio, "", target]
    yield _updates(3 if is_simulated else 200, race)
    for case in itertools.chain(_cases(side), _reductions(side)):
        yield _throughput(case, "eager" if is_simulated else "inductor", race)


def reports(*, is_simulated: bool = False) -> Iterator[str]:
    """A table in Markdown, again after each row, so that a run that is cut short leaves one.

    A simulation checks each result on small arrays, and has no figures.
    """
    side, rows = 64 if is_simulated else 8192, []
    heads = ["Case", "Lanewise", "copy", "eager", "Inductor", "Target"]
    for row in _rows(side, is_simulated=is_simulated):
        rows.append(row)
        yield (
            f"Arrays are {side} by {side}. A ratio is the peer's time over Lanewise's, or for the "
            "copy Lanewise's bandwidth over its.\n\n"
        ) + table(heads, rows, is_simulated=is_simulated)
