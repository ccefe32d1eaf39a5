"""A formula's gradients are those that autograd gives the function itself."""

import pytest
import torch
from torch.nn import functional as F  # noqa: N812

import lanewise as lw

from support import ROOT, assert_same, run_python


class Round(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.round()

    @staticmethod
    def backward(ctx, g):
        return g


class Clipped(torch.autograd.Function):
    @staticmethod
    def forward(x, y, limit):
        return x * y, x > y

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs[:2])
        ctx.limit = inputs[2]

    @staticmethod
    def backward(ctx, g, _):
        x, y = ctx.saved_tensors
        g = g.clone()
        g[x.abs() > ctx.limit] = 0
        return g * y, g * 3 if ctx.needs_input_grad[1] else None, None


class Bounded(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, g):
        return g.clamp(-1, 1)


def frozen(x, y):
    with torch.no_grad():
        s = x * x
    return x * s + y


def unseen(x, y):
    s = x * y
    with torch.no_grad():
        s += 1
    return s * x


def switched(x, y):
    with torch.set_grad_enabled(False):
        s = x * x
        with torch.enable_grad():
            t = y * y
    return s * t * x


FUNCTIONS = [
    lambda x, y: Round.apply(x * y) * x,
    lambda x, y: Round.apply(Round.apply(x) * y),
    lambda x, y: Clipped.apply(x * 2, y, 1.5)[0] * x,
    lambda x, y: Bounded.apply(x * y) * 5,
    lambda x, y: x + (x.round() - x).detach() + y.data,
    lambda x, y: (x * 2, y.abs().sqrt()),
    lambda x, y: (x * 2, y.detach() + 1),
    lambda x, y: (x * (y > 0), x.long()),
    lambda x, y: x * 2 if y.requires_grad else x * y,
    frozen,
    unseen,
    switched,
]


def outcome(function, needs):
    x, y = (
        torch.linspace(*ends, 7, dtype=torch.float64).requires_grad_(needed)
        for ends, needed in zip([(-2.2, 2), (3, -1.3)], needs, strict=True)
    )
    results = function(x, y)
    results = results if isinstance(results, tuple) else (results,)
    if results[0].requires_grad:
        results[0].sum().backward()
    return [(r.detach(), r.requires_grad) for r in results], x.grad, y.grad


@pytest.mark.parametrize("function", FUNCTIONS)
def test_gradients_and_where_none_flows(function):
    formula = lw.pointwise(function)
    for needs in [(True, True), (True, False), (False, True), (False, False)]:
        for mode in (torch.no_grad, torch.enable_grad):
            with mode():
                torch.testing.assert_close(outcome(formula, needs), outcome(function, needs))


@pytest.mark.parametrize("function", FUNCTIONS[:8])
def test_the_same_in_a_compiled_graph(function):
    formula = lw.pointwise(function)
    torch.compiler.reset()
    compiled = torch.compile(lambda x, y: formula(x, y), backend="eager", fullgraph=True)
    torch.testing.assert_close(outcome(compiled, (True, True)), outcome(function, (True, True)))


def test_a_backward_that_is_not_linear_is_refused_before_a_broadcast():
    x, w = torch.ones(4, 3), torch.ones(3, requires_grad=True)
    lw.pointwise(lambda x, w: Round.apply(w) * x)(x, w).sum().backward()
    assert w.grad.tolist() == [4, 4, 4]
    with pytest.raises(ValueError, match=r"Bounded\.backward is not linear"):
        lw.pointwise(lambda x, w: Bounded.apply(w) * x)(x, w)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_broadcast_gradient_is_summed_before_it_is_rounded(dtype):
    def function(x, w):
        return x * (1 + w.float())

    gradients = []
    for each in (lw.pointwise(function), function):
        w = torch.zeros(64, dtype=dtype, requires_grad=True)
        (each(torch.full((4096, 64), 0.2), w).mean() / 64).backward()
        gradients.append(w.grad)
    assert gradients[1].all()
    assert_same(*gradients)


def test_autocast():
    def without(a, b):
        with torch.autocast("cpu", enabled=False):
            return F.mse_loss(a, b, reduction="none")

    a, b = torch.linspace(0, 3, 16).reshape(2, 8).bfloat16()
    for function in (lambda a, b: F.mse_loss(a, b, reduction="none"), lambda a, b: a * b, without):
        formula = lw.pointwise(function)
        for is_on in (False, True, False):
            with torch.autocast("cpu", enabled=is_on):
                torch.testing.assert_close(formula(a, b), function(a, b))


