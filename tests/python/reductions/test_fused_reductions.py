"""A reduction shares a kernel with the work before and after it, and that changes no bit."""

import os
import random
import tracemalloc

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import lanewise as lw

from strategies import random_view
from support import assert_same, counting

PROGRAMS = int(os.environ.get("LANEWISE_TEST_REDUCTIONS", "400")) // 8
REDUCTIONS = "sum", "mean", "amax", "var", "softmax"
RNG = np.random.default_rng(0)
X, Y = RNG.uniform(1, 2, (2, 300, 200))


def chi_square(a, e):
    return ((a - e) ** 2 / e).sum()


def softmax(x, _):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def layer_norm(x, z):
    h = x + z
    return (h - h.mean(1)[:, None]) / np.sqrt(h.var(1, keepdims=True) + 1e-5)


def siblings(x, y):
    d = x * y
    return d.min(0), np.max(d, axis=0), np.add.reduce(d) * 2


def by_lanewise(x, y):
    return lw.softmax(x * y, 1) - lw.std(x, 1, keepdims=True)


def gaussian(p, q):
    p, q = p.reshape(-1, 3)[:700], q.reshape(-1, 3)[:900]
    return np.exp(-((p[:, None] - q) ** 2).sum(-1)).sum(1)


@pytest.mark.parametrize(
    ("function", "writes"),
    [
        (chi_square, 1),
        (softmax, 1),
        (layer_norm, 1),
        (siblings, 3),
        (by_lanewise, 1),
        (gaussian, 1),
    ],
)
def test_fuse_makes_one_kernel_that_stores_only_the_results(function, writes):
    fused = lw.fuse(function)
    assert_close(fused(X, Y), function(X, Y), rtol=1e-12, atol=1e-12)
    (kernel,) = fused.explain(X, Y).kernels
    assert kernel.writes == writes


