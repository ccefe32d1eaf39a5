"""Kernels that take turns on bands of rows, here with a cache that is said to be tiny."""

import hashlib
import json
import random
import sys

import numpy as np
import pytest

import lanewise as lw

from support import counting, run_python


def drawn_steps(seed):
    """Stencils that reach either way, in place or not, with boundaries and reductions."""
    rng = random.Random(seed)
    names = ["a", "b", "c"]

    def rows(reach):
        start = rng.randint(0, reach)
        return f"{start}:{start - reach or ''}"

    def line():
        x, y, z = rng.choices(names, k=3)
        reach = rng.randint(0, 4)
        return rng.choice(
            [
                *[f"{x}[{rows(reach)}] = ({y}[{rows(reach)}] + {z}[{rows(reach)}]) * 0.5"] * 6,
                f"{x}[{rows(reach)}, 1:] -= 0.25 * {y}[{rows(reach)}, :-1]",
                f"t = {y} / (2 + np.abs({z})); {x}[1:] = t[1:] - t[:-1]",
                f"{x} = np.roll({y}, {rng.randint(-2, 2)}, 0) + {z}",
                f"{x}[{rng.randint(-2, 1)}] = {y}[{rng.randint(-2, 1)}]",
                f"{x}[:, 0] = {y}[:, -1]",
                f"{x}[::2] += {y}[1::2]",
                f"{x}[...] = {y}[::-1] - {z}[{rng.randint(-1, 0)}]",
                f"{x} -= {y}.max({rng.randint(0, 1)}, keepdims=True) * 0.125",
                f"{x}[{rows(reach)}] = {reach}",
                f"{x}[1:] += np.take({y}[0].ravel(), ({z} * 9).astype(int), mode='wrap')[:-1]",
            ]
        )

    body = "".join(f"        {line()}\n" for _ in range(rng.randint(2, 5)))
    return f"def steps(a, b, c):\n    for _ in range(3):\n{body}    return a, b, c\n"


def outcome(seed, decorate):
    names = {"np": np}
    exec(drawn_steps(seed), names)
    shape = [(600, 8), (400, 3, 5), (12, 2100)][seed % 3]
    arrays = list(np.random.default_rng(seed).random((3, *shape)))
    results = decorate(names["steps"])(*arrays)
    return hashlib.sha256(b"".join(x.tobytes() for x in (*arrays, *results))).hexdigest()


def outcomes(seeds):
    with counting() as counts:
        digests = [outcome(seed, lw.fuse) for seed in seeds]
    return digests, counts["launches"]


@pytest.mark.parametrize(
    ("cache_bytes", "seeds"), [(16 << 10, range(60)), (1 << 19, range(2, 90, 3))]
)
def test_bands_change_no_bit(cache_bytes, seeds):
    code = f"""
        import json, runpy, sys
        sys.path += {sys.path}
        print(json.dumps(runpy.run_path({__file__!r})["outcomes"]({seeds})))
    """
    digests, launches = json.loads(run_python(code, LANEWISE_CPU_CACHE_BYTES=str(cache_bytes)))
    for seed, digest in zip(seeds, digests, strict=True):
        assert digest == outcome(seed, lambda function: function), drawn_steps(seed)
    assert launches > 1.2 * outcomes(seeds)[1]


def test_steps_in_place_store_no_whole_temporary():
    code = """
        import resource
        @lw.fuse
        def smooth(a):
            for _ in range(20):
                a[1:-1] = (a[:-2] + a[2:]) * 0.5
        smooth(np.ones((64, 1024)))
        a = np.ones((4096, 1024))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, lw.stats()["launches"]
        smooth(a)
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before[0]
        print(1024 * grown < a.nbytes / 2, lw.stats()["launches"] - before[1] > 200)
    """
    assert run_python(code, LANEWISE_CPU_CACHE_BYTES=str(8 << 20)) == "True True"
