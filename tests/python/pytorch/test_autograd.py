"""A formula as an op of PyTorch's: autograd, transforms and tracers."""

import pytest
import torch
from torch.autograd import gradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import lanewise as lw

from support import counting


def gate_with(namespace):
    return lambda x, b, scale=0.5: namespace.tanh(x + b) * x * scale


gate, native_gate = lw.pointwise(gate_with(lw)), gate_with(torch)
BLOCKS = lw.Config(prefer_block=True)


@lw.pointwise
def split(x, y):
    return lw.sin(x) * y, x > y, lw.exp(x)


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("shapes", [((3, 4), (4,)), ((3, 1), (1, 4)), ((2, 3), ()), ((), ())])
def test_gradients_are_summed_back_over_broadcasts(shapes):
    inputs = [leaf(*shape) for shape in shapes]
    assert gradcheck(gate, inputs, check_batched_grad=True)


def test_several_results_of_which_one_has_no_gradient():
    x, y = leaf(5), leaf(5)
    assert [result.requires_grad for result in split(x, y)] == [True, False, True]
    assert gradcheck(lambda x, y: split(x, y)[::2], (x, y))


def test_complex_gradients():
    assert gradcheck(gate, (leaf(3, dtype=torch.complex128), leaf(3)))


def test_the_backward_is_one_kernel_and_saves_only_the_inputs():
    x, b, saved = leaf(4, 4), leaf(4, 4), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        result = gate(x, b)
    with counting() as moved:
        result.backward(torch.ones(4, 4, dtype=torch.float64))
    assert moved["launches"] == 1
    assert [t.data_ptr() for t in saved] == [x.data_ptr(), b.data_ptr()]


def test_a_gradient_has_the_dtype_of_its_input():
    x, b = leaf(6, dtype=torch.bfloat16), leaf(6, dtype=torch.float32)
    ours, expected = (torch.autograd.grad(f(x, b).sum(), (x, b)) for f in (gate, native_gate))
    assert_close(ours, expected, atol=1e-2, rtol=1e-2)


def test_an_input_that_was_overwritten_is_noticed():
    x, b = leaf(3), torch.ones(3)
    result = gate(x, b)
    lw.neg(b, out=b)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_out_is_refused_where_a_gradient_is_due():
    out = torch.zeros(3, dtype=torch.float64)
    with pytest.raises(RuntimeError, match="a call with 'out' records none"):
        gate(leaf(3), 1, out=out)
    assert not out.any()


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.vmap(f, (1, None)),
        lambda f: torch.vmap(f, (None, 0)),
        lambda f: torch.vmap(torch.vmap(f), (0, None)),
        lambda f: torch.func.jacrev(f, (0, 1)),
        lambda f: torch.vmap(torch.func.grad(lambda x, b: f(x, b).sum())),
    ],
)
def test_function_transforms(transform):
    x, b = torch.randn(4, 4), torch.randn(4)
    assert_close(transform(gate)(x, b), transform(native_gate)(x, b))


def test_a_tracer_records_the_call():
    traced = make_fx(lambda x: lw.add(x, 1) * 2)(torch.zeros(3))
    assert traced(torch.ones(3)).tolist() == [4, 4, 4]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no torch.jit.trace")
def test_torchscripts_tracer_is_refused():
    with pytest.raises(TypeError, match="cannot record a formula"):
        torch.jit.trace(lambda x: lw.add(x, 1), torch.zeros(3))


def test_meta_tensors_give_the_form_of_the_result():
    x = torch.empty(3, 4, dtype=torch.int8).T
    real, meta = split(x, 2)[0], split(x.to("meta"), 2)[0]
    assert meta.is_meta
    assert (meta.dtype, meta.shape, meta.stride()) == (real.dtype, real.shape, real.stride())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("backend", ["eager", "aot_eager", "lanewise"])
def test_torch_compile_has_no_graph_break(backend):
    def model(x, b, f=gate):
        return f(x * 2, b=b, scale=x.shape[0]).cos()

    torch.compiler.reset()
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
    for rows in (3, 5):
        inputs = leaf(rows, 4), leaf(4)
        results = compiled(*inputs), model(*inputs, native_gate)
        assert_close(*((x, torch.autograd.grad(x.sum(), inputs)) for x in results))


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_call_with_out_writes_and_bumps_the_version():
    x = torch.ones(3)
    torch.compile(lambda x: lw.mul(x, 3, out=x), backend="aot_eager", fullgraph=True)(x)
    assert x.tolist() == [3, 3, 3]
    assert x._version > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: lw.gelu(x, approximate="tanh"),
        lambda x: lw.cast(x, torch.float16),
        lambda x: lw.clamp(x, max=0.5),
        lambda x: lw.mul(x, 2j),
        lambda x: lw.neg(x, config=BLOCKS),
        lambda x: split(x, True),
    ],
    ids=["a word", "a dtype", "a default", "a complex number", "a config", "several results"],
)
def test_torch_compile_follows_each_kind_of_argument(call):
    x = torch.randn(3, 4).T
    torch.compiler.reset()
    compiled = torch.compile(call, backend="aot_eager", fullgraph=True)
    assert_close(compiled(x), call(x), check_stride=True)
