"""`lw.fuse` on tensors gives what the function gives, with its gradients and its errors."""

import copy
import logging
import pickle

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


class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := x.exp())
        return y

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensors[0]


def with_views_and_a_draw(x, weight, steps):
    steps += 1
    hidden = torch.nn.functional.dropout((x @ weight).tanh() * steps, 0.5)
    return hidden[1:], hidden.T, (x * weight.detach()).sin(), x[0]


def with_a_written_input(x, weight, steps):
    return [x.mul_(weight).sin()]


@pytest.mark.parametrize(
    "function",
    [with_views_and_a_draw, with_a_written_input, lambda x, w, _: [Exp.apply(x * w) * x]],
)
def test_a_gradient_can_be_differentiated(function):
    def penalised(function):
        torch.manual_seed(0)
        weight, steps = torch.randn(4, 4, requires_grad=True), torch.ones(())
        x = weight.cos()  # One input is made from the other.
        total = sum(y.square().sum() for y in function(x, weight, steps))
        (plain,) = torch.autograd.grad(total, weight, retain_graph=True)
        (first,) = torch.autograd.grad(total, weight, create_graph=True)
        (second,) = torch.autograd.grad(first.square().sum() + total, weight)
        return plain, first, second, steps, torch.rand(1)

    fused = lw.fuse(function)
    for _ in range(2):
        assert_close(penalised(fused), penalised(function), rtol=1e-4, atol=1e-4)


def test_a_second_derivative_is_refused_if_an_input_has_changed():
    x, weight, shift = torch.ones(3, requires_grad=True), torch.ones(3), torch.ones(3)
    y = lw.fuse(lambda x, weight, shift: x * weight + shift)(x, weight, shift)
    shift += 1
    with pytest.raises(RuntimeError, match="changed in place"):
        torch.autograd.grad(y.sum(), x, create_graph=True)


def test_it_may_be_transformed():
    x, weight = torch.randn(2, 4, 4)
    hessian = torch.func.hessian(lambda x, f: f(x, weight).sum())
    assert_close(hessian(x, lw.fuse(gated)), hessian(x, gated))


def test_a_fused_module_is_that_module():
    plain = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3), torch.nn.SiLU())
    fused, x = lw.fuse(plain), torch.randn(8, 3)
    assert isinstance(fused, torch.nn.Sequential)
    assert [*map(id, fused.parameters())] == [*map(id, plain.parameters())]
    assert fused.state_dict().keys() == plain.state_dict().keys()
    assert (lw.fuse(fused), fused.eval(), plain.training) == (fused, fused, False)
    with counting() as moved:
        assert_close(fused(x), plain(x))
    assert moved["launches"] > 0
    assert fused.explain(x).kernels
    for other in copy.deepcopy(fused), pickle.loads(pickle.dumps(fused)):
        assert type(other) is type(fused)
        assert other[0].weight is not plain[0].weight
        assert_close(other.state_dict(), plain.state_dict())
    gradient = torch.autograd.grad(fused.train()(x.requires_grad_()).sum(), x, create_graph=True)
    gradient[0].square().sum().backward()
    assert plain[0].weight.grad.any()
    assert plain[1].num_batches_tracked == 1
