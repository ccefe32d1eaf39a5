"""A dense table of 256 bytes is read by shuffles, and any other a lane at a time."""

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise._formula.probes import assembly

from support import assert_same

RNG = np.random.default_rng(0)
IMAGE = np.concatenate([np.arange(256), RNG.integers(0, 256, 777)]).astype(np.uint8)
pick = lw.pointwise(lambda table, i: table[i])


@pytest.mark.parametrize("dtype", ["uint8", "int8", "bool"])
@pytest.mark.parametrize("size", [1, 255, 256, 300])
@pytest.mark.parametrize("step", [1, -1, 2])
def test_every_entry_is_found(dtype, size, step):
    table = RNG.integers(0, 2 if dtype == "bool" else 256, 600).astype(dtype)[::step][:size]
    image = np.minimum(IMAGE, min(size - 1, 255))
    assert_same(pick(table, image), table[image])
    assert_same(pick(table, image[:5]), table[image[:5]])


def test_an_index_past_a_shorter_table_raises():
    table, image = torch.arange(255, dtype=torch.uint8), torch.from_numpy(IMAGE)
    with pytest.raises(IndexError):
        lw.pointwise(lambda table, i: table[i.int()])(table, image)


@pytest.mark.parametrize("isa", ["avx512", "avx2", "sse2", "neon"])
def test_only_levels_with_the_shuffle_use_it(isa):
    assert ("pshufb" in assembly(pick, isa, IMAGE[:256], IMAGE)) == isa.startswith("avx")