def test_a_sum_over_a_broadcast_pair_stores_no_pairs():
    x = np.linspace(0, 1, 3000)
    fused = lw.fuse(lambda x: np.abs(x[:, None] - x).sum())
    fused(x)
    lw.empty_pool()
    tracemalloc.start()
    total = fused(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == pytest.approx(3000 * 3001 / 3)
    assert peak + lw.stats()["pooled_bytes"] < 1 << 20


def forces(p, _):
    d = p[:, None] - p
    return (d * (((d * d).sum(-1) + 0.1) ** -1.5)[..., None]).sum(1)


def margins(p, q):
    pair = lw.exp(-((p[:, :1] - q[:, 0]) ** 2))
    pair *= q[:, 1]
    return pair.sum(0), (pair * p[:, 2:]).max(1), pair.mean(1)


def forces_and_energies(p, q):
    d = p[:, None] - q
    r = ((d * d).sum(-1, keepdims=True) + 0.1) ** 0.5
    return (d / (r * r * r)).sum(1), (1 / r).sum(0)


@pytest.mark.parametrize(
    ("function", "kernels"), [(forces, 1), (margins, 2), (forces_and_energies, 2)]
)
def test_reductions_over_different_axes_store_no_pairs(function, kernels):
    p, q = RNG.normal(size=(2, 700, 3))
    fused = lw.fuse(function)
    assert_close(fused(p, q), function(p, q), rtol=1e-10, atol=1e-10)
    assert len(fused.explain(p, q).kernels) == kernels
    lw.empty_pool()
    tracemalloc.start()
    fused(p, q)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + lw.stats()["pooled_bytes"] < 1 << 20


@pytest.mark.filterwarnings("ignore")
def test_the_compile_backend_stores_no_pairs_of_bodies():
    torch.compiler.reset()
    compiled = torch.compile(forces, backend="lanewise", fullgraph=True, dynamic=True)
    for bodies in (50, 81):
        p = torch.from_numpy(RNG.normal(size=(bodies, 3)))
        with counting() as moved:
            result = compiled(p, None)
        assert_close(result, forces(p, None))
        assert moved["launches"] == 1


@pytest.mark.parametrize("shape", [(300, 200), (1000, 5), (3, 40_001)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_lookup_shares_a_kernel_with_reductions(shape, axis):
    def function(table, image):
        values = table[image]
        return values / values.sum(axis, keepdims=True)

    table, image = RNG.integers(1, 99, 256).astype("f"), RNG.integers(0, 256, shape, np.uint8)
    fused = lw.fuse(function)
    assert_same(fused(table[::-1], image), function(table[::-1], image))
    assert len(fused.explain(table[::-1], image).kernels) == 1


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64"])
@pytest.mark.parametrize("length", [8, 40, 64, 72, 257, 1000, 20_003])
def test_sums_in_registers_have_the_bits_of_plain_sums(dtype, length):
    def function(x, y):
        product = lw.mul(x, y)
        return product, lw.sum(product, 1), lw.sum(lw.sub(x, lw.amax(product, 1, keepdims=True)), 1)

    x, y = (RNG.normal(size=(2, 11, length + 3)) * 3).astype(dtype)[..., 3:]
    for ours, wanted in zip(lw.prepare(function, x, y)(x, y), function(x, y), strict=True):
        assert_same(ours, wanted)


def scaled_in_place(x, z):
    x *= lw.sum(x * z, 1, keepdims=True)
    return x


@pytest.mark.parametrize("function", [softmax, layer_norm, by_lanewise, scaled_in_place])
@pytest.mark.parametrize(("rows", "length"), [(1999, 1024), (701, 300), (20_001, 64)])
def test_passes_that_are_pipelined_change_no_bit(function, rows, length):
    """Twenty rows are too few for a pipeline."""
    x, z = RNG.normal(size=(2, rows, length + 1))[..., 1:]
    fused = lw.fuse(function)
    parts = [fused(x[i : i + 20].copy(), z[i : i + 20]) for i in range(0, rows, 20)]
    assert_same(fused(x, z), np.concatenate(parts))


def test_an_array_that_was_summed_keeps_its_values():
    def function(a, b):
        a += 1
        kept = (a * b)[::2] + 1
        first = kept.sum()
        a *= 2
        before = a - b
        b += 3
        return first, before.max(), kept.mean(), kept, before

    assert_close(lw.fuse(function)(X.copy(), Y.copy()), function(X.copy(), Y.copy()))


def random_program(seed):
    rng = random.Random(seed)
    shape = tuple(rng.choice([1, 2, 3, 3, 20, 70, 300]) for _ in range(rng.choice([1, 2, 2, 3])))
    shape = shape if np.prod(shape) < 200_000 else shape[:2]
    shape = rng.choice([shape, shape, shape, (90_000,), (2, 50_000)])
    shapes = shape, shape, tuple(rng.choice([1, n]) for n in shape)
    arrays = [np.empty_like(random_view(rng, "float32", x)) for x in shapes]
    for x in arrays:
        x[...] = np.random.default_rng(seed).normal(size=x.shape)
    usual = rng.choice([None, *range(len(shape))])

    steps = []
    for count in range(3, rng.randint(5, 12)):
        axis = usual if rng.random() < 0.8 else rng.randrange(len(shape))
        names = REDUCTIONS if rng.random() < 0.4 else ("sub", "mul", "maximum")
        operands = count - rng.randint(1, 2), rng.randrange(count)
        steps.append((rng.choice(names), *operands, axis, rng.random() < 0.3))

    def program(*given):
        known = list(given)
        for name, first, second, axis, is_in_place in steps:
            op, a, b = getattr(lw, name), known[first], known[second]
            if name in REDUCTIONS:
                known.append(op(a, axis, keepdims=True))
            else:
                fits = is_in_place and np.broadcast_shapes(a.shape, b.shape) == b.shape
                known.append(op(a, b, out=b if fits else None))
        return [lw.neg(known[-1]), lw.neg(known[seed % len(known)])]

    return program, arrays


@pytest.mark.parametrize("first", range(0, PROGRAMS, 10))
def test_a_prepared_program_has_the_bits_of_its_calls(first):
    for seed in range(first, first + 10):
        program, arrays = random_program(seed)
        copies = [x.copy() for x in arrays]
        ours = [*lw.prepare(program, *arrays)(*arrays), *arrays]
        for result, wanted in zip(ours, [*program(*copies), *copies], strict=True):
            assert_same(result, wanted)


def rms_norm(x, w):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * w


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("function", "dynamic"),
    [
        (lambda x, w: (x * w).softmax(-1) * 2, True),
        (lambda x, w: functional.layer_norm(x + 1, (8,), w, w), True),
        (lambda x, w: functional.layer_norm(x.bfloat16(), (8,)), False),
        (rms_norm, False),
        (lambda x, w: ((x - w) ** 2).sum().sqrt(), True),
        (lambda x, w: (*(x.T * 2).max(1), (x.T * 2).argmin(1)), False),
        (lambda x, w: (*torch.var_mean(x + w, 0), (x + w).logsumexp(0)), False),
        (lambda x, w: lw.vector_norm(x + w, 1, -1), False),
    ],
)
def test_the_compile_backend_makes_one_kernel(function, dynamic):
    torch.compiler.reset()
    torch.manual_seed(0)
    compiled = torch.compile(function, backend="lanewise", fullgraph=True, dynamic=dynamic)
    for rows in (6, 70) if dynamic else (6,):
        x, w = torch.randn(rows, 8), torch.randn(8)
        with counting() as moved:
            result = compiled(x, w)
        assert_close(result, function(x, w), check_stride=True)
        assert moved["launches"] == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("function", "kernels"),
    [(lambda x, b: (x * b).tanh(), 1), (lambda x, b: (x + b).softmax(1).log_softmax(1), 2)],
)
def test_the_gradient_of_a_broadcast_input_is_summed_in_the_backward_kernel(function, kernels):
    torch.compiler.reset()
    torch.manual_seed(0)
    inputs = torch.randn(30, 20, requires_grad=True), torch.randn(20, requires_grad=True)
    result, seed = torch.compile(function, backend="lanewise")(*inputs), torch.randn(30, 20)
    with counting() as moved:
        gradients = torch.autograd.grad(result, inputs, seed)
    assert_close(gradients, torch.autograd.grad(function(*inputs), inputs, seed))
    assert moved["launches"] == kernels


@pytest.mark.parametrize("function", [chi_square, softmax, layer_norm, siblings, gaussian])
def test_prepare_takes_numpys_reductions(function):
    assert_close(lw.prepare(function, X, Y)(Y, X), function(Y, X), rtol=1e-12, atol=1e-12)


def prepared(function):
    return lambda *args: lw.prepare(function, *args)(*args)


@pytest.mark.parametrize("decorate", [lw.fuse, prepared])
@pytest.mark.parametrize(("shape", "axis"), [((1, 2500), 0), ((2500, 1), 1), ((2500,), ())])
def test_work_on_rows_of_one_element_does_not_see_a_later_write(decorate, shape, axis):
    def function(x):
        centred = x - x.min(axis, keepdims=True)
        x += 3
        return centred

    x = np.arange(2500.0).reshape(shape)
    assert not decorate(function)(x).any()
    assert x.min() == 3


@pytest.mark.parametrize("decorate", [lw.fuse, prepared])
def test_a_reduction_of_a_broadcast_view_has_numpys_strides(decorate):
    def function(x):
        wide = np.broadcast_to(x, (2, *x.shape))
        of_copies = np.count_nonzero(wide, 1), np.nansum(wide, 1)
        return wide.max(1), wide.sum(2), np.logical_or.reduce(wide, 1), *of_copies

    for x in X.round(), X.round().T:
        for actual, expected in zip(decorate(function)(x), function(x), strict=True):
            assert_same(actual, expected)
            assert actual.strides == expected.strides


def test_a_program_gives_a_scalar_where_a_direct_call_does():
    def function(x):
        total = kept = lw.sum(x)
        total += 1
        return total, kept, lw.argmax(X)

    x = np.ones(5)
    for actual, expected in zip(lw.prepare(function, x)(x), function(x), strict=True):
        assert (type(actual), actual) == (type(expected), expected)


def test_prepare_takes_pytorchs_reductions():
    def function(x, w):
        normed = functional.layer_norm(rms_norm(x, w), (200,), w).softmax(1)
        return normed, *x.max(0), x.norm(), lw.std(x, 1), torch.logsumexp(x, 0)

    x, w = torch.from_numpy(X), torch.from_numpy(Y[0])
    assert_close(lw.prepare(function, x, w)(x * 2, w), function(x * 2, w))


def test_a_program_reduces_and_writes_arrays_that_are_not_its_arguments():
    weights = np.ones(5)

    def function(x):
        totals = np.zeros(2)
        lw.sum(x, 1, out=totals)
        return totals / lw.sum(weights) + weights.max()

    program = lw.prepare(function, np.zeros((2, 5)))
    weights[:] = 2
    assert program(np.full((2, 5), 4.0)).tolist() == [4, 4]
