"""`enable`, `disable` and `use`: what they take over, and what of PyTorch's keeps working."""

import threading
import warnings

import pytest
import torch
from torch.utils.data import DataLoader

import lanewise as lw

from eager import assert_as_eager
from support import assert_same, counting, run_python, tensor_values


@pytest.fixture(autouse=True)
def _as_found():
    lw.report(reset=True)
    yield
    lw.disable()


def launches(function, *args):
    with counting() as moved:
        function(*args)
    return moved["launches"]


def ran(op):
    return lw.report()[op].ran if op in lw.report() else 0


def test_disable_leaves_the_dispatcher_as_it_was():
    def tables():
        names = "aten::add.Tensor", "aten::abs", "aten::_foreach_mul_.Scalar", "aten::copy_"
        return [torch._C._dispatch_dump(name) for name in names]

    lw.disable()
    x, before = torch.ones(3), tables()
    with warnings.catch_warnings(action="error"):
        lw.enable(fallback="never")
    assert all("lanewise" in table for table in tables())
    assert launches(torch.neg, x) == 1
    lw.disable()
    assert tables() == before
    assert launches(torch.neg, x) == 0


@pytest.mark.parametrize("name", ["add", "add_", "aten::add.Tensor", "_foreach_add", ["add"]])
def test_a_name_covers_each_form_of_its_op(name):
    x, out = torch.ones(3), torch.ones(3)
    forms = (
        lambda: x + x,
        lambda: x.add_(1),
        lambda: torch.add(x, x, out=out),
        lambda: torch._foreach_add([x], 1),
    )
    lw.enable(include=name, fallback="never")
    assert [launches(form) for form in (*forms, x.neg)] == [1, 1, 1, 1, 0]
    lw.enable(exclude=name, fallback="never")
    assert [launches(form) for form in (*forms, x.neg)] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"include": ["sigmod"]}, ValueError, "'include' names 'sigmod'.*did you mean 'sigmoid'"),
        ({"exclude": "GELU"}, ValueError, "'exclude' names 'GELU'.*did you mean 'gelu'"),
        ({"include": [torch.add]}, TypeError, "expected the name of an op"),
        ({"exclude": 3}, TypeError, "expected names of ops"),
        ({"fallback": "always"}, ValueError, "expected 'auto' or 'never'"),
        ({"config": {}}, TypeError, "expected a lanewise.Config"),
    ],
)
def test_bad_options_are_named_and_change_nothing(options, error, message):
    x = torch.ones(3)
    lw.enable(fallback="never")
    for switch in (lw.enable, lw.use):
        with pytest.raises(error, match=message):
            switch(**options)
    assert launches(torch.neg, x) == 1


def test_use_nests_and_holds_for_its_own_thread():
    x, elsewhere = torch.ones(3), []
    with lw.use(fallback="never"):
        with pytest.raises(KeyError), lw.use(exclude="neg"):
            raise KeyError(elsewhere.append(launches(torch.neg, x)))
        thread = threading.Thread(target=lambda: elsewhere.append(launches(torch.neg, x)))
        thread.start()
        thread.join()
        lw.disable()
        assert launches(torch.neg, x) == 1
    assert (elsewhere, launches(torch.neg, x)) == ([0, 0], 0)


def test_threads_may_run_ops_while_another_switches():
    x, done, wrong = torch.arange(64.0), threading.Event(), []

    def work():
        while not done.is_set():
            wrong.extend([1] * (not torch.equal((x + x).neg_(), x * -2)))

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(10):
            lw.enable(fallback="never")
            done.wait(0.01)
            lw.disable()
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert not wrong
    assert ran("add") > 0


def test_a_rare_small_op_is_not_compiled_and_a_frequent_one_is():
    code = """
        import torch
        x = torch.ones(16)
        lw.enable()
        x.neg()
        print(lw.stats()["compiles"], lw.report()["neg"].fell_back)
        for _ in range(1000):
            x.neg()
        print(lw.stats()["compiles"], lw.report()["neg"].ran > 500)
    """
    assert run_python(code).splitlines() == ["0 {'rare': 1}", "1 True"]


