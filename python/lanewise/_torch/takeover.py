"""Puts Lanewise's kernels into PyTorch's dispatcher, and takes them out."""

from __future__ import annotations

import contextlib
import difflib
import functools
import os
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch

from lanewise import _core, _tuning
from lanewise._base import checks, devices
from lanewise._base.config import Config
from lanewise._deploy.records import FilePath, Record
from lanewise._torch import aten_reductions, bridge, draws, releases
from lanewise._torch.aten import find_rule
from lanewise._torch.overloads import reductions, to_override
from lanewise._trace import library

Names = str | Iterable[str] | None


@functools.cache
def ops() -> list[str]:
    """The ops that can be taken over, by the names that a user gives."""
    return sorted(
        {x.rule.op for x in to_override() + reductions()} | {x.op for x in draws.Distribution}
    )


def _op_named(name: object, keyword: str) -> str | None:
    """Takes Lanewise's name for an op, or any of PyTorch's."""
    if not isinstance(name, str):
        raise TypeError(f"'{keyword}' has {name!r}; expected the name of an op, as a string")
    base, _, overload = name.removeprefix("aten::").partition(".")
    rule = find_rule(base, overload)
    own = "copy" if base in ("cast", "to") else rule.op if rule else library.own_name(base)
    if (own := draws.op_named(base) or aten_reductions.op_named(base) or own) in ops():
        return own
    if own is None:
        nearest = difflib.get_close_matches(base.lower(), ops(), n=1, cutoff=0)[0]
        raise ValueError(f"'{keyword}' names '{name}', which is no op; did you mean '{nearest}'?")
    warnings.warn(
        f"'{name}' in '{keyword}' has no effect: PyTorch has no kernel for it that Lanewise "
        "replaces. If it is made of other ops, name those.",
        stacklevel=5,
    )
    return None


def ops_named(names: str | Iterable[str], keyword: str) -> set[str | None]:
    if not isinstance(names, Iterable):
        raise TypeError(f"'{keyword}' is {names!r}; expected names of ops")
    return {_op_named(name, keyword) for name in ([names] if isinstance(names, str) else names)}


class _Route(NamedTuple):
    """An overload of ATen's, the op that it counts as, and its number in the extension."""

    name: str
    overload_name: str
    op: str
    native: int


@functools.cache
def _routes() -> list[_Route]:
    routes = [
        _Route(x.name, x.overload_name, x.rule.op, x.native) for x in to_override() + reductions()
    ]
    for distribution, native in draws.connect().items():
        op = distribution.op
        routes += [_Route(f"aten::{op}_", x, op, native) for x in draws.IN_PLACE[distribution]]
    for route in routes:
        _core.override_overload(
            route.native, route.name, route.overload_name, ops().index(route.op)
        )
    return routes


@functools.cache
def _warn_of_unknown_ops(tuning: _tuning.Tuning, device: str) -> None:
    for op in sorted({each.op for each in tuning.ranges} - {_tuning.ANY, *ops()}):
        nearest = difflib.get_close_matches(op.lower(), ops(), n=1, cutoff=0)[0]
        warnings.warn(
            f"the tuning file {_tuning.path(device)} has entries for {op!r:.40}, which are ignored "
            f"since that is no op; did you mean '{nearest}'?",
            stacklevel=4,
        )


@functools.cache
def _scope(chosen: frozenset[str], config: Config, tunings: tuple[_tuning.Tuning, ...]) -> int:
    """A scope is never freed, so equal ones are made once. With no tunings, nothing is weighed."""
    rows: dict[str, list[tuple[str, int, int, int, str]]] = {op: [] for op in chosen}
    for model, ranges in tunings:
        for each in _tuning.spell_out(ranges, list(chosen)):
            layout = _tuning.LAYOUTS.index(each.layout)
            rows[each.op].append((each.dtype, layout, each.least, each.below or 2**63 - 1, model))
    return _core.add_scope([rows.get(op) for op in ops()], vars(config)["_native"], bool(tunings))


def make_scope(include: Names, exclude: Names, config: Config | None, fallback: str) -> int:
    if fallback not in ("auto", "never"):
        raise ValueError(f"'fallback' is {fallback!r}; expected 'auto' or 'never'")
    if config is not None:
        checks.instance(config, Config, "'config'")
    with _state.lock:
        releases.check()  # Again, since torch_npu may have been imported meanwhile.
        bridge.connect()
        _routes()
        included = set(ops()) if include is None else ops_named(include, "include")
        excluded = set() if exclude is None else ops_named(exclude, "exclude")
        chosen = frozenset(filter(None, included - excluded))
        tunings = tuple(map(_tuning.load, ("cpu", *devices.KINDS))) if fallback == "auto" else ()
        for tuning, device in zip(tunings, ("cpu", *devices.KINDS), strict=False):
            _warn_of_unknown_ops(tuning, device)
        return _scope(chosen, config or Config(), tunings)


def _forget_dispatch() -> None:
    """`torch.compile` remembers which key has an op's kernel, and crashes if that one is gone."""
    for route in _routes():
        packet = getattr(torch.ops.aten, route.name.removeprefix("aten::"))
        getattr(packet, route.overload_name or "default")._dispatch_cache.clear()


class _State:
    """The kernels stay in the dispatcher after a `use`, idle, since installing takes a while."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.installed = False
        #: Whether torch_npu had been imported by then.
        self.serves_npu = False
        #: Whether they are to go once the last `use` ends.
        self.leaving = False
        self.users = 0
        self.record: Record | None = None

    def record_to(self, record: Record | None) -> None:
        last, self.record = self.record, record
        if last is not None:
            last.close()

    def install(self) -> None:
        has_npu = "torch.npu" in sys.modules
        if not self.installed or has_npu != self.serves_npu:
            _core.uninstall_overrides()
            _core.install_overrides()
            _forget_dispatch()
            self.installed, self.serves_npu = True, has_npu

    def tidy(self) -> None:
        if self.leaving and self.users == 0:
            _core.uninstall_overrides()
            _forget_dispatch()
            self.installed = self.leaving = False


_state = _State()
os.register_at_fork(after_in_child=lambda: setattr(_state, "lock", threading.RLock()))


def enable(scope: int, record: FilePath | None = None) -> None:
    with _state.lock:
        _state.record_to(None if record is None else Record(record))
        _state.install()
        _state.leaving = False
        _core.set_process_scope(scope)


def disable() -> None:
    with _state.lock:
        if _state.installed:
            _core.set_process_scope(None)
            _state.leaving = True
            _state.tidy()
        _state.record_to(None)


@contextlib.contextmanager
def use(scope: int, record: FilePath | None = None) -> Iterator[None]:
    with contextlib.nullcontext() if record is None else Record(record):
        with _state.lock:
            _state.install()
            last = _core.swap_thread_scope(scope)
            _state.users += 1
        try:
            yield
        finally:
            with _state.lock:
                _core.swap_thread_scope(last)
                _state.users -= 1
                _state.tidy()


def counted() -> Iterator[tuple[str, int]]:
    """Each op that is a formula, with an overload that counts its calls in the extension."""
    if _routes.cache_info().currsize:
        yield from ((x.rule.op, x.native) for x in to_override() + reductions())
