"""A launch of generated NumPy or PyTorch code leaves just what a call of it does."""

import functools
import os
import re

import numpy as np
import pytest
import torch

import lanewise as lw

import array_programs
from array_programs import described, generate, sharing

#: For a longer search: LANEWISE_TEST_PROGRAMS=2000.
PROGRAMS = int(os.environ.get("LANEWISE_TEST_PROGRAMS", "40"))
BATCH = 20
#: What a launch cannot repeat: work with no kernel, and changes to objects outside the function.
NOT_PREPARED = re.compile(
    r"sort|\.max\(|\.min\(|memoryview|\[\[|\{x\}\[\{x\} >|\*= 2|seen|items|o\.|keep|% 2"
    r"|np\.float32\(|roll\(\{x\}, \{k\}|^\{v\}\[m\] (-|= \{x)"
)
NUMPY = {
    "expressions": [
        *(x for x in array_programs.EXPRESSIONS if not NOT_PREPARED.search(x)),
        *("np.roll({x}, 2)", "np.roll({x}, -1, -1)", "np.split({x}, 2)[1]", "{x}[0, 1] * {y}"),
        *("np.full({x}.shape, {k})", "np.pad({x}, 1, constant_values={k})", "np.zeros((6, 6))"),
        *("np.arange(6) * {x}", "np.meshgrid({x}[0], {y}[0])[1]", "np.round({x} / 4)"),
    ],
    "statements": [
        *(x for x in array_programs.STATEMENTS if not NOT_PREPARED.search(x)),
        *("poke(1)", "G[1:] *= 2", "{v}[1, 2] += {k}", "{v}[{v} > 0] = {x}[0, 0]"),
        "np.subtract({x}, {k}, out={x}, where={y} > 0)",
    ],
}
PYTORCH = {
    "slices": [x for x in array_programs.SLICES if x != "[::-1]"],
    "expressions": [
        *(f"{{x}} {op} {{y}}" for op in ["+", "-", "*", "+", "-", "*", "/", "<", "==", "&"]),
        *("{x} * {k}", "{k} - {x}", "-{x}", "{x}.abs()", "{x} ** 2", "scaled({x})", "{x}", "{x}"),
        *("torch.maximum({x}, {y})", "torch.where({x} > {k}, {y}, {k})", "{x}.clamp(-3, {k})"),
        *("torch.add({x}, {y}, alpha=2)", "torch.relu({x})", "{x}.masked_fill({y} > 0, {k})"),
        *("{x}.t()", "{x}.mT", "{x}.reshape(-1)", "{x}.view(2, -1)", "{x}.flatten()", "{x}[None]"),
        *("{x}.contiguous()", "{x}.clone()", "{x}.detach()", "{x}.data", "{x}.expand(2, -1, -1)"),
        *("{x}.float()", "{x}.to(torch.float64)", "({x} > 0).short()", "{x}.diagonal()"),
        *("{x}.chunk(2, -1)[1]", "{x}.split([1, 5])[1]", "{x}.unbind(-1)[2]", "{x}.flip(-1)"),
        *("torch.zeros_like({x})", "torch.full_like({x}, {k})", "{x}.new_ones(6, 6)"),
        *("torch.ones({x}.shape)", "torch.full((6, 6), {k})", "{x}.new_full((6,), {k})"),
        *("torch.cat([{x}, {y}], -1)", "torch.stack([{x}, {y}])", "torch.vstack(({x}, {y}))"),
        *("{x}.roll(2)", "{x}.roll((1, -2), (0, 1))", "torch.nn.functional.pad({x}, (2, -1))"),
        *("torch.diff({x})", "torch.outer({x}[0], {y}[0])", "torch.arange(6) * {x}"),
        "torch._foreach_mul([{x}, {y}], [{k}, 2])[0]",
    ],
    "statements": [
        *["{new} = {e}"] * 10,
        *["{x}[...] = {e}"] * 3,
        *("{x}.copy_({y})", "{x}[...] = {k}", "{x}[...] += {y}", "{x}.mul_({k})", "{v} -= {e}"),
        *("{x}.fill_({k})", "{x}.zero_()", "{x}[{y} > 0] = {k}", "{v}[0] = {v}[-1] + 1"),
        *("torch.add({x}, {y}, out={v}) if {v}.shape == {x}.shape == {y}.shape else 0", "poke(1)"),
        *("{x}.mul_(2).addcmul_({y}, {y}, value={k})", "{v}.data -= {k}", "{x}.clamp_min_({k})"),
        *("torch._foreach_add_([{x}, {v}], {k})", "for row in {v}: row += {k}"),
        "for _ in range(3): {v}[1:-1] = {v}[2:] - {v}[:-2]",
    ],
}
LAUNCHER = """
def step(a, b, c, m, items, k):
    return program(a, b, c, m, o, items, k)
"""


