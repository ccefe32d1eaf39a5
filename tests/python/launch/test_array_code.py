"""A prepared function may slice, and use NumPy's or PyTorch's own ops."""

import copy
import types

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from torch.optim.sgd import sgd

import lanewise as lw


def values(xp, *shape, seed=0, dtype="float64"):
    array = np.random.default_rng(seed).uniform(0.5, 2, shape).astype(dtype)
    return array if xp is np else torch.from_numpy(array)


def launches(step, *args):
    before = lw.stats()["launches"]
    step(*args)
    return lw.stats()["launches"] - before


def assert_alike(function, *args, rtol=0):
    """A launch gives and writes what a call does. Returns the program."""
    theirs, step = copy.deepcopy(args), lw.prepare(function, *args)
    for _ in range(2):
        got, wanted = step(*args), function(*theirs)
        assert type(got) is type(wanted)
        torch.testing.assert_close(
            *([x for x in each if x is not None] for each in ((got, args), (wanted, theirs))),
            rtol=rtol,
            atol=rtol,
        )
    return step


def relax(a, b, weight):
    for _ in range(2):
        b[1:-1, 1:-1] = weight * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a[1:-1, 1:-1] += 0.5 * (b[1:-1, 1:-1] - a[1:-1, 1:-1])


@pytest.mark.parametrize("xp", [np, torch])
def test_a_stencil_is_fused(xp):
    args = values(xp, 40, 50), values(xp, 40, 50, seed=1), 0.25
    assert launches(assert_alike(relax, *args), *args) <= 4


@torch.no_grad()
def adam(params, grads, means, squares, rate, count):
    for p, g, m, v in zip(params, grads, means, squares, strict=True):
        p.mul_(1 - rate * 0.01)
        m.lerp_(g, 0.1)
        v.mul_(0.99).addcmul_(g, g, value=0.01)
        p.addcdiv_(m, (v / (1 - 0.99**count)).sqrt().add_(1e-8), value=-rate / (1 - 0.9**count))


@torch.no_grad()
def adam_for_each(params, grads, means, squares, rate, count):
    torch._foreach_mul_(params, 1 - rate * 0.01)
    torch._foreach_lerp_(means, grads, 0.1)
    torch._foreach_mul_(squares, 0.99)
    torch._foreach_addcmul_(squares, grads, grads, 0.01)
    roots = torch._foreach_sqrt(torch._foreach_div(squares, 1 - 0.99**count))
    torch._foreach_add_(roots, 1e-8)
    torch._foreach_addcdiv_(params, means, roots, [-rate / (1 - 0.9**count) for _ in params])


@pytest.mark.parametrize("function", [adam, adam_for_each])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_an_optimisers_step_is_one_kernel_for_each_parameter(function, mode):
    with mode():
        lists = [[values(torch, n, seed=i, dtype="f") for n in (7, 300, 64)] for i in range(4)]
        theirs, step = copy.deepcopy(lists), lw.prepare(function, *lists, 1.0, 1)
        for count in (1, 2, 3):
            assert launches(step, *lists, 0.1 / count, count) <= 3
            function(*theirs, 0.1 / count, count)
    torch.testing.assert_close(lists, theirs)


def test_pytorchs_own_function_for_a_step():
    def descend(params, grads, buffers):
        options = {"weight_decay": 0.1, "momentum": 0.9, "dampening": 0, "maximize": False}
        sgd(params, grads, buffers, lr=0.1, nesterov=True, **options)

    assert_alike(descend, *([values(torch, 9, seed=i)] for i in range(3)), rtol=1e-14)


@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.RMSprop])
@torch.no_grad()
def test_the_step_of_one_of_pytorchs_optimisers(kind):
    p, q = (torch.nn.Parameter(values(torch, 9)) for _ in range(2))
    p.grad, q.grad = values(torch, 9, seed=1), values(torch, 9, seed=1)
    ours, theirs = (kind([x], lr=0.1, momentum=0.5) for x in (p, q))
    with pytest.raises(TypeError, match="changes"):  # The first step makes the state.
        lw.prepare(ours.step)
    ours.step()
    step = lw.prepare(ours.step)
    step()
    step()
    for _ in range(3):
        theirs.step()
    torch.testing.assert_close(p, q)
    ours.param_groups[0]["lr"] = 0.2
    with pytest.raises(RuntimeError, match=r"\['lr'\] has changed"):
        step()


