"""Seeded sequences of calls on views that overlap, to be run one by one and as a program."""

import lanewise as lw

from support import assert_same, counting, tensor_values
from sweeps import seeded

SHAPE = 6, 8
#: Each takes a (12, 16) array to one of that shape, or to one that broadcasts to it.
VIEWS = [
    lambda x: x[:6, :8],
    lambda x: x[:6, :8],
    lambda x: x[1:7, :8],
    lambda x: x[:6, 3:11],
    lambda x: x[::2, 1::2],
    lambda x: x[2:10, :6].T,
    lambda x: x.view(-1)[40:88].view(SHAPE),
    lambda x: x[5, 2:10],
    lambda x: x[:6, 4:5],
    lambda x: x[3, 3],
]
OPS = [
    lw.add,
    lw.sub,
    lw.mul,
    lw.maximum,
    lw.pointwise(lambda x, y: lw.tanh(x) * y),
    lw.pointwise(lambda x, y: lw.where(x < y, x, -y)),
    lw.pointwise(lambda x, y: lw.cast(x, "float16") + y),
]


def draw(seed, length):
    """A function of views and a number. A step is an op, two values, and an `out` or None."""
    chance = seeded(f"calls {seed}")
    views = [(chance.randrange(2), chance.choice(VIEWS)) for _ in range(5)]
    views.append((0, VIEWS[0]))
    steps, count = [], len(views)
    for _ in range(length):
        first = chance.choice([count - 1, count - 1, chance.randrange(count)])
        second = chance.choice([None, chance.randrange(count), chance.randrange(count)])
        out = chance.choice([None, None, first, chance.randrange(count)])
        steps.append((chance.choice(OPS), first, second, out))
        count += 1
    returned = [count - 1, chance.randrange(count)]

    def function(given, number):
        values = list(given)
        for op, first, second, out in steps:
            operands = values[first], number if second is None else values[second]
            try:
                values.append(op(*operands, out=None if out is None else values[out]))
            except ValueError:  # That `out` has another shape, or PyTorch refuses its overlap.
                values.append(op(*operands))
        return [values[place] for place in returned]

    return function, lambda arrays: [view(arrays[which]) for which, view in views]


def check_fused_against_calls(seed, there=lambda x: x, length=12):
    """Returns how many kernels the program launched."""
    function, views_of = draw(seed, length)
    dtype = ["float32", "float32", "bfloat16"][seed % 3]

    def fresh():
        return [there(tensor_values(dtype, (12, 16), seed + i)) for i in (0, 1)]

    alone, fused = fresh(), fresh()
    expected = function(views_of(alone), 0.75)
    program = lw.prepare(function, views_of(fresh()), 2.0)
    with counting() as moved:
        results = program(views_of(fused), 0.75)
    for ours, wanted in zip(results + fused, expected + alone, strict=True):
        assert_same(ours.cpu(), wanted.cpu())
    return moved["launches"]