def world(xp, seed):
    """The last argument is a number."""
    names, (a, b, c, m, o, items, _) = array_programs.world(seed)
    if xp is torch:
        tensors = {}

        def tensor(x):
            return tensors.setdefault(id(x), torch.from_numpy(x))

        a, b, c, m, o.u, items[0], names["G"], names["H"] = map(
            tensor, (a, b, c, m, o.u, items[0], names["G"], names["H"])
        )
    return names | {"torch": torch, "o": o}, (a, b, c, m, o, items, 3)


def as_numpy(values):
    arrays = {}
    return [arrays.setdefault(id(x), x.numpy()) if torch.is_tensor(x) else x for x in values]


def outcome(xp, seed, source, *, is_prepared):
    """The results of two calls, and all that they could write to."""
    names, (a, b, c, m, o, items, _) = world(xp, seed)
    exec(source + LAUNCHER, names)
    step, given = names["step"], as_numpy([a, b, c, m, o.u, *items, names["G"], names["H"]])
    if is_prepared:  # On other values, which it must neither keep nor change.
        saved = [x.copy() for x in given]
        for x in given:
            x[...] = 1
        step = lw.prepare(step, a, b, c, m, items, 3)
        assert all((x == 1).all() for x in given)
        for x, values in zip(given, saved, strict=True):
            x[...] = values
    return as_numpy([*step(a, b, c, m, items, 2), *step(a, b, c, m, items, 4)]) + given


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("xp", [np, torch], ids=["numpy", "torch"])
@pytest.mark.parametrize("first", range(0, PROGRAMS, BATCH))
def test_a_launch_leaves_the_same_values_layouts_and_views(xp, first):
    compared = 0
    for seed in range(first, first + BATCH):
        source = generate(
            seed,
            functools.partial(world, xp),
            **(NUMPY if xp is np else PYTORCH),
            numbers=[-2, 0, 1, 5, "callback", "callback", "(callback + 1)"],
        )
        context = f"seed {seed}:{source[source.index('def program') - 1 :]}"
        try:
            wanted = outcome(xp, seed, source, is_prepared=False)
        except Exception as error:
            with pytest.raises((type(error), TypeError, ValueError, OverflowError)):
                outcome(xp, seed, source, is_prepared=True)
            continue
        try:
            got = outcome(xp, seed, source, is_prepared=True)
        except Exception as error:
            # PyTorch finds only some overlaps, and leaves the others' results undefined. `pad`
            # has no kernel for a reflection that is longer than the array.
            refusals = "overlap|single memory location" if xp is torch else "'pad' works"
            if re.search(refusals, str(error)):
                continue
            error.add_note(context)
            raise
        # Which zero `maximum` and `clip` pick varies among the frameworks' own loops.
        has_signs = not re.search("maximum|clip|clamp|relu", source)
        describe = functools.partial(described, signed_zeros=has_signs)
        assert [*map(describe, got)] == [*map(describe, wanted)], context
        assert sharing(got[3:]) == sharing(wanted[3:]), context
        assert [x[1] for x in sharing(got)] == [x[1] for x in sharing(wanted)], context
        compared += 1
    assert compared > BATCH // 3