def test_the_parameters_of_a_model_that_it_closes_over():
    model = torch.nn.Linear(3, 2)
    model(torch.ones(3)).sum().backward()

    def descend(rate):
        with torch.no_grad():
            model.weight -= rate * model.weight.grad
        model.bias.data.add_(model.bias.grad, alpha=-rate)

    before = [p.detach().clone() for p in model.parameters()]
    version, step = model.weight._version, lw.prepare(descend, 1.0)
    assert all(map(torch.equal, before, model.parameters()))
    with torch.no_grad():
        step(0.5)
    assert all(map(torch.equal, [x - 0.5 for x in before], model.parameters()))
    assert model.weight._version > version


@pytest.mark.parametrize("xp", [np, torch])
def test_work_on_an_array_that_it_closes_over_is_repeated(xp):
    class Field:
        def __init__(self):
            self.u, self.gain = values(xp, 6), values(xp, 6, seed=1)

        def advance(self, dt):
            u = self.u
            u *= 0.5
            self.u += dt * (self.gain + 1)
            self.u[0] = self.gain[-1]
            return xp.exp(self.u[1:]) > 3

    ours, theirs = Field(), Field()
    step = lw.prepare(ours.advance, 1.0)
    for dt in (0.25, 0.5):
        ours.gain[...] = theirs.gain[...] = values(xp, 6, seed=int(8 * dt))
        assert step(dt).tolist() == theirs.advance(dt).tolist()
        assert ours.u.tolist() == theirs.u.tolist()


def test_a_fused_function_is_followed():
    total = np.zeros(3)

    @lw.fuse
    def add(x):
        total[...] += x * total.size

    step = lw.prepare(lambda x: add(x + 1), np.ones(3))
    step(np.ones(3))
    step(np.zeros(3))
    assert total.tolist() == [9, 9, 9]


@pytest.mark.parametrize("xp", [np, torch])
def test_results_view_what_they_did(xp):
    def function(x):
        y, made = x * 2, xp.zeros((2, 3))
        made[0] = 1
        return x[1:].T, y, y[:, ::2], y, made[:, 1], made

    x = values(xp, 3, 4)
    step = lw.prepare(function, values(xp, 3, 4, seed=1))
    of_x, y, of_y, again, of_made, made = step(x)
    x[1, 0], y[0, 2], made[1, 1] = 7, 8, 9
    assert (of_x[0, 0], of_y[0, 1], of_made.tolist()) == (7, 8, [1, 9])
    assert again is y
    assert step(x)[4].tolist() == [1, 0]


@pytest.mark.parametrize("xp", [np, torch])
def test_an_array_that_it_makes_and_fills_costs_no_kernel(xp):
    def function(x):
        y = xp.zeros(x.shape, dtype=x.dtype)
        y += x * xp.arange(50)
        return y * y

    x = values(xp, 50)
    assert launches(assert_alike(function, x), x) == 1


def test_an_array_that_it_makes_is_a_constant_until_a_kernel_writes_it():
    kept = types.SimpleNamespace()

    def function(x):
        w = np.arange(3.0)
        y = x * w
        w[::-1].sort()
        y += w * w.sum()
        w += y
        kept.w = w
        return lw.pointwise(lambda y: y + w)(y)

    step = lw.prepare(function, np.zeros(3))
    for _ in range(2):
        assert step(np.ones(3)).tolist() == [14, 9, 4]
        assert kept.w.tolist() == [8, 5, 2]


