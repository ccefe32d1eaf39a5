"""A trace on what the containers hold."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from lanewise import _core
from lanewise._base.config import Config
from lanewise._trace.bare import bare

_formula_of = functools.lru_cache(256)(bare)


def call(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None, out: Any = None
) -> tuple[Any, ...]:
    returned = _formula_of(trace)(*operands, config=config, out=out)
    return returned if trace.returns_tuple else (returned,)
