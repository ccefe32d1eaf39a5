"""How a compiled graph runs: its steps, its memory, its errors, and who can watch it."""

import gc
import inspect
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.flop_counter import FlopCounterMode

from lanewise._torch.fusion.rewrite import fuse

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore")


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="lanewise", fullgraph=True, **options)


def runner_of(function, *inputs, mode="fake"):
    """It takes a list, with none of Dynamo's or AOTAutograd's code around it."""
    return fuse(make_fx(function, tracing_mode=mode)(*inputs))[0]


def layer(x, weight):
    hidden = (x.flatten(0, 1)[1:] @ weight.t()).tanh()
    values, places = hidden.sort(-1, descending=True)
    return torch.stack(values.unbind(-1)[:2]).cumsum(1) / hidden.shape[0], places


def test_no_python_runs_for_a_node_at_any_size():
    run = runner_of(layer, torch.randn(3, 4, 5), torch.randn(6, 5), mode="symbolic")
    for shape in ((3, 4, 5), (7, 2, 9)):
        inputs, called = [torch.randn(shape), torch.randn(6, shape[-1])], []
        wanted = layer(*inputs)
        sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame))  # noqa: B023
        try:
            results = run(inputs)
        finally:
            sys.setprofile(None)
        assert_close(results, [*wanted])
        assert len(called) == 2


def test_sizes_are_computed_by_pythons_rules():
    def function(x):
        n = len(x)
        sizes = (3 - n) // 2, (3 - n) % 4, n**3, max(n, 6), min(n, 6), int(n**0.5), -n
        return [x.cumsum(0) + size for size in sizes], n // 2

    ours = compiled(function, dynamic=True)
    for n in (4, 5, 10):
        assert_close(ours(torch.ones(n)), function(torch.ones(n)))


def test_a_number_that_changes_fuses_nothing_again():
    ours = compiled(lambda x, n: (x + n).sin() * n, dynamic=True)
    x = torch.randn(5)
    ours(x, 2)
    with counting() as moved:
        assert_close([ours(x, n) for n in (3, 9)], [(x + n).sin() * n for n in (3, 9)])
    assert (moved["launches"], moved["plan_misses"]) == (2, 0)


@torch.library.custom_op("lanewise_tests::noted", mutates_args=())
def noted(x: torch.Tensor) -> torch.Tensor:
    return on_noted(x)


noted.register_fake(torch.empty_like)
on_noted = torch.clone


def test_nodes_that_only_python_can_run():
    def function(x):
        y = torch.cond(
            x.sum() > 0, lambda x: (x.sin(), x + 1), lambda x: (x.cos(), x - 1), (x * 2,)
        )
        kept = noted(y[0] * y[1])
        return kept[kept > 0].exp() * (x.argmax().item() + 1)

    with torch._dynamo.config.patch(
        capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True
    ):
        ours = compiled(function)
        for x in (torch.linspace(-1, 3, 9), torch.linspace(-3, 1, 9)):
            assert_close(ours(x), function(x))


def test_the_backward_of_sizes_that_depend_on_data():
    def function(x):
        picked = x[x.detach().nonzero()[:, 0]] * 2
        return torch.cat([picked.exp(), x.flip(0)]).sin().sum()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        ours = compiled(function)
        for x in (torch.linspace(0, 1, 6), torch.zeros(6)):
            x.requires_grad_()
            assert_close(*(torch.autograd.grad(f(x), x) for f in (ours, function)))


def test_a_value_is_freed_after_its_last_use(monkeypatch):
    run = runner_of(lambda x: noted(noted(noted(x))), torch.ones(3))
    seen, alive = [], []

    def note(x):
        gc.collect()
        alive.append(sum(each() is not None for each in seen))
        seen.append(weakref.ref(x.untyped_storage()))
        return x.clone()

    monkeypatch.setitem(globals(), "on_noted", note)
    run([torch.ones(3)])
    assert alive == [0, 0, 0]


def test_a_kernel_writes_over_only_what_nothing_else_reads(monkeypatch):
    places, kept = [], []

    def note(x):
        made = x.clone()
        places.append(made.data_ptr())
        kept.extend([made[:2]] * len(places[1:]))
        return made

    run = runner_of(lambda x: noted(x).neg(), torch.ones(40))
    monkeypatch.setitem(globals(), "on_noted", note)
    (alone,), (shared,) = (run([torch.ones(40)]) for _ in range(2))
    assert shared.data_ptr() != places[1]
    assert (alone.tolist(), shared.tolist(), kept[0].tolist()) == ([-1] * 40, [-1] * 40, [1, 1])

    def function(x):
        y, z = x.cumsum(0), x.cumprod(0)
        return (y * 2).cumsum(0), y.t() + y, z + z[0], x.neg()

    x = torch.rand(6, 6)
    assert_close(compiled(function)(x), function(x.clone()))


