"""Under `enable`, softmax and the reductions give eager's values, strides, errors and warnings."""

import math

import pytest
import torch

import lanewise as lw
from lanewise import _tuning
from lanewise._torch.aten_reductions import REDUCTIONS
from lanewise._torch.sample_calls import specimen

from eager import assert_as_eager, both, far, form_of

aten = torch.ops.aten
INF, NAN = math.inf, math.nan

ALONG_ONE = {
    "softmax": torch.softmax,
    "log_softmax": torch.log_softmax,
    "safe_softmax": aten._safe_softmax,
    "softmax_backward": lambda x, dim: aten._softmax_backward_data(x, x, dim, x.dtype),
    "log_softmax_backward": lambda x, dim: aten._log_softmax_backward_data(x, x, dim, x.dtype),
    "argmax": torch.argmax,
    "argmin": lambda x, dim: x.argmin(dim, keepdim=True),
}
ALONG_ANY = {
    **{op: getattr(torch, op) for op in ("sum", "mean", "logsumexp", "amax", "amin", "var")},
    "std": lambda x, dim, keepdim=False: x.std(dim, correction=0, keepdim=keepdim),
    "vector_norm": lambda x, *rest, **more: tuple(
        torch.linalg.vector_norm(x, order, *rest, **more) for order in (1, 2.0, INF)
    ),
}
CALLS = ALONG_ONE | ALONG_ANY


def numbers(*shape, dtype=torch.float32):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(dtype)


def test_each_reduction_is_tested():
    assert {*CALLS, "layer_norm"} == {rule.op for rule in REDUCTIONS.values()}


@pytest.mark.parametrize("op", CALLS)
def test_values_and_strides_are_eagers(op):
    permuted = numbers(3, 1, 5, 70).permute(2, 1, 3, 0)
    lw.report(reset=True)
    assert_as_eager(CALLS[op], numbers(6, 70), -1)
    assert_as_eager(CALLS[op], permuted[1:], 2)
    if op in ALONG_ANY:
        assert_as_eager(CALLS[op], permuted, [0, -1], keepdim=True)
    assert lw.report()[op].ran
    assert not lw.report()[op].fell_back


def test_with_no_dimension_all_of_them_are_reduced():
    x = numbers(5, 7).T
    for function in (torch.sum, torch.mean, torch.argmax, torch.var, torch.norm, torch.amax):
        assert_as_eager(function, x)
    assert_as_eager(torch.argmax, x, keepdim=True)
    assert_as_eager(torch.sum, x, [])


@pytest.mark.parametrize("op", CALLS)
def test_rows_with_infinities_and_nans_are_eagers(op):
    rows = [[1, INF, 2], [-INF, 1, 2], [-INF] * 3, [INF, -INF, 0], [1, NAN, NAN], [3, 3, 3]]
    rows += [[1e-30, 0, 3e-30], [-1e30, 1e30, 0]] * (op in ("std", "softmax", "logsumexp"))
    native, ours = both(CALLS[op], torch.tensor(rows), 1)
    assert ours.launches
    for result, expected in zip(ours.results, native.results, strict=True):
        torch.testing.assert_close(result, expected, equal_nan=True, rtol=2e-6, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("op", ["softmax", "log_softmax_backward", "mean", "std", "argmax"])
def test_other_floats_are_rounded_once(op, dtype):
    x = numbers(6, 70, dtype=dtype)
    native, ours = both(CALLS[op], x, -1)
    assert ours.launches
    assert form_of(ours) == form_of(native)
    assert not far(ours.results[0], CALLS[op](x.double(), -1)).any()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.softmax(2),
        lambda x: x.sum([0, -2]),
        lambda x: x.logsumexp([]),
        lambda x: x[:, :1].var(1),
        lambda x: x.var(1, correction=7),
        lambda x: x[:0].amax(0),
        lambda x: x[0, 0].softmax(0),
        lambda x: x.sum(0, dtype=torch.float64),
        lambda x: torch.linalg.vector_norm(x, 3),
        lambda x: aten._softmax(x, 0, True),
        lambda x: aten._softmax_backward_data(x, x, 0, torch.float16),
        lambda x: aten._softmax_backward_data(x, x[:1], 0, x.dtype),
        lambda x: x.view(torch.int32).mean(0),
        lambda x: x.view(torch.int32).sum(0),
    ],
)
def test_other_calls_are_pytorchs(function):
    lw.report(reset=True)
    assert_as_eager(function, numbers(4, 6), runs_here=None)
    assert any(calls.fell_back for op, calls in lw.report().items() if op in CALLS)


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("terms", ["", "w", "b", "wb"])
def test_a_layer_norm_gives_eagers_three_results(terms, rank):
    for x in (numbers(3, 5, 70), numbers(70, 3, 5).permute(1, 2, 0), numbers(300, 5, 400)):
        shape = x.shape[-rank:]
        weight, bias = (
            numbers(*shape) + i if name in terms else None for i, name in enumerate("wb")
        )
        assert_as_eager(torch.native_layer_norm, x, shape, weight, bias, 1e-5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_layer_norm_in_half_precision_has_eagers_dtypes(dtype, is_mixed):
    x, weight = numbers(6, 70, dtype=dtype), numbers(70, dtype=torch.float32 if is_mixed else dtype)
    native, ours = both(torch.native_layer_norm, x, [70], weight, weight, 1e-5)
    assert ours.launches
    assert form_of(ours) == form_of(native)
    exact = torch.native_layer_norm(x.double(), [70], weight.double(), weight.double(), 1e-5)
    assert not any(far(*pair).any() for pair in zip(ours.results, exact, strict=True))


def test_a_layer_norm_of_constant_and_infinite_rows():
    x = torch.tensor([[0.1] * 7, [1e6 / 3] * 7, [1] * 6 + [INF], [NAN] + [1] * 6])
    assert_as_eager(torch.nn.functional.layer_norm, x, [7])


def test_a_layer_norm_has_eagers_gradients():
    def gradients(x, weight):
        leaves = x.requires_grad_(), weight.requires_grad_()
        y = torch.nn.functional.layer_norm(x, [70], weight, weight)
        return torch.autograd.grad(y, leaves, x.detach().flip(1))

    assert_as_eager(gradients, numbers(6, 70), numbers(70))


@pytest.mark.parametrize(
    ("shape", "weight", "bias"),
    [
        ([5], None, None),
        ([], None, None),
        ([1, 4, 6], None, None),
        ([6], numbers(1), None),
        ([6], None, numbers(4, 6)),
        ([6], numbers(6).double(), None),
        ([6], numbers(6), numbers(6).half()),
    ],
)
def test_a_bad_layer_norm_raises_pytorchs_error(shape, weight, bias):
    given = numbers(4, 6), shape, weight, bias, 1e-5
    assert assert_as_eager(torch.native_layer_norm, *given, runs_here=False).error


def test_a_boxed_call_is_served_too():
    def function(x):
        return aten.sum.dim_IntList(x, [0], True), aten.argmax.default(x, 1)

    assert assert_as_eager(function, numbers(4, 6)).launches == 2


@pytest.mark.parametrize("layout", _tuning.LAYOUTS)
def test_a_threshold_holds_for_the_layout_that_the_tuner_timed(layout, tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "tuning.json"))
    _tuning.write(_tuning.path(), [_tuning.Range("sum", "float32", layout, 0, None)])
    for other in _tuning.LAYOUTS:
        function, args, kwargs, _ = specimen("sum", other, 1 << 13, torch.float32)
        lw.report(reset=True)
        with lw.use(include="sum"):
            function(*args, **kwargs)
        assert lw.report()["sum"].ran == (other != layout)
