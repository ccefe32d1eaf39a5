"""Random Python functions, each held to itself without the decorator."""

import random

import numpy as np
import pytest
import torch

import lanewise as lw

import random_functions
from sweeps import SWEEP

SIZE = 7
COUNT = 1500 if SWEEP else 100


def outcome(function, xp, data, settings):
    """The results, and then the arrays afterwards, the gradients, and whether it wrote to one."""
    if xp is np:
        arrays = [x.copy() for x, _ in data]
        return function(arrays[0], arrays[-1], *settings), arrays, [], None
    leaves = [torch.tensor(x, requires_grad=needed) for x, needed in data]
    arrays = [x.clone() for x in leaves]
    results = function(arrays[0], arrays[-1], *settings)
    if results[0].requires_grad:
        (results[0] * torch.arange(SIZE)).sum().backward()
    gradients = [x.grad for x in leaves] + [x.requires_grad for x in results]
    return results, arrays, gradients, any(x._version for x in arrays)


def writes_to_an_argument(function, data, settings):
    arrays = [x.copy() for x, _ in data]
    for x in arrays:
        x.flags.writeable = False
    try:
        function(arrays[0], arrays[-1], *settings)
    except ValueError as error:
        return "read-only" in str(error)
    return False


@pytest.mark.parametrize("xp", [np, torch])
def test_a_function_does_what_it_did(xp):
    compared = refused = 0
    for seed in range(COUNT):
        rng = random.Random(seed)
        source = random_functions.write(rng, xp)
        function, names = random_functions.define(source, xp)
        formula = lw.pointwise(function)
        data = [
            (
                np.array([rng.uniform(-2, 2) for _ in range(SIZE)], rng.choice("fd")),
                rng.random() < 0.7,
            )
            for _ in range(rng.choice([1, 2, 2, 2]))
        ]
        for _ in range(3):
            random_functions.change_the_world(rng, names, SIZE)
            settings = random_functions.settings(rng)
            try:
                *expected, wrote = outcome(function, xp, data, settings)
            except RuntimeError as error:
                # Autograd cannot follow every write in place, and a kernel needs no saved value.
                assert "modified by an inplace" in str(error), source  # noqa: PT017
                continue
            try:
                if wrote or (xp is np and writes_to_an_argument(function, data, settings)):
                    with pytest.raises(TypeError, match=r"writes in place to '[xy]'"):
                        outcome(formula, xp, data, settings)
                    refused += 1
                else:
                    *got, _ = outcome(formula, xp, data, settings)
                    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-4)
                    compared += 1
            except BaseException as error:
                error.add_note(f"Seed {seed}, with {settings}:\n{source}")
                raise
    assert compared > 2 * COUNT
    assert refused > 0
