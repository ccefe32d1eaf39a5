"""Tables that a formula reads at computed indices."""

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import torch

import lanewise as lw
from lanewise._formula.probes import interpret

from support import assert_same, command, counting, python

RNG = np.random.default_rng(0)
pick = lw.pointwise(lambda table, i: table[i])


def check(function, *args):
    """It is one kernel, which gives what the function does and what the interpreter does."""
    formula, expected = lw.pointwise(function), function(*args)
    with counting() as moved:
        found = formula(*args)
    assert moved["launches"] == 1
    assert_same(found, expected)
    assert_same(interpret(formula, *args), expected)


@pytest.mark.parametrize(
    ("dtype", "index_dtype"),
    [
        *[("uint8", "uint8"), ("float32", "uint8"), ("bool", "int8"), ("float16", "uint16")],
        *[("int64", "int32"), ("complex128", "uint32"), ("float64", "uint64")],
        (ml_dtypes.float8_e5m2, "int64"),
    ],
)
def test_each_width_of_table_and_of_index_in_any_layout(dtype, index_dtype):
    values = RNG.integers(0, 100, 300) * (1 + 2j if dtype == "complex128" else 1)
    table = values.astype(dtype)
    least = -100 * np.issubdtype(index_dtype, np.signedinteger)
    index = RNG.integers(least, 100, (37, 131)).astype(index_dtype)
    for each, indices in [(table, index), (table[::-3], index.T), (table[:100], index[:, 5])]:
        check(lambda table, i: table[i], each, indices)