@pytest.mark.parametrize(
    ("get", "put", "other"),
    [
        (torch.get_default_dtype, torch.set_default_dtype, lambda _: torch.float64),
        (torch.get_num_threads, torch.set_num_threads, lambda threads: threads + 1),
        (torch.is_warn_always_enabled, torch.set_warn_always, lambda on: not on),
        (
            torch._C._get_deterministic_algorithms,
            torch._C._set_deterministic_algorithms,
            lambda on: not on,
        ),
    ],
    ids=["default dtype", "threads", "warnings", "determinism"],
)
def test_a_call_is_decided_again_when_a_setting_of_pytorchs_changes(get, put, other):
    x, before = torch.arange(11), get()
    lw.enable(include="div", fallback="never")
    x / x
    put(other(before))
    try:
        with counting() as moved:
            assert (x / x).dtype == (x / x).dtype == torch.get_default_dtype()
    finally:
        put(before)
    assert (moved["plan_misses"], moved["plan_hits"]) == (1, 1)


def test_a_call_is_decided_each_time_without_the_plan_cache():
    x = torch.ones(3)
    lw.enable(include="neg", config=lw.Config(plan_cache=False), fallback="never")
    with counting() as moved:
        x.neg().neg()
    assert (moved["plan_misses"], moved["launches"]) == (2, 2)


def test_after_a_failed_compile_pytorch_runs_and_the_report_says_why():
    code = """
        import torch
        lw.enable(fallback="never")
        print(torch.tensor([1.0, 2]).neg().tolist(), lw.report()["neg"].fell_back)
        print(lw.report())
    """
    printed = run_python(code, LANEWISE_ISA="z80")
    assert printed.startswith("[-1.0, -2.0] {'failed': 1}")
    assert "neg failed with" in printed
    assert "z80" in printed


class Tagged(torch.Tensor):
    pass


@pytest.mark.filterwarnings("ignore")
def test_what_is_more_than_strided_memory_keeps_its_kind():
    x = torch.tensor([[0.0, -2], [3, 0]])
    quantised = torch.quantize_per_tensor(x, 0.5, 8, torch.qint8)
    lw.enable(fallback="never")
    assert (x.to_sparse() * 2).to_dense().tolist() == [[0, -4], [6, 0]]
    assert quantised.relu().dequantize().tolist() == [[0, 0], [3, 0]]
    assert type(x.as_subclass(Tagged) + 1) is Tagged
    assert (x.to_mkldnn() + x.to_mkldnn()).is_mkldnn
    assert (x.to("meta") + 1).is_meta
    assert (torch.tensor([1j]).conj() / 1).tolist() == [-1j]
    assert torch.tensor([1j]).conj().clone().tolist() == [-1j]
    assert torch._neg_view(x).clone().tolist() == [[0, 2], [-3, 0]]


def test_the_report_has_each_op_with_its_reasons():
    x, nothing = torch.ones(3), torch.ones(0)
    with lw.use(exclude="cos", fallback="never"):
        _ = x.sin().sin_().cos(), nothing.sin()
        with pytest.raises(RuntimeError):
            x.bitwise_not()
    report = lw.report(reset=True)
    assert {op: (calls.ran, calls.fell_back) for op, calls in report.items()} == {
        "sin": (2, {"empty": 1}),
        "cos": (0, {"excluded": 1}),
        "bitwise_not": (0, {"refused": 1}),
    }
    assert str(report).splitlines()[1].split() == ["sin", "2", "1", "empty", "1"]
    assert not lw.report()


