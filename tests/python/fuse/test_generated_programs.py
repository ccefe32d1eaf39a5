"""Generated programs do under `lw.fuse` just what they do in NumPy."""

import functools
import os
import re

import pytest

import lanewise as lw
from lanewise._fuse import payoff

from array_programs import described, generate, outcome, sharing

#: For a longer search: LANEWISE_TEST_PROGRAMS=5000.
PROGRAMS = int(os.environ.get("LANEWISE_TEST_PROGRAMS", "120"))
BATCH = 20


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
