"""Direct calls on torch_npu's tensors."""

import itertools
import re

import pytest
import torch

import lanewise as lw

import op_batches
from npu import EVERYTHING, assert_as_on_cpu, moved, needs_two, torch_npu
from support import assert_same, counting, tensor_values

BLOCK = lw.Config(prefer_block=True)
FIVE = ("add", "sub", "mul", "le", "gt")


@lw.pointwise
def five(a, b):
    return a + b, a - b, a * b, a <= b, a > b


def is_served(row, operands):
    try:
        next(op_batches.formulas([row], 1)).explain(*map(moved, operands))
    except TypeError as error:
        if not re.search("float64|complex128", str(error)):
            raise
        return False
    return True


@pytest.mark.parametrize(
    "dtype", ["float32", "int32", "complex64", "float16", "bfloat16", "uint8", "int64", "bool"]
)
def test_each_op(dtype):
    """The CPU's results are held to eager's in tests/python."""
    rows, operands = op_batches.rows_for(dtype), op_batches.operands(dtype, 150)
    if not EVERYTHING:
        rows = rows[len(dtype) % 5 :: 5 if dtype == "float32" else 25]
    rows = [row for row in rows if is_served(row, operands)]
    assert rows
    for formula in op_batches.formulas(rows, 8):
        assert_as_on_cpu(formula, *operands)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int32", "int64", "int8"])
def test_dtypes_agree_with_eager(dtype):
    a, b = (tensor_values(dtype, 1000, seed) for seed in range(2))
    for name, ours in zip(FIVE, five(moved(a), moved(b)), strict=True):
        assert_same(ours.cpu(), getattr(torch, name)(a, b))


def broadcasts(shape):
    """Each pair of shapes that broadcasts to this one."""
    choices = [((n, n), (n, 1), (1, n)) for n in shape]
    return [tuple(zip(*each, strict=True)) for each in itertools.product(*choices)]


POSITIONS = [*broadcasts((128, 128)), ((128, 128), ()), ((3, 5, 37), (3, 1, 37))]
POSITIONS += broadcasts((3, 5, 37)) * EVERYTHING


@pytest.mark.parametrize("config", [None, BLOCK], ids=["default", "prefer_block"])
@pytest.mark.parametrize("shapes", POSITIONS, ids=str)
def test_each_broadcast_position_agrees_with_eager(shapes, config):
    a, b = (tensor_values("float32", shape, seed) for seed, shape in enumerate(shapes))
    there = moved(a), moved(b)
    results = list(zip(FIVE, five(*there, config=config), strict=True))
    results += [(name, getattr(lw, name)(*there, config=config)) for name in FIVE * EVERYTHING]
    for name, ours in results:
        assert_same(ours.cpu(), getattr(torch, name)(a, b))


X = tensor_values("float32", (130, 132))


def test_prefer_block_holds_for_a_dense_call_alone():
    x = moved(X)
    assert five.explain(x, x).target.startswith("ascend")
    assert five.explain(x, x).addressing == "contiguous"
    assert five.explain(x, x, config=BLOCK).addressing == "block"
    plan = five.explain(x[:128, :1], x[:1, :128], config=BLOCK)
    assert plan.addressing == {"ascend": "linear", "ascend-a5": "block"}[plan.target]


LAYOUTS = {
    "unaligned": (X.view(-1)[1:], X.view(-1)[:-1]),
    "sliced": (X[:, 3:70], X[:, 1:68]),
    "all 0-d": (X[1, 1], X[0, 0]),
    "strided": (X[:, ::2], X[:, 1::2]),
    "transposed": (X[:128, :128], X[:128, 1:129].T),
    "mixed": (X.half(), X[0].to(torch.int8)),
    "empty": (X[:0], X[0]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert_as_on_cpu(five, *LAYOUTS[layout])


@needs_two
def test_another_npu_has_its_own_queue_drained():
    x = moved(X, "npu:1").fill_(2)
    assert lw.neg(x).cpu().unique().tolist() == [-2]
    assert torch.npu.current_device() == 0
    with pytest.raises(ValueError, match="'b' is on ascend:1, but argument 'a' is on ascend:0"):
        five(moved(X), x)


def test_new_sizes_numbers_and_alignments_compile_nothing():
    x = moved(X).view(-1)
    lw.mul(x, 2)
    with counting() as moves:
        lw.mul(x[1:900], 3)
    assert moves["compiles"] == 0


def test_a_0d_tensor_may_be_on_the_cpu():
    x, value = moved(X), torch.tensor(3.0)
    assert_same(lw.sub(value, x).cpu(), value - X)
    with pytest.raises(ValueError, match="'other' is on cpu, but argument 'input' is on ascend:0"):
        lw.add(x, X[0])


def test_float64_is_refused_by_name():
    with pytest.raises(TypeError, match=r"neg.*float64"):
        lw.neg(moved(X).view(torch.float64))
    with pytest.raises(TypeError, match="float64"):
        lw.pointwise(lambda x: x.double() * 3)(moved(X))


def test_steps_in_float64_are_emulated():
    angles = torch.tensor([0.5, -3.1415927, 1e10, 3e38, float("inf")]).repeat(9)
    assert "scalar unit" not in repr(lw.sin.explain(moved(angles)))
    assert_as_on_cpu(lw.sin, angles)
    whole = torch.tensor([7, -7, 2**31 - 1, -(2**31)], dtype=torch.int32)
    assert "scalar unit" in repr(lw.floor_divide.explain(moved(whole), moved(whole)))
    assert_as_on_cpu(lw.floor_divide, whole[:, None], whole)


def test_a_private_format_is_refused_by_name():
    torch.npu.config.allow_internal_format = True
    x = moved(X).half()
    blocked = torch_npu.npu_format_cast(x, 29)
    with pytest.raises(TypeError, match="'input' has the private format FRACTAL_NZ; pass"):
        lw.neg(blocked)
    with pytest.raises(TypeError, match="'out' has the private format"):
        lw.neg(x, out=blocked)
    lw.report(reset=True)
    with lw.use(include="neg", fallback="never"):
        negated = -blocked
    assert lw.report()["neg"].fell_back["unsupported"] == 1
    assert_same(negated.cpu(), -X.half())


def test_autograd():
    x = torch.linspace(-1, 1, 50).npu().requires_grad_()
    lw.pointwise(lambda x: x * x)(x).backward(torch.ones_like(x))
    assert_same(x.grad.cpu(), 2 * x.detach().cpu())
