"""Lines for the formulas of a module, which no workload has to run."""

from __future__ import annotations

import importlib
import inspect
import itertools
import os
import runpy
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._deploy.lines import Line, Recipe
from lanewise._trace import frameworks, prepared

_DIALECTS = {"NumPy": "float64", "PyTorch": "float32"}
_NUMBERS = {"bool": False, "int": 0, "float": 0.0, "complex": 0j}
_ARRAY = np.empty(0)


def _formulas(module: str) -> dict[str, _core.Pointwise]:
    """`module` is a name to import, or the path of a file."""
    is_file = module.endswith(".py")
    sys.path.insert(0, os.path.dirname(os.path.abspath(module)) if is_file else os.getcwd())
    try:
        names = runpy.run_path(module) if is_file else vars(importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise ValueError(f"{module} cannot be imported: {type(error).__name__}: {error}") from None
    public = names.get("__all__") or [name for name in names if not name.startswith("_")]
    found = {x: names[x] for x in public if isinstance(names.get(x), _core.Pointwise)}
    if not found:
        raise ValueError(f"{module} has no public formula")
    return found


def _sample(parameter: inspect.Parameter) -> Any:
    """A parameter is an array, unless its default or its annotation says otherwise."""
    if parameter.default is not parameter.empty:
        return parameter.default
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    return _NUMBERS.get(annotation, _ARRAY) if isinstance(annotation, str) else _ARRAY


def _stand_in(dtype: str, framework: str) -> prepared.Array:
    """A module that has not imported PyTorch cannot tell a tensor from an array."""
    array = prepared.Array()
    is_tensor = framework == "PyTorch" and "torch" in sys.modules
    array.shape, array.ndim = (1,), 1
    array.dtype = getattr(sys.modules["torch"], dtype) if is_tensor else dtype
    array.device = sys.modules["torch"].device("cpu") if is_tensor else "cpu"
    return array


def _operand(value: object) -> str:
    if frameworks.is_array(value):
        return " ".join(frameworks.form_of(value).type)
    if kind := frameworks.number_class(value):
        return " ".join(frameworks.number_type(kind))
    raise TypeError(f"a default is of type {type(value).__name__}; expected a number")


def _lines(name: str, formula: _core.Pointwise, dtype: str, place: str) -> list[Line]:
    parameters = inspect.signature(formula).parameters.values()
    if any(x.kind is x.VAR_POSITIONAL for x in parameters):
        raise TypeError("it takes any number of arguments; record a call of it")
    lines, refusals = [], []
    for dialect in _DIALECTS.items():
        array = _stand_in(dtype, dialect[0])
        try:
            values = [array if x is _ARRAY else x for x in map(_sample, parameters)]
            traced, operands, _ = formula._trace_for(values)
            assert traced.trace is not None
            kinds = (*map(_operand, operands), *["new"] * traced.trace.results)
            recipe = Recipe(*dialect, kinds, traced.trace.spell())
            recipe.lowered()
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            refusals.append(error)
        else:
            lines.append(Line(name, recipe, ("c" * len(kinds),), place))
    if not lines:
        raise refusals[-1]
    return lines


def read(module: str, dtypes: Sequence[str]) -> Iterator[Line]:
    """Warns of each formula that does not take a dtype."""
    for (name, formula), dtype in itertools.product(_formulas(module).items(), dtypes):
        place = f"{name} of {module}, in {dtype}"
        try:
            yield from _lines(name, formula, dtype, place)
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            warnings.warn(f"{place} is left out: {error}", stacklevel=1)
        except Exception as error:
            raise ValueError(f"{place}: {type(error).__name__}: {error}") from None
