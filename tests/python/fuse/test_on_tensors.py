"""`lw.fuse` on tensors gives what the function gives, with its gradients and its errors."""

import logging

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import lanewise as lw

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore")


def gated(x, weight):
    hidden = (x @ weight).tanh()
    return hidden[:, 1:] * x[:, :-1] + 1


def test_values_and_gradients():
    inputs = [torch.randn(5, 5, requires_grad=True) for _ in range(2)]
    with counting() as moved:
        result = lw.fuse(gated)(*inputs)
    assert 1 <= moved["launches"] <= 2
    expected = gated(*inputs)
    assert_close(result, expected)
    assert_close(*(torch.autograd.grad(x.sum(), inputs) for x in (result, expected)))


def test_writes_branches_and_numpy_code_keep_their_meaning(capsys):
    def function(pair):
        x, y = pair
        x[1:] += y[:-1] * 2
        if x.sum() > 0:
            print("positive")
        return x, np.float32(1) / np.arange(1, 3)

    x, y = torch.ones(4), torch.arange(4.0)
    ours, numbers = lw.fuse(function)([x, y])
    assert ours is x
    assert (x.tolist(), numbers.dtype) == ([1, 1, 3, 5], np.float64)
    assert capsys.readouterr().out == "positive\n"


def test_an_error_is_pytorchs_own_and_earlier_writes_hold(caplog):
    def function(x):
        x.mul_(2)
        return x + x[1:]

    x = torch.ones(3)
    with pytest.raises(RuntimeError, match="must match the size") as caught:
        lw.fuse(function)(x)
    assert (caught.type, x.tolist()) == (RuntimeError, [2, 2, 2])
    assert [each.name for each in caplog.records if each.levelno >= logging.WARNING] == []


def test_explain_names_lines_and_changes_no_argument():
    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.eye(3))

        @lw.fuse
        def forward(self, x):
            x += 1
            return (x @ self.weight).relu() * 2

    x = torch.zeros(2, 3)
    with torch.no_grad():
        explanation = Block().forward.explain(x)
    assert not x.any()
    assert [kernel.ops for kernel in explanation.kernels] == [("add",), ("relu", "mul")]
    assert [step.name for step in explanation.hand_overs] == ["mm"]
    assert "x += 1" in str(explanation.kernels[0])


def test_it_may_be_inside_torch_compile():
    fused, x = lw.fuse(gated), torch.randn(4, 4)
    outer = torch.compile(lambda x: fused(x, x) * 2, backend="lanewise", fullgraph=True)
    assert_close(outer(x), gated(x, x) * 2)


def test_a_fused_method_inside_another_joins_its_kernel():
    class Model(torch.nn.Module):
        @lw.fuse
        def forward(self, x):
            return self.squared(x + 1) + 1

        @lw.fuse
        def squared(self, x):
            return x * x

    x = torch.arange(8.0)
    assert torch.equal(Model()(x), (x + 1) ** 2 + 1)
    assert len(Model().forward.explain(x).steps) == 1
