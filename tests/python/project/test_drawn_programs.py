"""The benchmark's generator of programs covers what it says, and `fuse` is right on them."""

import math

import numpy as np

import lanewise as lw
from bench import drawn_programs
from bench.drawn_programs import drawn_program

from support import counting
from sweeps import sample

PROGRAMS = [drawn_program(0, number) for number in range(300)]


def test_a_seed_and_a_number_decide_a_program():
    assert drawn_program(0, 7) == PROGRAMS[7] != drawn_program(1, 7)


def test_the_programs_reach_each_end_of_each_range():
    sizes, lengths = [math.prod(x.shape) for x in PROGRAMS], {x.length for x in PROGRAMS}
    assert min(sizes) < 2 * drawn_programs.LEAST_ELEMENTS
    assert drawn_programs.MOST_ELEMENTS / 2 < max(sizes) <= drawn_programs.MOST_ELEMENTS
    assert min(lengths) == 2
    assert 28 <= max(lengths) <= 30
    sources = "".join(x.source() for x in PROGRAMS)
    for construct in ("for _ in", "[1:-1, 1:-1] =", "::2", "table[k]", "keepdims", "xp.amax("):
        assert construct in sources


def test_fuse_gives_numpys_results():
    middling = [x for x in PROGRAMS if 4096 < math.prod(x.shape) < 1 << 18]
    with counting() as counts:
        for program in sample(middling, 0.2, "drawn programs"):
            function = program.function(np)
            results = (f(*program.arguments()) for f in (lw.fuse(function), function))
            for ours, expected in zip(*results, strict=True):
                assert np.abs(expected).max() <= 1
                np.testing.assert_allclose(ours, expected, 0, 1e-4, strict=True)
    assert counts["launches"] > 0
