"""`torch.compile(backend="lanewise")`."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torch.testing import assert_close

import lanewise as lw

from support import counting, run_python
from sweeps import SWEEP

pytestmark = pytest.mark.filterwarnings("ignore")


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="lanewise", fullgraph=True, **options)


def kernels(ours, function, *args):
    """How many it launches, once its results are known to be eager's."""
    with counting() as moved:
        result = ours(*args)
    assert_close(result, function(*args), check_stride=True, equal_nan=True)
    return moved["launches"]


def rotate(x, angle):
    first, second = (x * 2).chunk(2, -1)
    return first * angle.sin() - second


@pytest.mark.parametrize(
    ("function", "count"),
    [
        (lambda x, b: functional.silu(x + b) * 2, 1),
        (lambda x, b: ((x + b).T.tanh().unsqueeze(0) * 3)[:, 1:].neg(), 1),
        (lambda x, b: (x.exp().view(-1) + 1).view(2, 24).sqrt(), 1),
        (lambda x, b: ((x + b).sin(), (x + b).cos()), 1),
        (lambda x, b: ((x * b).relu() @ x.T).sigmoid() + 1, 2),
        (lambda x, b: torch.where(x > 0, x.half(), 0).double() + (b > 0), 1),
        (lambda x, b: lw.hypot(x * 2, b) + 1, 1),
        (lambda x, b: x * b.exp(), 2),
        (lambda x, b: rotate(x, x.chunk(2, -1)[0]), 1),
        (lambda x, b: (x.sum() * 2 + (b / 0).long()).abs(), 2),
        (lambda x, b: x.sum(0), 0),
    ],
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_each_run_of_pointwise_ops_is_one_kernel(function, count, dynamic):
    x, b = torch.randn(6, 8), torch.randn(8)
    assert kernels(compiled(function, dynamic=dynamic), function, x, b) == count


def test_the_backward_is_fused_too():
    def function(x, y):
        return (x * y).tanh() * x.sigmoid()

    inputs = [torch.randn(5, 7, requires_grad=True) for _ in range(2)]
    result, seed = compiled(function)(*inputs), torch.randn(5, 7)
    with counting() as moved:
        ours = torch.autograd.grad(result, inputs, seed)
    assert_close(ours, torch.autograd.grad(function(*inputs), inputs, seed))
    assert moved["launches"] == 1


def test_one_graph_serves_every_size():
    def function(x, b):
        return ((x + b) / x.shape[0]).view(-1, 2).abs()

    ours = compiled(function, dynamic=True)
    assert kernels(ours, function, torch.randn(5, 6), torch.randn(6)) == 1
    with torch.compiler.set_stance("fail_on_recompile"):
        for rows, columns in ((3, 4), (70, 130)):
            assert kernels(ours, function, torch.randn(rows, columns), torch.randn(columns)) == 1


def test_writes_to_inputs_and_their_views_happen_in_order():
    def function(x, y):
        before = x * 2
        x[1].add_(y).neg_()
        return before + x

    x, y = torch.randn(3, 4), torch.randn(4)
    twin = x.clone()
    assert_close((compiled(function)(x, y), x), (function(twin, y), twin))


def test_a_result_never_shares_memory_that_eagers_would_not():
    x = torch.ones(3)
    first, second = compiled(lambda x: (x.clone(), x * 1))(x)
    assert len({x.data_ptr(), first.data_ptr(), second.data_ptr()}) == 3


def test_a_run_longer_than_one_kernel_holds():
    def function(*xs):
        total = xs[0]
        for step in range(150):
            total = (total + xs[step % len(xs)]).sin()
        return total

    assert 1 < kernels(compiled(function), function, *torch.rand(80, 9).double()) < 15


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * b.sum(0),
    lambda a, b: torch.where(a > b, a, 0.5),
    lambda a, b: a.T,
    lambda a, b: a.sin(),
    lambda a, b: a[1] - b,
    lambda a, b: a[:, :1].expand(4, 4) * 2,
    lambda a, b: a.reshape(2, 8).neg().reshape(4, 4),
    lambda a, b: torch.cat([a[2:] + 1, b[::2]]),
    lambda a, b: a.clone().mul_(b),
    lambda a, b: a.float().double(),
    lambda a, b: a @ b,
]


@settings(max_examples=settings().max_examples // (8 if SWEEP else 16))
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), *[st.integers(1, 4)] * 2), min_size=4, max_size=14)
)
def test_random_graphs(steps):
    def function(x, y):
        made = [x, y, x, y]
        for step, i, j in steps:
            made.append(step(made[-i], made[-j]))
        return made[-1], made[-3]

    inputs = [torch.rand(4, 4, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    ours, expected = compiled(function)(*inputs), function(*inputs)
    assert_close(ours, expected, check_stride=True)
    totals = (sum(x.square().sum() for x in results) for results in (ours, expected))
    gradients = (torch.autograd.grad(x, inputs, materialize_grads=True) for x in totals)
    assert_close(*gradients, rtol=1e-5, atol=1e-5)


def test_it_is_found_by_name_and_needs_no_cpp_compiler(tmp_path):
    code = """
        import torch
        f = torch.compile(lambda x: (x + 1).relu() * 2, backend="lanewise")
        print(f(torch.ones(2)).tolist(), lw.stats()["launches"])
    """
    lw.neg(torch.ones(1))  # This builds the bridge, if the package has none for this release.
    empty = dict.fromkeys(["PATH", "LANEWISE_CACHE_DIR"], str(tmp_path))
    assert run_python(code, CXX="absent", **empty) == "[4.0, 4.0] 1"


def test_numbers_that_come_from_sizes_compile_nothing_new():
    def step(rows):
        torch.compiler.reset()
        x = torch.ones(rows, 200, requires_grad=True)
        torch.compile(lambda a: ((a * a.shape[0] - 2) ** 2).mean(), backend="lanewise")(
            x
        ).backward()
        return x.grad

    step(8)
    with counting() as moved:
        gradient = step(12)
    torch.testing.assert_close(gradient, torch.full((12, 200), 0.1))
    assert (moved["compiles"], moved["launches"] > 0) == (0, True)
