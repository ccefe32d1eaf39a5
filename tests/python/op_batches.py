"""Every row of the op table, a few to a formula, so that a slow compiler is called less often."""

import lanewise as lw
from lanewise import _core
from lanewise._source import connect_for
from lanewise._tracing import inline

from support import tensor_values

ROWS = {row: len(parameters) for _, row, parameters, *_ in _core.op_table()}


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
    """Those that take operands of this dtype."""
    connect_for(*operands(dtype, 1))
    taken = []
    for row in ROWS:
        try:
            _core.infer(_trace(row), [(dtype, [2], [1])] * 3)
        except (TypeError, ValueError):
            continue
        taken.append(row)
    return taken


def formulas(rows, size):
    for first in range(0, len(rows), size):
        yield _formula(rows[first : first + size])


def _formula(rows):
    def batch(a, b, c):
        return tuple(inline(_trace(row), [a, b, c])[0] for row in rows)

    batch.__name__ = ", ".join(rows)
    return lw.pointwise(batch)