def test_autograd_gives_the_same_gradients_and_sees_writes():
    def gradients(x, w):
        loss = (torch.nn.functional.gelu(x * w.requires_grad_()).tanh() ** 2).sum()
        (first,) = torch.autograd.grad(loss, w, create_graph=True)
        return first.detach(), torch.autograd.grad(first.sum(), w)[0]

    assert_as_eager(gradients, torch.randn(5, 7, dtype=torch.float64), torch.randn(7).double())
    assert ran("gelu_backward") > 0
    lw.enable(fallback="never")
    for write in (torch.neg_, lambda x: torch._foreach_neg_([x])):
        saved = torch.ones(3)
        loss = (torch.ones(3, requires_grad=True) * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "wrap",
    [
        torch.autocast("cpu"),
        torch.inference_mode(),
        torch.vmap,
        lambda f: torch.compile(f, backend="aot_eager"),
        lambda f: lambda x: torch.func.jvp(f, (x,), (x,)),
    ],
    ids=["autocast", "inference mode", "vmap", "compile", "jvp"],
)
def test_pytorchs_modes_and_transforms_keep_working(wrap):
    function = wrap(lambda x: (x @ x.mT + 1).relu_() * 0.5)
    assert_as_eager(function, torch.arange(24.0).view(2, 3, 4))


def test_a_model_compiles_after_one_that_was_compiled_while_enabled():
    code = """
        import torch

        for switch in (lw.enable, lw.disable):
            switch()
            torch.compiler.reset()
            print(torch.compile(lambda x: x * 2, backend="aot_eager")(torch.ones(1)).item())
    """
    assert run_python(code).split() == ["2.0", "2.0"]


def test_the_profiler_sees_each_op_once():
    x = torch.ones(3, 5, 7, dtype=torch.int16)
    with lw.use(fallback="never"), torch.profiler.profile() as profile:
        x.bitwise_xor(x)
    assert [event.name for event in profile.events()] == ["aten::bitwise_xor"]
    assert ran("bitwise_xor") == 1


class Doubled(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        with counting() as moved:
            total = (torch.full((1 << 18,), float(index)) * 2).mean()
        return total, moved["launches"]


def test_forked_data_loader_workers_run_here_too():
    lw.enable(fallback="never")
    torch.ones(1 << 20).sin_()
    loader = DataLoader(Doubled(), None, num_workers=2, multiprocessing_context="fork", timeout=60)
    totals, counts = zip(*loader, strict=True)
    assert [x.item() for x in totals] == [0, 2, 4, 6]
    assert min(counts) > 0


@pytest.mark.parametrize("optimiser", ["AdamW", "SGD", "RMSprop", "Adagrad"])
def test_optimisers_step_as_they_do_natively(optimiser):
    def train(*weights):
        stepper = getattr(torch.optim, optimiser)(weights, lr=0.1, weight_decay=0.1, foreach=True)
        for _ in range(3):
            for weight in weights:
                weight.grad = weight.cos()
            stepper.step()

    assert_as_eager(train, *(torch.rand(shape) for shape in [(3, 5), (), (70_000,), (1, 9)]))


def test_a_list_is_one_launch():
    lists = [[torch.rand(size) for size in (1, 100, 50_000)] for _ in range(3)]
    assert assert_as_eager(torch._foreach_addcmul_, *lists, 0.5).launches == 1
    assert assert_as_eager(torch._foreach_mul, lists[0], [1, 2.5, 3]).launches == 1


def test_a_list_whose_items_share_memory_runs_in_order():
    x, y = torch.rand(100_000), torch.rand(100_000)
    assert_as_eager(torch._foreach_add_, [x, y, x], [y, x, y], runs_here=None)
    assert_as_eager(torch._foreach_mul_, [x[:60_000], x[40_000:]], 2, runs_here=None)


@pytest.mark.parametrize("op", [torch.add, torch.sub, torch.mul, torch.le, torch.gt])
@pytest.mark.parametrize(
    "shapes", [((128, 1), (1, 128)), ((4, 9), (4, 1)), ((2, 5, 64), (2, 5, 1)), ((2, 5, 64), (64,))]
)
def test_broadcasts_under_prefer_block(op, shapes):
    a, b = (tensor_values("float32", shape, seed) for seed, shape in enumerate(shapes))
    expected = op(a, b), op(b, a)
    lw.enable(config=lw.Config(prefer_block=True), fallback="never")
    with counting() as moved:
        results = op(a, b), op(b, a)
    lw.disable()
    assert moved["launches"] == 2
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, wanted)