def test_views_from_one_framework_to_the_other():
    outside = np.ones(3)

    def function(x):
        made = torch.from_numpy(np.arange(3.0))
        made += x * torch.from_numpy(outside)
        return made

    step = lw.prepare(function, values(torch, 3))
    outside *= 2
    assert [step(torch.ones(3).double()).tolist() for _ in range(2)] == [[2, 3, 4]] * 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: x[1, 2] * k,
        lambda x, k: np.clip(x > 1, -3, k) + x.clip(max=1).round(1),
        lambda x, k: np.tanh(x, dtype=np.float32) + [1, 2, 3, 4],  # noqa: RUF005
        lambda x, k: (x > 1) ** 2,
        lambda x, k: divmod(x * 5, k),
        lambda x, k: np.add(k, 1, out=x[0]),
        lambda x, k: np.multiply(x, 9, out=np.empty((3, 4), "i2"), casting="unsafe"),
        lambda x, k: np.select([x > 1.5, x > 1], [x, -x], k),
        lambda x, k: np.nan_to_num(x, copy=False, nan=1),
        lambda x, k: np.array([x[0], x[2]]) * np.asarray(k),
        lambda x, k: np.lib.stride_tricks.sliding_window_view(x, 2, 1) + 0,
        lambda x, k: (x * 1j + k).imag * x.view(np.int64).astype(bool),
        lambda x, k: [np.moveaxis(y, 0, -1) * k for y in np.broadcast_arrays(x, x[0])],
        lambda x, k: x * isinstance(x, np.ndarray) * isinstance(x[0, 0], np.float64),
    ],
)
def test_more_of_numpy(function):
    assert_alike(function, values(np, 3, 4), 2.0, rtol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: F.gelu(x, approximate="tanh") + F.leaky_relu(-x, k) + F.silu(x),
        lambda x, k: F.relu(x.sub_(1), inplace=True),
        lambda x, k: (x**k, k**x, x.pow(k), 1 / x, torch.max(x, 1 - x)),
        lambda x, k: torch.div(x * 9, k, rounding_mode="floor").long() % 3,
        lambda x, k: torch.lerp(x, x * x, k).bfloat16().type_as(x),
        lambda x, k: torch.special.erf(x.permute(1, 0).unsqueeze(0).narrow(1, 1, 2)),
        lambda x, k: torch.view_as_real(x * 1j),
        lambda x, k: x * torch.tensor(k) + x.new_tensor([1, 2, 3, 4]),
        lambda x, k: torch.empty_like(x, dtype=torch.half).copy_(x[0]),
        lambda x, k: torch.nn.Sequential(torch.nn.Tanh(), torch.nn.Flatten(0))(x),
        lambda x, k: torch._foreach_maximum(torch._foreach_pow(k, [x]), 3),
        lambda x, k: x * isinstance(x, torch.Tensor) * x.is_floating_point() * x.numel(),
    ],
)
def test_more_of_pytorch(function):
    assert_alike(function, values(torch, 3, 4), 2.0, rtol=1e-12)


@pytest.mark.parametrize(
    ("xp", "work", "words"),
    [
        *(
            (xp, *case)
            for xp in (np, torch)
            for case in [
                (lambda x: x @ x, "'@' works on argument 'x'.*lw.fuse"),
                (lambda x: (x + 1).argsort(), "'argsort' works on a computed array"),
                (lambda x: 1 if x[0] > 0 else 2, r"a test of truth .*lw\.where"),
                (lambda x: float(x[0]), r"'float\(\)' .*0-d array"),
                (lambda x: print(x), "'print' .*after the launch"),
                (lambda x: f"{x[0]:.2f}", "'print'"),
                (lambda x: x.tolist(), "'tolist'"),
                (lambda x: x[x > 0], r"indexing by .*lw\.where"),
                (lambda x: x[[True, False, True]], "indexing by"),
            ]
        ),
        (np, lambda x: x == "a", "a comparison with a str"),
        (np, lambda x: np.dot(x, x), "'dot'"),
        (np, lambda x: np.fft.fft(x), "'fft'"),
        (np, lambda x: np.add.accumulate(x), "'add.accumulate'"),
        (np, lambda x: np.fill_diagonal(x[None], 0), "'fill_diagonal'"),
        (np, lambda x: np.vectorize(abs)(x), "a conversion to a real array|what its object holds"),
        (np, lambda x: torch.sin(x), "a function of PyTorch's"),
        (torch, lambda x: torch.sort(x), "'sort'"),
        (torch, lambda x: x[0].item(), "'item'"),
        (torch, lambda x: F.linear(x, x), "'linear'"),
        (torch, lambda x: F.dropout(x), "'dropout'"),
        (torch, lambda x: x.unsqueeze_(0), "'unsqueeze_'"),
        (torch, lambda x: x.grad, r"'\.grad' .*pass the answer"),
        (torch, lambda x: x.to("meta"), "'to'"),
    ],
)
def test_a_hand_over_is_refused_by_name_with_its_line(xp, work, words):
    with pytest.raises(TypeError, match=rf"({words}).*line \d+: `\((np, |torch, )?lambda x"):
        lw.prepare(work, values(xp, 3))


