"""Reductions on a GPU, which give the CPU's bits."""

import functools
import gc

import pytest
import torch
import torch.nn.functional as functional

import lanewise as lw
from lanewise._formula.reductions import functions

from gpu import assert_as_on_cpu, driver, moved, needs_fake, needs_two
from support import assert_same, counting


def noise(*shape, dtype=torch.float32):
    drawn = torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)))
    return (drawn if dtype.is_floating_point else drawn * 50).to(dtype)


def assert_by_a_kernel(function, x, **options):
    with counting() as moves:
        assert_as_on_cpu(function, x, **options)
    assert moves["launches"] == 2


SPECIAL = noise(6, 37)
SPECIAL[0, 5] = SPECIAL[0, 30] = torch.nan
SPECIAL[1, 7], SPECIAL[2, 36] = torch.inf, -torch.inf
SPECIAL[3] = torch.tensor([-0.0, 0.0]).repeat(19)[:37]
#: Enough for chunks, along the one row.
LONG = noise(33_333)


@pytest.mark.parametrize("name", sorted({*functions.__all__} - {"max", "min"}))
def test_each_function(name):
    assert_by_a_kernel(getattr(lw, name), SPECIAL, dim=1)


X = noise(24, 6, 16)
LAYOUTS = {
    "short rows": (X.view(-1, 3), 1),
    "rows of a warp": (X.view(-1, 256), 1),
    "rows of a block": (X.view(-1, 1152), 1),
    "rows past a block": (X.view(1, -1), 1),
    "unaligned": (X.view(-1)[1:2000], 0),
    "chunks": (LONG, 0),
    "leading axis": (X.view(24, -1), 0),
    "long and narrow": (X.view(-1, 3), 0),
    "chunks across": (LONG[: 1100 * 30].view(1100, 30), 0),
    "middle axis": (X, 1),
    "outer axes": (X, (0, 2)),
    "outer axes, with gaps": (X[:, ::2, :13], (0, 2)),
    "transposed": (X.view(48, 48).T, None),
    "expanded": (X[0, 0].expand(50, 16), 0),
    "deep": (X.view(-1)[:256].view([2] * 8), (0, 2, 4, 6)),
    "one element": (X[:, :1, 0], 1),
    "0-d": (X[0, 0, 0], None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    x, dim = LAYOUTS[layout]
    assert_by_a_kernel(lw.softmax, x, dim=dim)
    assert_by_a_kernel(lw.var, x, dim=dim, correction=0)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lw.mean, torch.float16),
        (lw.softmax, torch.bfloat16),
        (lw.argmin, torch.float64),
        (lw.sum, torch.int8),
        (lw.amin, torch.int16),
        (lw.argmax, torch.uint8),
        (lw.amax, torch.bool),
        (lw.std, torch.complex64),
    ],
)
def test_dtypes(function, dtype):
    assert_by_a_kernel(function, noise(5, 200, dtype=dtype), dim=1)


def test_the_first_of_equal_extremes_wins_across_chunks():
    x = torch.zeros_like(LONG)
    x[[9000, 9001, 20_000]] = 1
    assert lw.argmax(moved(x)).item() == 9000


@needs_two
def test_another_gpu():
    assert_as_on_cpu(lw.sum, LONG, device="cuda:1")


def test_offsets_past_32_bits():
    sparse = torch.empty(2 * (2**30 + 1) + 1, dtype=torch.uint8, device="cuda")[:: 2**30 + 1]
    lw.add(torch.tensor([3, 9, 5], dtype=torch.uint8).cuda(), 0, out=sparse)
    assert lw.argmax(sparse).item() == 1


def test_in_place():
    for x in (X.view(24, -1), LONG):
        there = moved(x.clone())
        assert lw.softmax(there, -1, out=there) is there
        assert_same(there.cpu(), lw.softmax(x, -1))


def test_on_a_stream_even_over_empty_rows():
    stream, x, empty = lw.Stream("cuda"), moved(LONG), moved(X)[:3, :0, 0]
    with stream:
        results = lw.sum(x), lw.prod(empty, 1), lw.logsumexp(empty, 1)
    stream.synchronize()
    assert [y.tolist() for y in results] == [lw.sum(LONG).item(), [1] * 3, [-torch.inf] * 3]


def test_pytorchs_graph_keeps_the_scratch():
    x, graph = moved(LONG.clone()), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = lw.var(x, correction=0)
    for turn in range(2):
        lw.mul(x, 2, out=x)
        lw.sum(x)
        graph.replay()
        assert_same(y.cpu(), lw.var(LONG * 2 ** (turn + 1), correction=0))


