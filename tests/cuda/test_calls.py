"""Direct calls on CUDA tensors, in each layout."""

import pytest
import torch

import lanewise as lw

from gpu import IS_FAKE, assert_as_on_cpu, moved, needs_two
from support import assert_same, counting, tensor_values

BLOCK = lw.Config(prefer_block=True)


@lw.pointwise
def blend(a, b, weight=0.25):
    return a + weight * (b - a), a > b


X = tensor_values("float32", (130, 132))
LAYOUTS = {
    "dense": (X, X.flip(0)),
    "unaligned": (X.view(-1)[1:], X.view(-1)[:-1]),
    "row": (X, X[0]),
    "column": (X[:, :1], X),
    "outer": (X[:128, :1], X[:1, :128]),
    "0-d": (X, X[0, 0]),
    "all 0-d": (X[1, 1], X[0, 0]),
    "strided": (X[:, ::2], X[:, 1::2]),
    "transposed": (X[:128, :128], X[:128, :128].T),
    "transposed, unaligned": (X[:128, :128], X[:128, 1:129].T),
    "transposed, with a row": (X[:, :130].T, X[0, :130]),
    "channels": (X.view(2, 65, 44, 3).permute(0, 3, 1, 2), X.view(2, 3, 65, 44)),
    "deep": (
        X.view(-1)[:256].view([2] * 8),
        X.view(-1)[:256].view([2] * 8).permute(*range(7, -1, -1)),
    ),
    "mixed": (X.half(), X[0].to(torch.int8)),
    "empty": (X[:0], X[0]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert_as_on_cpu(blend, *LAYOUTS[layout])


@pytest.mark.parametrize("layout", ["dense", "unaligned", "row", "outer"])
def test_prefer_block(layout):
    assert_as_on_cpu(blend, *LAYOUTS[layout], config=BLOCK)
    plan = blend.explain(*map(moved, LAYOUTS[layout]), config=BLOCK)
    assert plan.target == "cuda"
    assert plan.addressing == ("linear" if layout in ("row", "outer") else "block")


@needs_two
def test_another_gpu():
    for layout in ("dense", "transposed"):
        assert_as_on_cpu(blend, *LAYOUTS[layout], device="cuda:1")
    with pytest.raises(ValueError, match="'b' is on cuda:1, but argument 'a' is on cuda:0"):
        blend(moved(X), moved(X, "cuda:1"))


def test_indices():
    formula = lw.pointwise(lambda x: (x + lw.index(), lw.index(0) * 1000 + lw.index(1)))
    for x in (X, X[:128, :128].T):
        assert_as_on_cpu(formula, x)


def test_an_input_gets_no_tensor_map_because_another_operand_is_transposed():
    x = X[:64, :68].half()
    outs = torch.empty_like(x, device="cuda"), torch.empty(68, 64, dtype=x.dtype, device="cuda").T
    lw.pointwise(lambda x: (-x, x + x))(moved(x), out=outs)
    assert_same(outs[1].cpu(), x + x)
    formula = lw.pointwise(lambda x, row: x + row + lw.index())
    assert_as_on_cpu(formula, X[:128, :128].T, X[:128, :1].contiguous())


@pytest.mark.parametrize("limits", ["cpu", "ascend"])
def test_another_targets_limits_do_not_lift_the_gpus_own(limits):
    deep = X.view(-1)[: 16 * 16 * 16].view(16, 2, 2, 2, 2, 16)
    odd = X.view(-1)[: 64 * 68].half().view(64, 68)[:, :64]
    for a, b in [(deep, deep.permute(5, 4, 3, 2, 1, 0)), (odd, odd.T)]:
        assert_as_on_cpu(lw.add, a, b, config=lw.Config(limits=limits))


def test_no_grid_limit_and_wide_indices():
    assert_as_on_cpu(lw.neg, torch.arange(70_000 * 3.0).view(-1, 3)[:, :2])
    sparse = torch.empty(2 * (2**30 + 1) + 1, dtype=torch.uint8, device="cuda")[:: 2**30 + 1]
    lw.add(torch.arange(3, dtype=torch.uint8).cuda(), 4, out=sparse)
    assert lw.mul.explain(sparse, 2).index_bits == 64
    assert lw.mul(sparse, 2).tolist() == [8, 10, 12]


def test_new_sizes_numbers_and_alignments_compile_nothing():
    x = moved(X).view(-1)
    blend(x, x)
    with counting() as moves:
        blend(x[1:900], x[3:902], 3)
    assert moves["compiles"] == 0


def test_a_0d_tensor_may_be_on_the_cpu():
    x = moved(X)
    for value in (
        torch.tensor(3.0, dtype=torch.float64),
        torch.tensor(1 + 2j, dtype=torch.cdouble),
    ):
        assert_same(lw.sub(value, x).cpu(), lw.sub(value, X))
    with pytest.raises(ValueError, match="'other' is on cpu, but argument 'input' is on cuda:0"):
        lw.add(x, X[0])
    with pytest.raises(ValueError, match="'out' is on cpu"):
        lw.neg(x[0, 0], out=torch.tensor(0.0))


def test_autograd():
    formula = lw.pointwise(lambda x, w: lw.tanh(x * w))
    gradients = []
    for device in ("cuda", "cpu"):
        x = torch.linspace(-1, 1, 50).to(device).requires_grad_()
        w = torch.tensor(0.5, requires_grad=True)
        y = formula(x, w)
        seed = torch.ones_like(y)
        # PyTorch's engine refuses the stand-in's device, so there the node is called by hand.
        with torch.no_grad():
            found = y.grad_fn(seed) if IS_FAKE else torch.autograd.grad(y, (x, w), seed)
        gradients.append([g.cpu() for g in found])
    torch.testing.assert_close(*gradients)
