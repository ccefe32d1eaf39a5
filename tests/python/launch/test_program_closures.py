"""A launch never uses an old value of what the prepared function closes over."""

import types

import numpy as np
import pytest
import torch

import lanewise as lw


@pytest.mark.parametrize("xp", [np, torch])
@pytest.mark.parametrize(
    "work",
    [
        lambda c: c.argsort(),
        lambda c: c @ c,
        lambda c: float(c[0]),
        lambda c: c.tolist()[0],
        lambda c: c.__setitem__([0, 2], 5) or c,
    ],
)
def test_work_with_no_kernel_on_an_outside_array_is_refused(xp, work):
    c = xp.ones(3)
    with pytest.raises(TypeError, match=r"works on (an element of )?c outside a kernel.*line \d+"):
        lw.prepare(lambda x: lw.add(x, work(c)), xp.ones(3))
    assert c.tolist() == [1, 1, 1]


@pytest.mark.parametrize("xp", [np, torch])
def test_its_views_and_its_shape_may_be_used(xp):
    c = xp.ones((2, 3))
    step = lw.prepare(lambda x: lw.fma(c[1], c.T[0, 0:1], lw.add(x, len(c) * c.shape[1])), c[0] * 0)
    c *= 2
    assert step(xp.ones(3)).tolist() == [11, 11, 11]


def test_a_gradient_that_is_replaced_is_refused():
    model = torch.nn.Linear(2, 1)

    def descend():
        for p in model.parameters():
            lw.fma(p.grad, -1, p.data, out=p.data)

    model(torch.ones(2)).backward()
    step, before = lw.prepare(descend), model.bias.item()
    model.zero_grad(set_to_none=False)
    (3 * model(torch.ones(2))).backward()
    step()
    assert model.bias.item() == pytest.approx(before - 3)
    model.zero_grad()
    model(torch.ones(2)).backward()
    with pytest.raises(RuntimeError, match=r"\.grad has changed since the program was prepared"):
        step()


def test_a_number_that_changes_is_refused_wherever_it_was_read():
    settings, x = types.SimpleNamespace(rate=2.0), np.ones(2)
    scale = lw.pointwise(lambda x, k: x * (k * settings.rate))
    for function in (lambda x, k: lw.mul(x, k * settings.rate), lambda x, k: scale(x, k), scale):
        settings.rate = 2.0
        step = lw.prepare(function, x, 1.0)
        assert step(x, 3.0).tolist() == [6, 6]
        settings.rate = 4.0
        with pytest.raises(RuntimeError, match=r"settings\.rate has changed"):
            step(x, 3.0)


def test_what_a_launch_would_not_do_again_is_refused():
    state = types.SimpleNamespace(steps=1)

    def counted(x):
        state.steps += 1
        return lw.div(x, state.steps)

    def summed(x):
        kept = np.empty(2)
        lw.neg(x, out=kept)
        return lw.mul(x, kept.argsort())

    rng = np.random.default_rng(0)
    for function, words in [
        (counted, r"state\.steps is different each time"),
        (summed, r"'argsort' works on the array from empty\(\)"),
        (lambda x: lw.add(x, rng.random()), "draws random numbers"),
    ]:
        with pytest.raises(TypeError, match=words):
            lw.prepare(function, np.ones(2))


@pytest.mark.parametrize("xp", [np, torch])
def test_an_array_that_it_makes_is_new_for_each_launch(xp):
    def total(x):
        sums = xp.ones(3) * 2
        lw.add(sums, x, out=sums)
        return sums

    step = lw.prepare(total, xp.ones(3))
    assert [step(xp.ones(3) * k).tolist() for k in (1, 2)] == [[3, 3, 3], [4, 4, 4]]


def test_what_a_library_gave_is_asked_again():
    model = torch.nn.Linear(1, 1)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser := torch.optim.SGD(model.parameters()), 1)
    x = torch.ones(1)
    for read, change, words in [
        (lambda: schedule.get_last_lr()[0], lambda: (optimiser.step(), schedule.step()), "last_lr"),
        (lambda: int(model.bias.requires_grad), lambda: model.requires_grad_(False), "requires"),
        (lambda: model.bias.data, lambda: setattr(model.bias, "data", x * 2), "the memory of"),
    ]:
        step = lw.prepare(lambda x, read=read: lw.mul(x, read()), x)
        step(x)
        change()
        with pytest.raises(RuntimeError, match=words):
            step(x)


def test_a_formula_that_is_defined_inside():
    weights, settings = np.ones(2), types.SimpleNamespace(rate=2.0)

    def function(x, k):
        double = lw.pointwise(lambda x: lw.pointwise(lambda y: y + x)(x))
        return lw.pointwise(lambda x: np.abs(x) * weights * settings.rate * k)(double(x))

    step = lw.prepare(function, np.ones(2), 1.0)
    weights *= 3
    assert step(-np.ones(2), 5.0).tolist() == [60, 60]
    settings.rate = 1.0
    with pytest.raises(RuntimeError, match=r"settings\.rate has changed"):
        step(np.ones(2), 5.0)


def test_a_librarys_method_is_not_run_once_in_place_of_being_prepared():
    weights = np.arange(3.0)[::-1].copy()
    layer = torch.nn.Linear(2, 2)
    for method in (weights.sort, layer.reset_parameters):
        with pytest.raises(TypeError):
            lw.prepare(method)
    assert weights[0] == 2