def test_a_refusal_stands_if_the_function_catches_it():
    def function(x):
        try:
            return x * float(x[0])
        except TypeError:
            return x

    with pytest.raises(TypeError, match=r"'float\(\)' works on an element of argument 'x'"):
        lw.prepare(function, np.ones(2))


def test_an_outside_name_cannot_be_bound_to_a_stand_in():
    state = types.SimpleNamespace(u=(u := np.ones(2)))

    def function():
        state.u = state.u + 1

    with pytest.raises(TypeError, match=r"binds state\.u .*copy_"):
        lw.prepare(function)
    assert state.u is u


@pytest.mark.parametrize(
    ("xp", "work"),
    [
        (np, lambda x: x[5]),
        (np, lambda x: x + x[1:]),
        (np, lambda x: x.reshape(2, -1)),
        (np, lambda x: np.concatenate([x, x[None]])),
        (np, lambda x: x.astype(int).__iadd__(0.5)),
        (np, lambda x: x.astype(np.uint8).fill(300)),
        (np, lambda x: np.broadcast_to(x, (2, 3)).__setitem__(0, 1)),
        (torch, lambda x: x[5]),
        (torch, lambda x: x + x[1:]),
        (torch, lambda x: x.expand(2, 3).view(-1)),
        (torch, lambda x: x.long().add_(0.5)),
        (torch, lambda x: x[1:].copy_(x[:-1])),
        (torch, lambda x: x[1:].add_(x[:-1])),
        (torch, lambda x: x.expand(2, 3).mul_(2)),
        (torch, lambda x: torch._foreach_add([x, x], [x])),
    ],
)
def test_an_error_is_the_frameworks_own(xp, work):
    with pytest.raises(Exception) as wanted:  # noqa: PT011
        work(values(xp, 3))
    with pytest.raises(wanted.type) as got:
        lw.prepare(work, values(xp, 3))
    assert str(wanted.value) in str(got.value)


@pytest.mark.parametrize("limit", [0.0, 9.0])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_an_assignment_by_a_mask_with_no_dimensions(shape, limit):
    def function(x, y, limit):
        x[y[1] > limit] = limit + 1

    assert_alike(function, values(np, *shape), values(np, 2), limit)


def test_a_read_only_array_may_be_copied_only_onto_itself():
    outside = values(np, 3)
    for source in (lambda x: x, lambda x: outside):
        assert_alike(
            lambda x, source=source: np.copyto(np.broadcast_to(y := source(x), (2, 3))[1], y),
            values(np, 3),
        )
    with pytest.raises(ValueError, match="read-only"):
        lw.prepare(lambda x: np.copyto(np.broadcast_to(x, 3), x[::-1]), values(np, 3))


@pytest.mark.parametrize("x", [np.broadcast_to([1, np.nan], (3, 2)), np.array(np.nan)])
def test_nan_to_num_lays_its_result_out_as_numpy_does(x):
    got, wanted = lw.prepare(lambda x: np.nan_to_num(x), x)(x), np.nan_to_num(x)
    assert (type(got), got.strides, got.tolist()) == (type(wanted), wanted.strides, wanted.tolist())


@pytest.mark.parametrize("function", [np.meshgrid, np.outer])
def test_a_grid_takes_numbers_and_lists(function):
    assert_alike(lambda x, k: function(x, k)[1], values(np, 3), 2.0)
    assert_alike(lambda x: function(x, np.float64(2))[1] + function(x, [1])[1], values(np, 3))
