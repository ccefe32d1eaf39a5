"""Every row of the op table, a few to a formula, so that a slow compiler is called less often."""

import pytest

from lanewise import _core
from lanewise._formula.decorator import formula_of
from lanewise._formula.source import connect_for
from lanewise._trace.recording import inline

from support import tensor_values

ROWS = {row: len(parameters) for _, row, parameters, *_ in _core.op_table()}
_TAKE_COMPLEX = {row for _, row, *_, takes_complex in _core.op_table() if takes_complex}
_NO_BOOLS = {"sub", "rsub", "neg", "positive"}
_NO_FLOATS = {"gcd", "lcm", *(row for row in ROWS if row.startswith("bitwise"))}


def _trace(row):
    builder = _core.Builder(row, ["a", "b", "c"])
    return builder.finish([builder.apply(row, [i % 3 for i in range(ROWS[row])])], False)


def operands(dtype, size):
    """No integer is 0, so each can divide."""
    made = [tensor_values(dtype, size, seed) for seed in range(3)]
    if "int" in dtype:
        for x in made:
            x.numpy()[x.numpy() == 0] = 7
    if dtype == "bool":
        made[1][:] = True
    return made


def rows_for(dtype):
    """Those that take operands of this dtype. Each of the others must refuse them."""
    connect_for(*operands(dtype, 1))
    refusing = _NO_BOOLS if dtype == "bool" else _NO_FLOATS if "float" in dtype else set()
    if "complex" in dtype:
        refusing = ROWS.keys() - _TAKE_COMPLEX
    for row in refusing:
        with pytest.raises(TypeError, match=f"does not take {dtype}"):
            _core.infer(_trace(row), [(dtype, [2], [1], "cpu")] * 3)
    return [row for row in ROWS if row not in refusing]


def formulas(rows, size):
    for first in range(0, len(rows), size):
        yield _formula(rows[first : first + size])


def _formula(rows):
    def batch(a, b, c):
        return tuple(inline(_trace(row), [a, b, c])[0] for row in rows)

    batch.__name__ = ", ".join(rows)
    return formula_of(batch, is_op=True)