def test_a_compiled_graph_sees_what_a_formula_read_change():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.full((3,), 2.0))

        @lw.pointwise
        def forward(self, x):
            return x * self.weight if self.training else x

    gain, model, x = 2.0, Model(), torch.ones(3)
    scale = lw.pointwise(lambda x, n: x * gain if n > 1 else x)
    compiled = torch.compile(lambda x, n: scale(model(x), n), backend="aot_eager")
    for gain, n, mode in [(2.0, 2, True), (3.0, 2, True), (3.0, 1, True), (5.0, 3, False)]:
        model.train(mode)
        assert compiled(x, n).tolist() == [(gain if n > 1 else 1) * (2 if mode else 1)] * 3


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_runs_in_a_new_process(tmp_path, strict):
    double = lw.pointwise(lambda x: x * 2)
    line = lw.pointwise(lambda x, a, b: Round.apply(x * a) + b)

    class Model(torch.nn.Module):
        def forward(self, x):
            return line(double(x), 3, 0.5)

    path = tmp_path / "model.pt2"
    torch.export.save(torch.export.export(Model(), (torch.ones(2),), strict=strict), path)
    code = f"import torch; print(torch.export.load({str(path)!r}).module()(torch.ones(2)).tolist())"
    assert run_python(code).strip() == "[6.5, 6.5]"


def test_modes_that_reach_a_property_a_decorator_and_the_caller():
    class Scaled(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.log = torch.nn.Parameter(torch.zeros(2))

        gain = property(lambda self: self.log.exp())

        @lw.pointwise
        def forward(self, x):
            with torch.no_grad():
                gain = self.gain / self.log.exp().max()
            return x * gain

    class Wide(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
        def forward(ctx, x):
            return x * 2

    assert not Scaled()(torch.ones(2)).requires_grad
    wide, x = lw.pointwise(Wide.apply), torch.ones(2, dtype=torch.bfloat16)
    for is_on in (False, True):
        with torch.autocast("cpu", enabled=is_on):
            assert_same(wide(x), Wide.apply(x))
    with torch.no_grad():
        assert lw.pointwise(switched)(x, x.clone().requires_grad_()).grad_fn is None


@pytest.mark.parametrize("strict", [False, True])
def test_a_decorated_forward_is_exported(strict):
    if strict and torch.__version__ < "2.10":
        pytest.skip("an older TorchDynamo takes only a plain function as a forward")

    class Model(torch.nn.Module):
        act = lw.gelu

        @lw.pointwise
        def forward(self, x):
            return self.act(x) * 2

    x = torch.linspace(-1, 1, 4)
    for module in (Model(), torch.nn.Sequential(Model(), lw.pointwise(torch.nn.GELU()))):
        exported = torch.export.export(module, (x,), strict=strict)
        torch.testing.assert_close(exported.module()(x), module(x))


def test_a_backward_reads_what_holds_when_it_runs():
    class Reverse(torch.autograd.Function):
        strength = 1.0

        @staticmethod
        def forward(ctx, x):
            return x.view_as(x)

        @staticmethod
        def backward(ctx, g):
            return -Reverse.strength * g

    x = torch.ones(1, requires_grad=True)
    y = lw.pointwise(lambda x: Reverse.apply(x) * 2)(x)
    Reverse.strength = 5.0
    y.backward()
    assert x.grad.item() == -10


def test_a_stored_kernel_of_version_1_runs_with_its_custom_gradient():
    from lanewise._torch.op import OP

    x = torch.tensor([0.4, 1.2], requires_grad=True)
    (y,) = OP((ROOT / "tests/data/graph-kernel-1.json").read_text(), [x], None, "3 0.5")
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([1.5, 4.5], [3, 3])


def test_a_saved_tensor_that_is_changed_fails_only_the_backward_that_needs_it():
    @lw.pointwise
    def formula(x):
        y = x * 2
        product = Clipped.apply(y, x, 9)[0]
        y += 1
        return y, product

    y, product = formula(torch.ones(2, requires_grad=True))
    y.sum().backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()
