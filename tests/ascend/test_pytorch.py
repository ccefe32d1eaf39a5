"""`enable` and the compile backend, on torch_npu's tensors."""

import pytest
import torch

import lanewise as lw

from device_tests import outcome
from npu import moved, needs_fake

X = torch.linspace(-3, 3, 64 * 80).view(64, 80)
CALLS = {
    "add": lambda x: torch.add(x, x[0], alpha=2),
    "mul": lambda x: x.clone().mul_(0.5),
    "where": lambda x: torch.where(x > 0, x, 0.25),
    "sub": lambda x: torch.tensor(2.0) - x,
    "sigmoid": lambda x: torch.sigmoid(x, out=torch.empty(0, device=x.device)),
}


@pytest.mark.parametrize("op", CALLS)
def test_enable_agrees_with_eager(op):
    x = moved(X)
    lw.report(reset=True)
    with lw.use(include=op, fallback="never"):
        ours = CALLS[op](x)
    assert lw.report()[op].ran >= 1
    assert ours.device == x.device
    torch.testing.assert_close(ours.cpu(), CALLS[op](X))


@needs_fake
def test_float64_is_left_to_pytorch():
    assert outcome("neg", moved(X.double()), fallback="never") == "unsupported"


def test_what_the_scalar_unit_would_run_is_left_unless_it_is_never_to_fall_back(tmp_path):
    x = moved(X.int().abs())
    with lw.record(tmp_path / "which waives the wait.jsonl"):
        assert outcome("pow", x, x) == "slower"
        assert outcome("pow", x, x, fallback="never") == "ran"


def test_a_compiled_model_may_call_a_formula():
    formula = lw.pointwise(lambda x: x * x)
    compiled = torch.compile(lambda x: formula(x + 1) * 2, backend="lanewise", fullgraph=True)
    torch.testing.assert_close(compiled(moved(X)).cpu(), (X + 1) ** 2 * 2)