def test_the_gil_is_free_while_it_runs():
    x = torch.rand(1 << 18)
    run = runner_of(lambda x: x.sin().lgamma(), x)
    run([x])
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(run([x]) and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_a_graph():
    run = runner_of(layer, torch.randn(3, 4, 5), torch.randn(6, 5), mode="symbolic")
    inputs = [(torch.randn(n, 3, 4), torch.randn(6, 4)) for n in range(2, 60)]
    with ThreadPoolExecutor(4) as pool:
        assert_close([*pool.map(lambda x: run([*x]), inputs)], [[*layer(*x)] for x in inputs])


FAILING = {
    "index": lambda x, i: (x.exp()[i * 9] + 1).sin(),
    "gather": lambda x, i: x.gather(1, -i[None]) * 2,
    "index_select": lambda x, i: x.index_select(1, i - 2).neg(),
    "embedding": lambda x, i: functional.embedding(i + 3, x) + 1,
    "take": lambda x, i: x.take(i * 99).abs(),
    "floor_divide": lambda x, i: (i + 1) // (i - 1) + 1,
    "index_add": lambda x, i: x.index_add(1, i * 9, x[:, :2]) + 1,
    "scatter": lambda x, i: x.neg().scatter(1, i[None] * 9, 1.0),
}


@pytest.mark.parametrize("name", FAILING)
def test_an_error_is_pytorchs_and_names_the_op_and_the_line(name):
    function, inputs = FAILING[name], (torch.randn(3, 3), torch.tensor([0, 1]))
    with pytest.raises((IndexError, RuntimeError)) as wanted:
        function(*inputs)
    line = inspect.getsourcelines(function)[1]
    with pytest.raises(wanted.type, match=rf"by {name}, at .*runner.py:{line}$") as ours:
        compiled(function, dynamic=name == "index")(*inputs)
    assert (ours.type, str(ours.value)) == (wanted.type, str(wanted.value))


def test_a_warning_of_pytorchs_reaches_python():
    with pytest.warns(UserWarning, match="degrees of freedom"):
        runner_of(lambda x: torch.std_mean(x, 0), torch.ones(1))([torch.ones(1)])


def test_the_profiler_sees_kernels_and_ops():
    ours, x = compiled(lambda x: (x @ x).relu() + 1), torch.ones(3, 3)
    ours(x)
    with torch.profiler.profile() as profile:
        ours(x)
    assert {"aten::mm", "lanewise::fused_relu_add"} <= {event.name for event in profile.events()}


def test_a_dispatch_mode_sees_each_op():
    x = torch.randn(4, 4, requires_grad=True)
    result = compiled(lambda x: (x @ x).tanh())(x).sum()
    with FlopCounterMode(display=False) as counter, counting() as moved:
        (ours,) = torch.autograd.grad(result, x)
    assert (counter.get_total_flops(), moved["launches"]) == (2 * 128, 0)
    assert_close(ours, torch.autograd.grad((x @ x).tanh().sum(), x)[0])


def test_subclasses():
    def function(x):
        return (x @ x).tanh() + 1

    a, b = torch.randn(2, 3, 3)
    for ours in (compiled(function), lambda x: runner_of(function, a)([x])[0]):
        result = ours(TwoTensor(a.clone(), b.clone()))
        assert_close((result.a, result.b), (function(a), function(b)))


def test_a_saved_view_still_notices_a_write_to_its_base():
    x, weight = torch.randn(2, 3, requires_grad=True), torch.randn(4, 3)
    result = compiled(lambda x, weight: (x @ weight.t()).sum())(x, weight)
    weight += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.backward()


@pytest.mark.parametrize("scope", [torch.inference_mode, lambda: torch.autocast("cpu")])
def test_large_products_under_a_scope(scope):
    def function(x, weight):
        return functional.linear(x, weight, weight[:, 0]).relu(), x.t()[1:]

    x, weight = torch.randn(300, 4), torch.randn(256, 4)
    with scope():
        assert_close(compiled(function)(x, weight), function(x, weight), check_stride=True)
