"""Other ways to carry out a call, for the tests and the benchmark."""

from __future__ import annotations

from typing import Any

from lanewise._core import Pointwise


def interpret(formula: Pointwise, *args: Any, **kwargs: Any) -> Any:
    """The call's result from the IR interpreter, which uses no kernel."""
    return formula._probe("interpret", None, *args, **kwargs)


def time_launch(formula: Pointwise, repeats: int, *args: Any, **kwargs: Any) -> float:
    """Seconds for the bare launch, with the plan found and the outputs made beforehand."""
    return float(formula._probe("time_launch", repeats, *args, **kwargs))


def assembly(formula: Pointwise, isa: str, *args: Any, **kwargs: Any) -> str:
    """The call's kernel for an instruction set, whether or not it runs here."""
    return str(formula._probe("assembly", isa, *args, **kwargs))
