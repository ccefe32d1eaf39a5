"""`torch.compile(backend="lanewise")`."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import lanewise as lw

from support import counting, run_python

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
        (lambda x, b: x.cumsum(0), 0),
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


@pytest.mark.parametrize("function", [lambda x: x @ x[0].T, lambda x: x.sin().view(-1)])
def test_a_reshaped_result_may_be_written(function):
    x = torch.rand(2, 3, 4, requires_grad=True)
    totals = (f(x).mul_(2).sum() for f in (compiled(function), function))
    assert_close(*(torch.autograd.grad(total, x) for total in totals))


def test_a_run_longer_than_one_kernel_holds():
    def function(*xs):
        total = xs[0]
        for step in range(150):
            total = (total + xs[step % len(xs)]).sin()
        return total

    assert 1 < kernels(compiled(function), function, *torch.rand(80, 9).double()) < 30


def test_more_tensors_than_a_kernel_has_operands():
    def function(xs):
        return sum(xs)

    assert kernels(compiled(function), function, [torch.rand(3) for _ in range(255)]) < 10


def test_a_formula_of_many_operands_leaves_no_room_for_the_ops_before_it():
    total = lw.pointwise(lambda *xs: sum(xs))

    def function(xs):
        return total(torch.addcmul(*xs[:3]), *xs * 84, xs[0], xs[1]).relu()

    assert kernels(compiled(function), function, [torch.rand(3) for _ in range(3)]) > 1


@pytest.mark.parametrize(
    ("step", "rounds"), [(lambda x: (x * 0.9).tanh(), 200), (lambda x: x.t(), 601)]
)
def test_a_chain_deeper_than_pythons_stack(step, rounds):
    def function(x):
        x = x + 1
        for _ in range(rounds):
            x = step(x)
        return x

    assert kernels(compiled(function), function, torch.rand(3, 4)) > 0


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("inner", [torch.mul, lambda x, b: (x + b).tanh(), lw.hypot])
def test_a_value_that_the_backward_computes_again_has_the_same_bits(inner, dtype):
    x = torch.tensor([3, 1], dtype=dtype, requires_grad=True)
    b = torch.tensor([1.1, 1.1], dtype=dtype)
    (ours,) = torch.autograd.grad(compiled(lambda x: inner(x * 0.3, b).amax())(x), x)
    assert_close(ours, torch.autograd.grad(inner(x * 0.3, b).amax(), x)[0], rtol=0.02, atol=0)


def test_a_fused_constant_is_still_a_tensor_to_pow():
    def function(x):
        return x ** torch.full_like(x, 0.5)

    assert kernels(compiled(function), function, torch.tensor([-torch.inf, 4])) == 1


def test_a_result_is_not_stored_through_a_view_that_its_strides_refuse():
    def function(x):
        y = x.relu()
        return y.flatten().tanh(), y

    assert kernels(compiled(function), function, torch.randn(5, 1, 6).transpose(0, 2)) > 0


@pytest.mark.parametrize("dynamic", [False, True])
def test_strides_are_eagers_where_the_fake_ones_are_wrong(dynamic):
    norm = torch.nn.BatchNorm1d(6)

    def function(x):
        y = norm(x.t() + 1).relu()
        return y, y.t().flatten() * 2

    assert kernels(compiled(function, dynamic=dynamic), function, torch.randn(6, 4)) > 0


@pytest.mark.parametrize(
    "options", [{"mode": "reduce-overhead"}, {"mode": "max-autotune"}, {"options": {"debug": 0}}]
)
def test_inductors_settings_are_taken(options):
    def function(x):
        return x.relu() + 1

    assert kernels(compiled(function, **options), function, torch.randn(3)) == 1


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


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[0, :, None].exp() * x[0, None].exp(),
        lambda x: (x.sin().sum(0), x[None].sin().sum(0)),
        lambda x: ((x + 1).sin().cumsum(0), (x + 1).T.sin().cumsum(0)),
        lambda x: ((x * len(x)).sum(0), (x * 4).sum(0)),
        lambda x: (x[3].sin().sum(), x[-1].sin().sum()),
    ],
)
def test_ops_that_are_alike_only_in_memory_or_at_the_traced_size_stay_apart(function):
    ours = compiled(function, dynamic=True)
    for rows in (4, 7):
        kernels(ours, function, torch.arange(rows * 5.0).view(rows, 5) / 9)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_repeated_op_is_computed_once(dynamic):
    def function(x):
        return (x[1:] * len(x)).sin().cumprod(0), (x[1:] * len(x)).sin().cumsum(0)

    assert kernels(compiled(function, dynamic=dynamic), function, torch.randn(4, 5)) == 1


def test_equal_results_stay_apart_behind_a_view_that_its_schema_hides():
    first, second = compiled(lambda x: [x.exp().unsafe_split(2)[0] for _ in "ab"])(torch.zeros(4))
    first += 1
    assert second.tolist() == [1, 1]
