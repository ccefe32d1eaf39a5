"""A formula's node in C++ does all that one of PyTorch's own nodes does."""

import gc
import sys
import threading
import weakref

import pytest
import torch
from torch._dynamo import compiled_autograd
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import lanewise as lw

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def eager(x, gate, scale=2):
    return x * (gate * scale).sigmoid()


gated = lw.pointwise(eager)


def leaves(*shapes):
    generator = torch.manual_seed(0)
    return [torch.randn(shape, generator=generator).requires_grad_() for shape in shapes]


def assert_gradients(ours, wanted, inputs):
    assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, wanted)))


@pytest.mark.parametrize("shape", [(4, 3), (3,)])
def test_no_python_runs_once_the_kernels_are_known(shape):
    def step():
        (slope,) = torch.autograd.grad(gated(x, gate), gate, x, create_graph=True)
        return torch.autograd.grad(slope, (x, gate), gate)

    x, gate = leaves((4, 3), shape)
    files = set()
    step(), step()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        step()
    finally:
        sys.setprofile(None)
    assert not [name for name in files if name.startswith(lw.__path__[0])]
    assert gated(x, gate).grad_fn.name() == "LanewiseBackward[eager]"


def test_each_call_gets_the_kernels_for_its_own_operands():
    pairs = [((4, 3), (3,)), ((4, 3), (4, 1)), ((1, 3), (3,)), ((3,), (4, 3)), ((5, 2), (2,))]
    for shapes in [*pairs, ((4, 3), ())]:
        x, gate = leaves(*shapes)
        for inputs in ([x], [gate], [x, gate]):
            for a, b in [(x, gate), (x.t().contiguous().t(), gate), (x, gate.double())]:
                assert_gradients(gated(a, b), eager(a, b), inputs)
    for other in (2.5, gate, True, 1j, 2**63):
        assert_gradients(lw.mul(x, other).abs() / 2**60, (x * other).abs() / 2**60, x)


def test_only_the_gradients_that_are_asked_for_are_computed():
    x, gate = leaves((4, 1), (1, 3))
    result = gated(x, gate).sum()
    with counting() as moved:
        torch.autograd.grad(result, x)
    assert moved["launches"] == 1


def test_saved_tensors_are_kept_only_while_the_graph_is_retained():
    x, gate = leaves(3, 3)
    hidden = x * 2
    result, alive = gated(hidden, gate).sum(), weakref.ref(hidden)
    del hidden
    result.backward(retain_graph=True)
    once = gate.grad.clone()
    assert alive() is not None
    result.backward()
    assert alive() is None
    assert_close(gate.grad, 2 * once)
    with pytest.raises(RuntimeError, match="backward through the graph a second time"):
        result.backward()


def test_a_graph_outlives_its_formula_and_a_long_one_is_freed():
    (x,) = leaves(2)
    formula, y = lw.pointwise(lambda x: x + 1), x
    for _ in range(100_000):
        y = formula(y)
    short = formula(x)
    del formula, y
    gc.collect()
    assert torch.autograd.grad(short.sum(), x)[0].tolist() == [1, 1]


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpointing(use_reentrant):
    x, gate = leaves((4, 3), 3)
    result = checkpoint(lambda x: gated(gated(x, gate), gate), x, use_reentrant=use_reentrant)
    result.sum().backward()
    wanted = torch.autograd.grad(eager(eager(x, gate), gate).sum(), (x, gate))
    assert_close((x.grad, gate.grad), wanted)


def test_hooks_see_the_gradients_and_their_errors_reach_the_caller():
    def refuse(_):
        raise KeyError("from a hook")

    x, gate = leaves((4, 3), (1, 3))
    result, seen = gated(x, gate), []
    result.grad_fn.register_prehook(lambda seeds: (seeds[0] * 2,))
    result.grad_fn.register_hook(lambda gradients, _: seen.extend(gradients))
    result.sum().backward()
    assert_close(seen, torch.autograd.grad(2 * eager(x, gate).sum(), (x, gate)))
    with pytest.raises(KeyError), torch.autograd.graph.saved_tensors_hooks(refuse, refuse):
        gated(x, gate)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x, refuse):
        result = gated(x, gate)
    with pytest.raises(KeyError):
        result.sum().backward()


@pytest.mark.filterwarnings("ignore:Anomaly Detection")
def test_anomaly_mode_names_the_formula_and_its_call():
    x = torch.zeros(2, requires_grad=True)
    with (
        torch.autograd.detect_anomaly(),
        pytest.warns(UserWarning, match=r"lw\.sqrt\(x\)"),
        pytest.raises(RuntimeError, match=r"LanewiseBackward\[sqrt\]' returned nan"),
    ):
        (lw.sqrt(x) * 0).sum().backward()


def test_seeds_that_the_node_hands_to_python():
    x, gate = leaves((2, 3), 3)
    seeds = torch.eye(6).view(6, 2, 3)

    def gradients(function):
        result = function(x, gate)
        batched = torch.autograd.grad(result, gate, seeds, True, is_grads_batched=True)
        mapped = torch.vmap(lambda seed: torch.autograd.grad(result, gate, seed, True))(seeds)
        with forward_ad.dual_level():
            (dual,) = torch.autograd.grad(result, gate, forward_ad.make_dual(seeds[0], seeds[1]))
            return batched, mapped, forward_ad.unpack_dual(dual).tangent

    assert_close(gradients(gated), gradients(eager))


def test_backwards_on_several_threads():
    def work():
        found.extend(torch.autograd.grad(result, gate, retain_graph=True)[0] for _ in range(20))

    x, gate = leaves((300, 300), 300)
    result, found = lw.pointwise(eager)(x, gate).sum(), []
    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_close(found, [torch.autograd.grad(eager(x, gate).sum(), gate)[0]] * 60)


def test_compiled_autograd_traces_the_backward_and_follows_its_numbers():
    def compiler(graph):
        graphs.append(graph)
        return torch.compile(graph, backend="aot_eager", fullgraph=True)

    graphs = []
    pair = lw.pointwise(lambda x, gate, scale: (eager(x, gate, scale), x > 0, x * scale))
    for scale in (2, 3, 0.5):
        x, gate = leaves((4, 3), 3)
        result = pair(x, gate, scale)[0].sum()
        with compiled_autograd._enable(compiler):
            result.backward()
        assert_close(
            (x.grad, gate.grad), torch.autograd.grad(eager(x, gate, scale).sum(), (x, gate))
        )
    assert len(graphs) == 2