@needs_fake
def test_scratch_is_given_back_and_no_call_waits():
    def allocations():
        gc.collect()
        for _ in range(3):
            torch.cuda.synchronize()
            stream.synchronize()
        return driver.library.fake_allocations()

    x, out, stream = moved(LONG), moved(X[0, 0, 0].clone()), lw.Stream("cuda")
    total = functools.partial(lw.sum, x, out=out)
    with lw.capture(stream) as graph:
        total()
    del graph
    before = allocations()
    calls = driver.calls_of(total)
    assert calls.count("cuLaunchKernel") == 2
    assert not any("Synchronize" in name for name in calls)
    with lw.capture(stream) as graph:
        total()
    graph.replay()
    assert allocations() == before + 1
    del graph
    assert allocations() == before
    with driver.failing("cuMemAllocFromPoolAsync", 2), pytest.raises(MemoryError):
        total()


def normalised(x, z, weight, scale):
    y = x + z
    y = y - y.mean(-1, keepdim=True)
    spread = (y * y).mean(-1, keepdim=True)
    return y * torch.rsqrt(spread + 1e-5) * weight, spread * scale


@pytest.mark.parametrize("x", [X.view(24, -1), LONG[None]], ids=["held", "chunks"])
def test_a_program_fuses_both_sides(x):
    args = x, x.flip(1), x[0] * 2, torch.tensor(3.0)
    there = *map(moved, args[:3]), args[3]
    program = lw.prepare(normalised, *there)
    expected = lw.prepare(normalised, *args)(*args)
    for ours, wanted in zip(program(*there), expected, strict=True):
        assert_same(ours.cpu(), wanted)
    stream = lw.Stream("cuda")
    with lw.capture(stream) as graph:
        replayed = program(*there)
    graph.replay()
    stream.synchronize()
    assert_same(replayed[0].cpu(), expected[0])


def test_a_programs_reductions_of_different_sizes_share_launches():
    def norms(tensors):
        return [lw.vector_norm(x) for x in tensors]

    tensors = [LONG, LONG[:3000].clone(), LONG.flip(0)]
    there = [moved(x) for x in tensors]
    for ours, wanted in zip(lw.prepare(norms, there)(there), norms(tensors), strict=True):
        assert_same(ours.cpu(), wanted)


def test_the_backend_makes_one_kernel_of_a_norm_and_its_neighbours():
    def model(x, z, weight):
        return functional.layer_norm(x + z, weight.shape, weight).relu()

    args = X, X.flip(0), X[0, 0] + 2
    compiled = torch.compile(model, backend="lanewise", fullgraph=True)
    with counting() as moves:
        ours = compiled(*map(moved, args))
    assert moves["launches"] == 1
    assert_same(ours.cpu(), compiled(*args))
    torch.testing.assert_close(ours.cpu(), model(*args))


def test_a_lookup_feeds_a_sum():
    def looked_up(table, i):
        return (table[i] * 2).sum(-1)

    args = X[0, 0], torch.arange(5 * 300).view(5, 300) % 16
    there = (*map(moved, args),)
    assert_same(lw.prepare(looked_up, *there)(*there).cpu(), lw.sum(args[0][args[1]] * 2, -1))


def test_a_bad_index_leaves_out_as_it_was():
    pick, out = lw.pointwise(lambda table, i: table[i]), torch.full((3,), -1.0).cuda()
    table = torch.arange(4.0).cuda()
    with pytest.raises(IndexError):
        pick(table, torch.tensor([1, 4, 2]).cuda(), out=out)
    assert out.tolist() == [-1] * 3
    args = table, torch.tensor([1, 4, 2]).cuda(), out
    with pytest.raises(IndexError):
        lw.prepare(lambda table, i, out: pick(table, i, out=out), *args)(*args)
    assert out.tolist() == [-1] * 3
    assert pick(table, torch.tensor([1, 3, 2]).cuda(), out=out).tolist() == [1, 3, 2]


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda t, i, j: t[i] + t.gather(0, j), IndexError),
        (lambda t, i, j: t.gather(0, j) + t[i], RuntimeError),
    ],
)
def test_of_two_errors_that_of_the_earlier_op_is_raised(function, error):
    for first, second in [(0, 0), (0, 4000), (4000, 0)] * 3:
        i, j = torch.zeros(2, 5000, dtype=torch.int64)
        i[first] = j[second] = 3
        with pytest.raises(error, match="out of bounds"):
            lw.pointwise(function)(torch.ones(3).cuda(), moved(i), moved(j))
