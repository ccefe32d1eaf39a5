"""Generated programs do under `lw.fuse` just what they do in NumPy."""

import functools
import itertools
import os
import re

import numpy as np
import pytest

import lanewise as lw
from lanewise._fuse import payoff

from array_programs import generate, outcome

#: For a longer search: LANEWISE_TEST_PROGRAMS=5000.
PROGRAMS = int(os.environ.get("LANEWISE_TEST_PROGRAMS", "120"))
BATCH = 20


def described(value, *, signed_zeros):
    if not isinstance(value, np.ndarray | np.generic):
        return value
    strides = [step for size, step in zip(value.shape, value.strides, strict=True) if size > 1]
    is_unsigned = value.dtype.kind == "f" and not signed_zeros
    elements = repr((value + 0 if is_unsigned else value).tolist())
    return (
        type(value),
        value.dtype,
        value.shape,
        value.size and strides,
        value.flags.writeable,
        elements,
    )


def sharing(values):
    arrays = [x for x in values if isinstance(x, np.ndarray)]
    return [(x is y, np.shares_memory(x, y)) for x, y in itertools.combinations(arrays, 2)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("first", range(0, PROGRAMS, BATCH))
def test_a_program_leaves_the_same_values_layouts_and_views(first, monkeypatch):
    launches = lw.stats()["launches"]
    for seed in range(first, first + BATCH):
        # The arrays have 36 elements, so with the higher bounds their slices go to NumPy.
        monkeypatch.setattr(payoff, "LEAST_ELEMENTS", [1, 1, 7, 32][seed % 4])
        source = generate(seed)
        wanted, wanted_seen = outcome(seed, source, lambda function: function)
        got, seen = outcome(seed, source, lw.fuse)
        context = f"seed {seed}:{source[source.index('def program') - 1 :]}"
        # Which zero `maximum` and `clip` pick varies among NumPy's own loops.
        describe = functools.partial(described, signed_zeros=not re.search("maximum|clip", source))
        assert [*map(describe, got + seen)] == [*map(describe, wanted + wanted_seen)], context
        assert sharing(got) == sharing(wanted), context
    assert lw.stats()["launches"] > launches + BATCH
