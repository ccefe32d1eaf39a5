"""Streams, events and graphs."""

from __future__ import annotations

import atexit
import functools
import math
import traceback
import weakref
from collections.abc import Callable
from typing import Self

from lanewise import _core
from lanewise._base import checks

_streams: weakref.WeakSet[Stream] = weakref.WeakSet()


@atexit.register
def _finish() -> None:
    """Waits for queued work, and prints the errors that no `synchronize` has raised."""
    _core.drain()
    for stream in list(_streams):
        try:
            stream._native.raise_known()
        except Exception:
            traceback.print_exc()


def _synchronize(native: _core.Stream | _core.Event, timeout: float | None) -> None:
    seconds = math.inf if timeout is None else checks.seconds(timeout, "synchronize: 'timeout'")
    if not native.synchronize(seconds):
        raise TimeoutError(f"the work has not finished after {timeout} seconds")


class Event:
    """A point in a stream's work, which `Stream.record` sets."""

    def __init__(self, device: str = "cpu") -> None:
        self._native = _core.Event(checks.instance(device, str, "Event: 'device'"))

    def query(self) -> bool:
        """Whether the work before its latest record has finished. True if it has none."""
        return self._native.synchronize(0.0)

    def synchronize(self, timeout: float | None = None) -> None:
        """Wait for that work, as `Stream.synchronize` does."""
        _synchronize(self._native, timeout)


class Stream:
    """Work that runs in order, apart from the thread that queues it.

    Inside `with stream`, this thread's kernel calls and programs are queued and return at once.
    Their arrays stay alive, and hold their results after `synchronize`.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> with lw.Stream("cpu") as stream:
    ...     y = lw.neg(np.ones(2))
    >>> stream.synchronize()
    >>> y
    array([-1., -1.])
    """

    def __init__(self, device: str = "cpu") -> None:
        self._native = _core.Stream(checks.instance(device, str, "Stream: 'device'"))
        _streams.add(self)

    @property
    def device(self) -> str:
        """Where its work runs: "cpu", or such as "cuda:0" or "ascend:0"."""
        return self._native.device()

    def __enter__(self) -> Self:
        self._native.enter()
        return self

    def __exit__(self, *_: object) -> None:
        self._native.leave()

    def call(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> None:
        """Queue a host function. What it raises is raised by the next `synchronize`.

        It may call kernels, which run at once. It may not queue work, launch a program or wait.
        """
        self._native.call(functools.partial(function, *args, **kwargs))

    def record(self, event: Event | None = None) -> Event:
        """Set `event`, or a new one, to the end of the work so far, and return it."""
        event = Event(self.device) if event is None else event
        self._native.record(checks.instance(event, Event, "record: 'event'")._native)
        return event

    def wait(self, other: Event | Stream) -> None:
        """Make later work wait for an event's latest record, or for a stream's work so far."""
        event = other.record() if isinstance(other, Stream) else other
        self._native.wait(checks.instance(event, Event, "wait: 'other'")._native)

    def query(self) -> bool:
        """Whether its work has finished. If so, it raises that work's first error."""
        return self._native.synchronize(0.0)

    def synchronize(self, timeout: float | None = None) -> None:
        """Wait for the work that is queued now, and raise its first error, or TimeoutError."""
        _synchronize(self._native, timeout)

    def is_capturing(self) -> bool:
        return self._native.is_capturing()

    def __del__(self) -> None:
        """Has Python print an error that no `synchronize` has raised."""
        if hasattr(self, "_native"):
            self._native.raise_known()


class Graph:
    """Captured work, from `capture`. It keeps the arrays, numbers and programs that it captured."""

    def __init__(self, stream: Stream) -> None:
        self._stream = checks.instance(stream, Stream, "capture: 'stream'")
        self._native = _core.Graph(stream._native)

    def __enter__(self) -> Self:
        self._native.begin()
        self._stream.__enter__()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._stream.__exit__()
        self._native.end(kind is None)

    def replay(self, stream: Stream | None = None) -> None:
        """Queue it on `stream`, or the current stream, or else the one it was captured on."""
        if stream is None:
            self._native.replay(None)
        else:
            self._native.replay(checks.instance(stream, Stream, "replay: 'stream'")._native)

    def close(self) -> None:
        """Let go of what it keeps, once the replays that are queued have ended."""
        self._native.close()
        _core.collect()

    def __del__(self, collect: Callable[[], None] = _core.collect) -> None:
        self.__dict__.clear()
        collect()


def capture(stream: Stream) -> Graph:
    """A context manager that records the work queued on `stream`, in place of running it.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> x, stream = np.ones(2), lw.Stream()
    >>> with lw.capture(stream) as graph:
    ...     _ = lw.add(x, x, out=x)
    >>> graph.replay()
    >>> graph.replay()
    >>> stream.synchronize()
    >>> x
    array([4., 4.])
    """
    return Graph(stream)
