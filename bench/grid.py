"""PyTorch's own calls, with and without `enable`, over ops, layouts and sizes."""

from __future__ import annotations

import contextlib
import itertools
import math
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import torch

import lanewise as lw
from bench import launcher
from bench.timing import Timer, interleave, timer_of

SIZES = (16, 1 << 10, 1 << 14, 1 << 18, 1 << 22, 1 << 25)
LAYOUTS = ("contiguous", "broadcast", "strided", "transposed")
#: A layout is that of `b`. `a` and `mask` are contiguous.
OPS = {
    "add": "torch.add(a, b)",
    "mul, out=": "torch.mul(a, b, out=out)",
    "div": "torch.div(a, b)",
    "gt": "torch.gt(a, b)",
    "where": "torch.where(mask, a, b)",
    "addcmul": "torch.addcmul(a, a, b)",
    "relu": "torch.relu(b)",
    "exp": "torch.exp(b)",
    "tanh": "torch.tanh(b)",
    "gelu": "torch.nn.functional.gelu(b)",
    "to bfloat16": "b.bfloat16()",
}
#: Calls that are not pointwise arithmetic, on float32 `a` and complex `z` of shape (1024, 768).
OTHER_CALLS = {
    "dropout": "torch.nn.functional.dropout(a, 0.1)",
    "`rand`": "torch.rand(a.shape)",
    "`randn`": "torch.randn(a.shape)",
    "`randint`": "torch.randint(1000, a.shape)",
    "softmax": "a.softmax(-1)",
    "attention's softmax": "torch._safe_softmax(a, -1)",
    "log-softmax": "a.log_softmax(-1)",
    "log-sum-exp": "a.logsumexp(-1)",
    "sum": "a.sum(-1)",
    "variance": "a.var(-1)",
    "`argmax`": "a.argmax(-1)",
    "complex `abs`": "z.abs()",
    "to int32": "a.int()",
}
#: For each op and layout, the native time over ours at each size.
Grid = dict[tuple[str, str], list[float]]


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """Outside it, none of Lanewise's kernels is in the dispatcher."""
    lw.enable()
    try:
        yield
    finally:
        lw.disable()


def warmed(timer: Timer) -> Timer:
    """A switch takes long enough for the threads to sleep and the caches to cool."""

    def second_of_two(calls: int) -> float:
        timer(calls)
        return timer(calls)

    return second_of_two


def under_enable(timer: Timer) -> Timer:
    def switched(calls: int) -> float:
        with enabled():
            return timer(calls)

    return switched


def operands(layout: str, elements: int) -> dict[str, Any]:
    width = 1 << elements.bit_length() // 2
    height = elements // width
    makers: dict[str, Callable[[], torch.Tensor]] = {
        "contiguous": lambda: torch.randn(height, width),
        "broadcast": lambda: torch.randn(width).expand(height, width),
        "strided": lambda: torch.randn(height, 2 * width)[:, ::2],
        "transposed": lambda: torch.randn(width, height).T,
    }
    a = torch.randn(height, width)
    return {"torch": torch, "a": a, "b": makers[layout](), "mask": a > 0, "out": a.clone()}


def statement_times(
    statement: str, names: dict[str, Any], rounds: int, batch: float
) -> dict[str, float]:
    statement_timer = timeit.Timer(statement, globals=names)

    def native(calls: int) -> float:
        return statement_timer.timeit(calls) / calls

    torch.manual_seed(0)
    expected = eval(statement, names).clone()
    with enabled():
        native(math.ceil((1 << 21) / max(4096, names["a"].numel())))  # Until it is no longer rare.
        torch.manual_seed(0)
        result = eval(statement, names)
    torch.testing.assert_close(result, expected, check_stride=True)
    del result, expected
    timer = warmed(native) if names["a"].numel() < SIZES[-1] else native
    # Both use PyTorch's threads, so there are no other's to wait for.
    return interleave({"native": timer, "Lanewise": under_enable(timer)}, rounds, batch, 0)


def ratios(rounds: int) -> Grid:
    torch.manual_seed(0)
    grid: Grid = {cell: [] for cell in itertools.product(OPS, LAYOUTS)}
    for elements, layout in itertools.product(SIZES, LAYOUTS):
        names = operands(layout, elements)
        for op, statement in OPS.items():
            seconds = statement_times(
                statement, names, min(rounds, 3) if elements == SIZES[-1] else rounds, 0.003
            )
            grid[op, layout].append(seconds["native"] / seconds["Lanewise"])
    return grid


def other_call_times(rounds: int) -> dict[str, dict[str, float]]:
    torch.manual_seed(0)
    a = torch.randn(1024, 768)
    names = {"torch": torch, "a": a, "z": torch.randn_like(a, dtype=torch.complex64)}
    return {title: statement_times(x, names, rounds, 0.01) for title, x in OTHER_CALLS.items()}


def small_add_times(rounds: int) -> dict[str, float]:
    names = {"add": torch.add, "a": torch.randn(16), "b": torch.randn(16)}
    return statement_times("add(a, b)", names, rounds, 0.02)


def adamw_times(least: int, most: int, rounds: int) -> dict[str, float]:
    params = {name: launcher.parameters(least, most) for name in ("native", "Lanewise")}
    timers = {name: timer_of(torch.optim.AdamW(x, foreach=True).step) for name, x in params.items()}
    timers["Lanewise"] = under_enable(timers["Lanewise"])
    for timer in timers.values():
        timer(5)
    torch.testing.assert_close(params["Lanewise"], params["native"])
    return interleave(timers, rounds)
