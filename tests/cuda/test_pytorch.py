"""`enable` and the compile backend, on CUDA tensors."""

import pytest
import torch
import torch.nn.functional as functional

import lanewise as lw

from device_tests import outcome
from gpu import moved, needs_fake
from support import counting

X = torch.linspace(-3, 3, 64 * 80).view(64, 80)
CALLS = {
    "add": lambda x: torch.add(x, x[0], alpha=2),
    "mul": lambda x: x.clone().mul_(0.5),
    "gelu": lambda x: functional.gelu(x.half()),
    "where": lambda x: torch.where(x > 0, x, 0.25),
    "sub": lambda x: torch.tensor(2.0) - x,
    "copy": lambda x: x[:, :64].T.contiguous().to(torch.bfloat16),
    "sigmoid": lambda x: torch.sigmoid(x, out=torch.empty(0, device=x.device)),
}


@pytest.mark.parametrize("op", CALLS)
def test_enable_agrees_with_eager(op):
    x = moved(X)
    expected = CALLS[op](x)
    lw.report(reset=True)
    with lw.use(include=op, fallback="never"):
        ours = CALLS[op](x)
    assert lw.report()[op].ran >= 1
    assert (ours.device, ours.stride()) == (expected.device, expected.stride())
    torch.testing.assert_close(ours.cpu(), expected.cpu())


def test_lists_are_pytorchs_unless_it_is_never_to_fall_back():
    tensors = [moved(X), moved(X[0])]
    lw.report(reset=True)
    with lw.use(include="neg", fallback="never"):
        torch._foreach_neg_(tensors)
    assert lw.report()["neg"].ran == 1
    assert torch.equal(tensors[1].cpu(), -X[0])


def test_the_backend_fuses_and_keeps_each_op_on_its_device():
    formula = lw.pointwise(lambda x: x * x)

    def model(x, bias, step):
        step = step + 1
        hidden = functional.gelu(x + bias) * step
        return formula(hidden).T, step, (hidden.cumsum(0) + 1).cpu() * 2

    step = torch.tensor(1.0)
    compiled = torch.compile(model, backend="lanewise", fullgraph=True)
    with counting() as moves:
        ours = compiled(moved(X), moved(X[0]), step)
    assert moves["launches"] == 4
    for result, expected in zip(ours, model(moved(X), moved(X[0]), step), strict=True):
        assert result.device == expected.device
        torch.testing.assert_close(result.cpu(), expected.cpu(), rtol=1e-4, atol=1e-4)


def test_as_in_eager_a_division_by_zero_that_is_not_used_raises_nothing():
    def guarded(a, b):
        return torch.where(b != 0, a // b, -1)

    a, b = torch.arange(3).cuda() + 5, torch.arange(3).cuda()
    assert torch.compile(guarded, backend="lanewise")(a, b).tolist() == [-1, 6, 3]
    with lw.use(fallback="never"):
        assert guarded(a, b).tolist() == [-1, 6, 3]


def test_logsigmoid_is_left_to_pytorch():
    x = moved(X)
    lw.report(reset=True)
    with lw.use(include="logsigmoid", fallback="never"):
        functional.logsigmoid(x)
    assert lw.report()["logsigmoid"].ran == 0


def outcome_on(x, op, tmp_path):
    with lw.record(tmp_path / "which waives the wait.jsonl"):
        return outcome(op, x)


def test_a_kernel_that_its_arithmetic_would_hold_back_stays_with_pytorch(tmp_path):
    x = moved(X.abs() + 1)
    for op in ("erfc", "lgamma", "digamma", "i0"):
        assert outcome_on(x, op, tmp_path) == "slower", op
    assert outcome_on(x.half(), "lgamma", tmp_path) == "slower"
    for dtype in (torch.float32, torch.bfloat16):
        assert outcome_on(x.to(dtype), "tanh", tmp_path) == "ran"
    assert outcome("erfc", x, fallback="never") == "ran"


@needs_fake
def test_the_price_of_float64_is_the_gpus_own(tmp_path):
    assert outcome_on(moved(X.double()), "exp", tmp_path) == "ran"
    assert outcome_on(moved(X.double(), "cuda:1"), "exp", tmp_path) == "slower"