def test_a_table_from_outside_is_read_at_each_call_and_has_no_part_in_the_shape():
    gamma = (np.linspace(0, 1, 256) ** 0.45 * 255).astype(np.uint8)
    image = RNG.integers(0, 256, (90, 70, 3), dtype=np.uint8)
    correct = lw.pointwise(lambda x: gamma[x // 2] + gamma[::-1][x])
    assert_same(lw.pointwise(lambda x: (gamma * 2)[x])(image), (gamma * 2)[image])
    for _ in range(2):
        assert_same(correct(image), gamma[image // 2] + gamma[::-1][image])
        gamma[:] = gamma[::-1].copy()


def test_several_dimensions_several_lookups_and_a_table_that_is_also_broadcast():
    table, i, j = RNG.random((5, 7, 3)), RNG.integers(-5, 5, (40, 1)), RNG.integers(0, 7, 33)
    check(lambda t, i, j: t[i, j, 2] - t[0, j, i % 3], table[::-1], i, j)
    x, order = RNG.random(50), RNG.permutation(50)
    assert_same(lw.pointwise(lambda x, i: x * pick(x, i[i]))(x, order), x * x[order[order]])


def test_a_long_formula_and_a_lookup_that_a_broadcast_repeats():
    def long(table, i):
        y = table[i]
        for k in range(200):
            y = y * 0.5 + k - table[i - 1]
        return y

    table, i = RNG.random(9), RNG.integers(0, 9, 100)
    check(long, table, i)
    for indices in (i, i[:, None], np.array(3)):
        check(lambda table, i, x: table[i] * x, table, indices, RNG.random((100, 100)))


@pytest.mark.parametrize("shape", [(24,), (2, 3, 4)])
@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_numpys_take(shape, mode):
    indices = np.arange(-24, 24) if mode == "raise" else np.arange(-60, 60)
    check(lambda t, i: np.take(t, i, mode=mode), RNG.random(shape).T, indices)
    check(lambda t, i: t.take(i, mode=mode), RNG.random(shape), indices)


POINTS = np.concatenate([np.arange(-2, 12, 0.25), [np.nan, np.inf, -np.inf]])


@pytest.mark.parametrize("size", [1, 2, 7, 8])
def test_numpys_searches(size):
    edges = np.sort(RNG.integers(0, 10, size)).astype(np.float32)
    for side in ("left", "right"):
        for table in (edges, np.append(edges[1:], np.float32("nan"))):
            check(lambda t, x, side=side: np.searchsorted(t, x, side), table, POINTS)
        for bins in (edges, edges[::-1]):
            check(lambda x, b, side=side: np.digitize(x, b, side == "left"), POINTS, bins)
    values = RNG.choice([1.5, -7, 0.1, np.inf, 4], size)
    check(lambda x, xp, fp: np.interp(x, xp, fp), POINTS, edges, values)
    check(lambda x: np.interp(x, [0, 3, 9], [1, 2, -0.3], left=-1, right=size), POINTS)


def test_a_search_of_nothing_and_one_kernel_for_tables_of_like_size():
    search = lw.pointwise(lambda table, x: table.searchsorted(x))
    assert not search(np.ones(0), POINTS).any()
    search(np.arange(8.0), POINTS)
    with counting() as moved:
        assert_same(search(np.arange(15.0), POINTS), np.arange(15.0).searchsorted(POINTS))
    assert moved["compiles"] == 0


def test_pytorchs_lookups():
    table, x = torch.from_numpy(RNG.random((6, 9), np.float32)), torch.from_numpy(POINTS)
    i = torch.from_numpy(RNG.integers(0, 6, (5, 4)))
    check(lambda t, i: t[i.to(torch.uint8).long()], table[0].bfloat16(), i)
    check(lambda t, i: t[i, -i.int()], table, i)
    check(lambda t, i: torch.take(t, -7 * i), table.T, i)
    check(lambda t, i: t.index_select(0, i), table[:, 2], i[0])
    for dim in (0, -1):
        check(lambda t, i, dim=dim: torch.gather(t, dim, i), table, i)
    check(lambda t, i, y: t.gather(1, i) + y, table, i[:1], torch.ones(2, 3, 4))
    edges = torch.tensor([0, 1, 1, 4, 9])
    check(lambda t, x: torch.searchsorted(t, x, side="right"), edges, x)
    check(lambda x, t: torch.bucketize(x, t, out_int32=True), x, edges)


@pytest.mark.parametrize("bad", [10, -11, 2**40, -(2**63)])
@pytest.mark.parametrize("place", [0, 77, 99_999])
def test_an_index_out_of_bounds_raises_and_reads_nothing_there(bad, place):
    indices, out = np.zeros(100_000, np.int64), np.zeros(100_000)
    indices[place] = bad
    around = np.full(30, np.nan)
    around[10:20] = 1
    with pytest.raises(IndexError, match="an index is out of bounds"):
        pick(around[10:20], indices, out=out)
    assert not np.isnan(out).any()


@pytest.mark.parametrize(
    ("function", "table", "index"),
    [
        (lambda t, i: t[i], np.ones(255), np.uint8([255])),
        (lambda t, i: t[i], np.ones(0), np.array([0])),
        (lambda t, i: t[i], np.ones(3), np.array([1.0])),
        (lambda t, i: t[i, i], np.ones((5, 2)), np.array([2])),
        (lambda t, i: np.take(t, i), np.ones((2, 2)), np.array([-5])),
        (lambda t, x: np.digitize(x, t), np.array([1, 3, 2]), np.ones(2)),
        (lambda t, x: np.interp(x, t, [1, 2]), np.ones(3), np.ones(2)),
        (lambda t, i: t[i], torch.ones(3), torch.tensor([3])),
        (lambda t, i: t.take(i), torch.ones(3), torch.tensor([1], dtype=torch.int16)),
        (lambda t, i: t.index_select(0, i), torch.ones(3), torch.tensor([-1])),
        (lambda t, i: t.gather(0, i), torch.ones(3), torch.tensor([-1])),
        (lambda t, i: t.gather(0, i), torch.ones(3, 1), torch.tensor([[0, 0]])),
    ],
)
def test_errors_are_the_frameworks(function, table, index):
    with pytest.raises((IndexError, ValueError, RuntimeError)) as expected:
        function(table, index)
    with pytest.raises(expected.type):
        lw.pointwise(function)(table, index)


def test_no_index_needs_no_table():
    assert pick(np.ones(0), np.ones((0, 3), int)).shape == (0, 3)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda t, i: t[i], "fewer indices than a table has dimensions"),
        (lambda t, i: (t + 1)[i, i], "a table that is computed from an argument"),
        (lambda t, i: lw.grad(t[i, i], t), "a lookup has no derivative with respect to 'table'"),
    ],
)
def test_what_is_refused(function, words):
    with pytest.raises(TypeError, match=words):
        lw.pointwise(function)(np.ones((2, 2)), np.ones(2, int))


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_a_table_that_the_output_overwrites_is_read_first(wrap):
    x, order = wrap(np.arange(5000.0)), wrap(np.arange(5000)[::-1].copy())
    pick(x, order, out=x)
    assert x.tolist() == order.tolist()


def test_containers_keep_their_own_rules():
    labelled = pd.Series([10.0, 20.0], index=[1, 0])
    assert pick(labelled, np.array([0, 1])).tolist() == [20, 10]
    shifted = lw.pointwise(lambda table, i, x: table[i] + x)
    assert shifted(np.arange(3.0), np.array([2, 0]), labelled).tolist() == [12, 20]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_gradients_pass_beside_a_lookup_and_to_its_table():
    def scaled(table, i, x):
        return table[i] * x.sin()

    formula, i = lw.pointwise(scaled), torch.tensor([2, 0, 2, 1])
    table, x = (torch.from_numpy(RNG.random(n)).requires_grad_() for n in (3, 4))
    assert torch.autograd.gradcheck(formula, (table.detach(), i, x), check_forward_ad=True)
    assert torch.autograd.gradcheck(formula, (table, i, x))
    with counting() as moved:
        formula(table, i, x)
    assert moved["launches"] == 1
    table, x = table.detach(), x.detach()
    torch.testing.assert_close(*torch.func.jvp(lambda t: formula(t, i, x), (table,), (table,)))
    for dims, args in [
        ((0, None, None), (table.expand(2, 3), i, x)),
        ((None, 0, 0), (table, i, x)),
    ]:
        torch.testing.assert_close(*(torch.vmap(f, dims)(*args) for f in (formula, scaled)))
    assert formula(*(y.to("meta") for y in (table, i, x))).shape == (4,)


def test_in_a_compiled_graph():
    table, i = torch.arange(6.0), torch.tensor([[5, 0], [1, 1]])
    compiled = torch.compile(lambda t, i: pick(t * 2, i) + 1, backend="lanewise", fullgraph=True)
    assert_same(compiled(table, i), table[i] * 2 + 1)
    traced = torch.fx.experimental.proxy_tensor.make_fx(lambda t, i: pick(t, i) + 1)(table, i)
    assert_same(torch.compile(traced, backend="lanewise")(table, i), table[i] + 1)


def test_in_a_program_with_other_arrays_and_numbers_at_each_launch():
    scaled_pick = lw.pointwise(lambda t, i, s: t[i] * s)

    def step(table, i, scale):
        scaled = lw.mul(table, scale)
        pick(scaled, i, out=scaled)
        return lw.add(scaled_pick(scaled, i, scale), 1)

    with lw.prepare(step, np.ones(900), np.zeros(900, int), 1.0) as program:
        for scale in (2.0, 3.0):
            table, i = RNG.random(900), RNG.permutation(900)
            assert_same(program(table, i, scale), (table * scale)[i][i] * scale + 1)


def test_on_a_stream_and_under_fuse():
    def steps(table, image):
        doubled = table * 2
        first = pick(doubled, image)
        doubled += 1
        return first - pick(doubled[::-1], image)

    table, image = RNG.random(1 << 16), RNG.integers(0, 256, 1 << 17, dtype=np.uint8)
    assert_same(lw.fuse(steps)(table, image), steps(table, image))
    with lw.Stream() as stream:
        found = pick(lw.mul(table, 2), image)
        pick(table[:9], image)
    with pytest.raises(IndexError):
        stream.synchronize()
    assert_same(found, (table * 2)[image])


@pytest.mark.parametrize(
    "function",
    [
        lambda t, i, x: t[i] * x,
        lambda t, i, x: t[::2].take(i + np.int16(9), mode="wrap") - np.take(t[:9], i, mode="clip"),
        lambda t, i, x: np.interp(x * 2, t, t[::-1], right=7) + 1,
        lambda t, i, x: np.searchsorted(t, x, "right") + np.digitize(x, [0.5, 0.2, 0.1]),
        lambda t, i, x: np.digitize(x, t + 0),
    ],
)
def test_fuse_makes_kernels_of_lookups_that_cannot_fail(function):
    args = np.sort(RNG.random(300)), RNG.integers(0, 256, 1 << 17, np.uint8), RNG.random(1 << 17)
    fused = lw.fuse(function)
    with counting() as moved:
        assert_same(fused(*args), function(*args))
    assert moved["launches"] > 0


def test_fuse_leaves_errors_to_numpy():
    table, indices = RNG.random(1 << 17), np.full(1 << 17, 1 << 17)
    with pytest.raises(IndexError, match="index 131072 is out of bounds"):
        lw.fuse(lambda t, i: (t * 2)[i])(table, indices)
    with pytest.raises(ValueError, match="monotonically"):
        lw.fuse(lambda t, x: np.digitize(x, t * 2))(table, table)


def rewrites_its_table(table, image):
    """Each view has the shape of the loop, so only the lookups keep the calls apart."""
    doubled = table * 2
    first = doubled[image] + doubled
    doubled += first
    table[:] = doubled[image[::-1]] - table[image]
    return first


@pytest.mark.parametrize(
    ("function", "launches"),
    [
        (lambda t, i: t[i // 2 + 1] * 2 + t[i], 1),
        (lambda t, i: np.interp(i * 0.5, [0, 99], [1, 7]) - t, 1),
        (lambda t, i: (t + 1)[i] * t, 2),
        (lambda t, i: (t[i] * 2)[::-1] + 1, 1),
        (lambda t, i: (t[i] * 2).max(), None),
        (lambda t, i: t[:256][i[:1000, None]] + t[:99], None),
        (rewrites_its_table, None),
    ],
)
def test_fuse_joins_a_lookup_with_its_neighbours_but_not_with_a_write_to_its_table(
    function, launches
):
    table, image = RNG.random(1 << 17), RNG.integers(0, 256, 1 << 17, np.uint8)
    ours = table.copy()
    with counting() as moved:
        found = lw.fuse(function)(ours, image)
    assert_same(found, function(table, image))
    assert_same(ours, table)
    assert launches in (None, moved["launches"])


def test_a_bundle_of_a_record_serves_lookups_and_draws(tmp_path):
    program = """if True:
        import numpy as np, lanewise as lw
        noisy = lw.pointwise(lambda t, i, x: t[i] * x + lw.rand(seed=1))
        for x in np.ones(99), np.ones((300, 99)):
            print(noisy(np.arange(5.0), np.arange(99) % 5, x).sum())
    """
    record, bundle = tmp_path / "work.jsonl", tmp_path / "work.lwb"
    recorded = python("-c", program, LANEWISE_RECORD=record)
    assert command("precompile", record, "-o", bundle).returncode == 0
    served = python("-c", program, LANEWISE_BUNDLE=bundle, LANEWISE_STRICT=1)
    assert (served.returncode, served.stdout, served.stderr) == (0, recorded.stdout, "")
