"""Options for one call."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from lanewise import _core


@dataclass(frozen=True, kw_only=True)
class Config:
    """Options for one call. They change how it runs, and never its result.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> x = np.ones((128, 128))
    >>> lw.add.explain(x, x, config=lw.Config(prefer_block=True)).addressing
    'block'
    """

    #: Use block addressing wherever the target allows it. None leaves the target's default.
    prefer_block: bool | None = None
    #: The most threads that the call may use. None leaves the process's limit.
    threads: int | None = None
    #: Hold the call to this target's limits on block addressing, wherever it runs.
    limits: str | None = None
    #: False plans the call afresh and keeps nothing in the plan cache.
    plan_cache: bool = True

    def __post_init__(self) -> None:
        for name, kind in (("prefer_block", bool), ("threads", int), ("plan_cache", bool)):
            value = getattr(self, name)
            if type(value) is not kind and (value is not None or name == "plan_cache"):
                raise TypeError(f"Config.{name} is {value!r}; expected {kind.__name__}")
        if self.threads is not None and not 1 <= self.threads <= _core.MAX_THREADS:
            raise ValueError(f"Config.threads is {self.threads}; expected 1 to {_core.MAX_THREADS}")
        native = _core.make_config(
            self.prefer_block, self.threads or 0, self.limits, self.plan_cache
        )
        object.__setattr__(self, "_native", native)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()
