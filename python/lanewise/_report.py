"""What became of PyTorch's calls under `enable` and `use`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lanewise import _core

#: In the order of the extension's outcomes, after the first.
_REASONS = {
    "excluded": "left out by `include` or `exclude`",
    "unsupported": "a tensor is not plain strided memory of a dtype that its device has here",
    "empty": "there are no elements",
    "settings": "no formula has these settings or this mix of operands",
    "refused": "PyTorch raises or warns, or the memory overlaps",
    "rare": "too little such work so far to pay for a compile or a plan",
    "slower": "PyTorch's kernel is faster for this dtype, layout and size",
    "failed": "the compile failed",
    "differs": "this build of PyTorch draws other random numbers than Lanewise would",
    "lacking": "only PyTorch has a kernel for this way to draw random numbers",
}


@dataclass(frozen=True)
class OpReport:
    """The calls of one op, in all its forms."""

    ran: int
    #: The calls that PyTorch ran, by reason.
    fell_back: Mapping[str, int]
    #: The message of a compile that failed.
    failure: str | None = None


class Report(Mapping[str, OpReport]):
    """Each op that was called, the busiest first. It prints as a table."""

    def __init__(self, ops: Mapping[str, OpReport]) -> None:
        self._ops = dict(
            sorted(ops.items(), key=lambda x: -x[1].ran - sum(x[1].fell_back.values()))
        )

    def __getitem__(self, op: str) -> OpReport:
        return self._ops[op]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __len__(self) -> int:
        return len(self._ops)

    def __repr__(self) -> str:
        if not self:
            return "No call of PyTorch's has reached Lanewise."
        width = max(map(len, ["op", *self]))
        lines = [f"{'op':{width}}  {'ran here':>10}  {'fell back':>10}  why"]
        for op, calls in self.items():
            why = ", ".join(f"{reason} {count:,}" for reason, count in calls.fell_back.items())
            counts = f"{calls.ran:10,}  {sum(calls.fell_back.values()):10,}"
            lines.append(f"{op:{width}}  {counts}  {why}".rstrip())
        seen = {reason for calls in self.values() for reason in calls.fell_back}
        notes = [f"{reason}: {meaning}" for reason, meaning in _REASONS.items() if reason in seen]
        notes += [
            f"{op} failed with: {calls.failure}" for op, calls in self.items() if calls.failure
        ]
        return "\n".join(lines + [""] * bool(notes) + notes)


_at_reset: dict[str, Counter[str]] = {}


def report(*, reset: bool = False) -> Report:
    """By op, how many of PyTorch's calls ran here, how many fell back, and why.

    It counts from the start of the process, or from the last call with `reset`.

    >>> import torch
    >>> import lanewise as lw
    >>> x, _ = torch.ones(3), lw.report(reset=True)
    >>> with lw.use(exclude="sin", fallback="never"):
    ...     _ = x.cos().sin()
    >>> lw.report()["cos"].ran, lw.report()["sin"].fell_back
    (1, {'excluded': 1})
    """
    modules = (sys.modules.get(f"lanewise._torch.{name}") for name in ("takeover", "draws"))
    totals: dict[str, Counter[str]] = {}
    failures = {}
    for op, native in (row for module in modules if module for row in module.counted()):
        counts, failure = _core.outcomes(native)
        totals.setdefault(op, Counter()).update(dict(zip(["ran", *_REASONS], counts, strict=True)))
        if failure:
            failures[op] = failure
    ops = {}
    for op, total in totals.items():
        if since := total - _at_reset.get(op, Counter()):
            ran = since.pop("ran", 0)
            ops[op] = OpReport(ran, dict(since), failures.get(op) if since["failed"] else None)
    if reset:
        _at_reset.update(totals)
    return Report(ops)
