"""What a bad index leaves behind, and which error it gives."""

import numpy as np
import pytest
import torch

import lanewise as lw

from support import assert_same, counting

pick = lw.pointwise(lambda table, i: table[i])
TABLE = np.arange(10.0)


@pytest.mark.parametrize("size", [3, 100_000])
def test_out_is_written_only_if_each_index_is_good(size):
    indices, whole = np.arange(2 * size).reshape(2, size) % 10, np.full((size, 4), -1, np.float32)
    out = whole[::-1, ::2].T
    indices[1, -1] = 10
    with pytest.raises(IndexError):
        pick(TABLE, indices, out=out)
    assert (whole == -1).all()
    indices[1, -1] = 9
    assert pick(TABLE, indices, out=out) is out
    assert_same(out, TABLE[indices].astype(np.float32))
    assert (whole[:, 1::2] == -1).all()


def test_an_input_that_is_updated_is_kept_too():
    both = lw.pointwise(lambda x, table, i: (x + table[i], 2 * (x + table[i])))

    def add_to(x, table, i):
        return both(x, table, i, out=(x, None))[1]

    x = torch.ones(3)
    with pytest.raises(IndexError):
        add_to(x, torch.arange(4.0), torch.tensor([0, 1, 4]))
    assert (x.tolist(), x._version) == ([1, 1, 1], 0)
    assert add_to(x, torch.arange(4.0), torch.tensor([0, 1, 3])).tolist() == [2, 4, 8]
    assert (x.tolist(), x._version) == ([1, 2, 4], 1)


def assigns(x, table, i):
    x[...] = table[i]


def passes_out(x, table, i):
    pick(table, i, out=x)


@pytest.mark.parametrize("function", [assigns, passes_out])
@pytest.mark.parametrize("shape", [(), (2, 50_000)])
def test_a_program_keeps_the_argument_that_it_would_write(function, shape):
    x, indices = np.full(shape, -1.0), np.full(shape, 3)
    program = lw.prepare(function, x, TABLE, indices)
    indices.flat[-1] = 10
    with pytest.raises(IndexError):
        program(x, TABLE, indices)
    assert (x == -1).all()
    indices.flat[-1] = 9
    program(x, TABLE, indices)
    assert_same(x, np.asarray(TABLE[indices]))


def test_indices_may_be_replaced_by_what_they_find():
    indices, table = np.array([2, 0, 3]), np.array([7, 8, 9])
    with pytest.raises(IndexError):
        pick(table, indices, out=indices)
    assert indices.tolist() == [2, 0, 3]
    assert pick(table, indices[:2], out=indices[1:]).tolist() == [9, 7]


@pytest.mark.parametrize(("entries", "launches"), [(256, 1), (255, 2)])
def test_a_table_that_no_index_can_miss_needs_no_copy(entries, launches):
    with counting() as moves:
        pick(np.ones(entries), np.zeros(9, np.uint8), out=np.empty(9))
    assert moves["launches"] == launches


@pytest.mark.parametrize(
    "function", [lambda t, i, j: t[i] + t.gather(0, j), lambda t, i, j: t.gather(0, j) + t[i]]
)
def test_of_two_errors_that_of_the_earlier_op_is_raised(function):
    args = torch.ones(3), torch.tensor([0, 3]), torch.tensor([3, 0])
    with pytest.raises((IndexError, RuntimeError)) as expected:
        function(*args)
    with pytest.raises(expected.type):
        lw.pointwise(function)(*args)
