"""A formula is right after anything that it read has changed, or it is refused."""

import copy
import dataclasses
import enum
import functools
import math
import os
import pickle
import random
import time
import types
import typing

import numpy as np
import pytest
import torch
from torch import nn

import lanewise as lw

from support import assert_same, counting

X = np.linspace(-2, 2, 9)
GRAVITY = 1.6


def gravity():
    return GRAVITY


class Settings:
    gain = 2.0

    def __init__(self):
        self.bias, self.table, self.terms, self.on = 1.0, {"k": 3.0}, [1.0, 2.0], True
        self.weights, self.mode, self.act = np.arange(9.0), "up", np.sin

    @property
    def double(self):
        return 2 * self.bias

    def shift(self, x):
        return x + self.bias


CHANGES = [
    (lambda x, s: x * s.bias, lambda s: setattr(s, "bias", 7.5)),
    (lambda x, s: x * s.bias, lambda s: setattr(s, "bias", 7)),
    (lambda x, s: x * s.bias, lambda s: setattr(s, "bias", X)),
    (lambda x, s: x * s.gain, lambda s: setattr(s, "gain", 5.0)),
    (lambda x, s: x * s.double, lambda s: setattr(s, "bias", 7.5)),
    (lambda x, s: s.shift(x), lambda s: setattr(s, "bias", 7.5)),
    (lambda x, s: s.shift(x), lambda s: setattr(s, "shift", np.cos)),
    (lambda x, s: x * s.table["k"], lambda s: s.table.update(k=4.0)),
    (lambda x, s: x * s.table.get("j", 1), lambda s: s.table.update(j=4.0)),
    (lambda x, s: sum(k * x for k in s.terms), lambda s: s.terms.append(5.0)),
    (lambda x, s: np.polyval(s.terms, x), lambda s: s.terms.reverse()),
    (lambda x, s: x * max(s.terms), lambda s: s.terms.append(5.0)),
    (lambda x, s: x if s.on else -x, lambda s: setattr(s, "on", False)),
    (lambda x, s: x if s.mode == "up" else -x, lambda s: setattr(s, "mode", "down")),
    (lambda x, s: s.act(x), lambda s: setattr(s, "act", np.negative)),
    (lambda x, s: x * getattr(s, "late", 1), lambda s: setattr(s, "late", 3)),
    (lambda x, s: x * s.weights, lambda s: s.weights.fill(2)),
    (lambda x, s: x * s.weights, lambda s: setattr(s, "weights", np.ones(9, np.int8))),
    (lambda x, s: x * s.weights[3], lambda s: s.weights.fill(2)),
    (lambda x, s: x / s.weights.sum(), lambda s: s.weights.fill(2)),
    (lambda x, s: x * math.sqrt(s.bias), lambda s: setattr(s, "bias", 9.0)),
    (lambda x, s: x * 2 if s.bias > 2 else x, lambda s: setattr(s, "bias", 9.0)),
]


@pytest.mark.parametrize("is_argument", [False, True])
@pytest.mark.parametrize(("function", "change"), CHANGES)
def test_the_next_call_sees_a_change(function, change, is_argument):
    settings = Settings()
    formula = lw.pointwise(function if is_argument else lambda x: function(x, settings))
    args = (X, settings) if is_argument else (X,)
    before = formula(*args)
    np.testing.assert_allclose(before, function(X, settings), 1e-15, strict=True)
    change(settings)
    np.testing.assert_allclose(formula(*args), function(X, settings), 1e-15, strict=True)
    assert not np.array_equal(before, function(X, settings))


def test_a_changed_number_compiles_nothing(monkeypatch, capsys):
    offset = 1.0
    fall = lw.pointwise(lambda x: print("traced") or GRAVITY * x + gravity() / 2 + offset)
    fall(X)
    with counting() as moved:
        for offset in (2.0, -0.5):
            monkeypatch.setitem(globals(), "GRAVITY", 9.8 * offset)
            assert_same(fall(X), GRAVITY * X + GRAVITY / 2 + offset)
    assert moved["compiles"] == 0
    assert capsys.readouterr().out == "traced\n"


def test_a_helper_a_class_and_a_module_that_change(monkeypatch):
    module = types.ModuleType("constants")
    module.scale = 2
    formula = lw.pointwise(lambda x: x * gravity() * module.scale + Settings.gain + Settings().gain)
    assert_same(formula(X), X * 1.6 * 2 + 2 + 2)
    monkeypatch.setitem(globals(), "gravity", lambda: 3)
    monkeypatch.setattr(Settings, "gain", 0.5)
    module.scale = 5
    assert_same(formula(X), X * 3 * 5 + 0.5 + 0.5)


@pytest.mark.parametrize("get", [os.environ.get, os.getenv])
def test_the_environment(monkeypatch, get):
    formula = lw.pointwise(lambda x: x * float(get("GAIN", "1")))
    assert_same(formula(X), X)
    monkeypatch.setenv("GAIN", "3")
    assert_same(formula(X), X * 3)


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.act = nn.Parameter(torch.full((3,), 2.0)), nn.LeakyReLU(0.5)

    def forward(self, x):
        return self.act(x * self.weight) * (0.5 if self.training else 1)


class DecoratedGate(Gate):
    @lw.pointwise
    def forward(self, x):
        return super().forward(x)


@pytest.mark.parametrize("make", [DecoratedGate, lambda: lw.pointwise(Gate())])
def test_a_module_trains_and_evaluates(make):
    x, ours, theirs = torch.tensor([-1.0, 2, 3]), make(), Gate()
    for step in (nn.Module.train, nn.Module.eval, lambda m: setattr(m.act, "negative_slope", 0.25)):
        for module in (ours, theirs):
            step(module)
            module(x).sum().backward()
            torch.optim.SGD(module.parameters(), 0.5).step()
        with counting() as moved:
            assert_same(ours(x).detach(), theirs(x).detach())
        assert moved["launches"] == 1
    assert ours.state_dict().keys() == theirs.state_dict().keys()
    for twin in (copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert type(twin) is type(ours)
        assert twin.weight is not ours.weight
        assert_same(twin(x).detach(), ours(x).detach())


def test_pytorchs_own_modules():
    x = torch.linspace(-2, 2, 9)
    for module in (nn.GELU(), nn.Sequential(nn.SiLU(), nn.Hardtanh(0, 1), nn.Dropout()).eval()):
        torch.testing.assert_close(lw.pointwise(module)(x), module(x))
    fused = lw.pointwise(module)
    fused(x)
    with pytest.raises(TypeError, match="dropout in training"):
        fused.train()(x)


def test_methods_of_each_kind():
    class Body:
        mass = 2

        @lw.pointwise
        def energy(self, v):
            return self.mass * v * v

        @lw.pointwise
        @classmethod
        def momentum(cls, v):
            return cls.mass * v

        @staticmethod
        @lw.pointwise
        def double(v):
            return 2 * v

        stored = lw.neg

    light, heavy = Body(), Body()
    heavy.mass = 5
    assert_same(light.energy(X), 2 * X * X)
    assert_same(heavy.energy(X), 5 * X * X)
    assert_same(heavy.momentum(X), 2 * X)
    assert_same(heavy.double(X), 2 * X)
    assert_same(heavy.stored(X), -X)
    assert heavy.energy.explain(X).target == "cpu"


class Way(enum.Enum):
    UP = 1
    DOWN = -1


@dataclasses.dataclass
class Line:
    slope: float
    offset: float = 0.0


class Pair(typing.NamedTuple):
    low: typing.Any
    high: typing.Any


def repeated(x, n):
    for _ in range(n):
        x = x * 2
    return x


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (lambda x, s: x + 1 if isinstance(s, float) else x, [1.0, 1, X, np.float64(1), np.int8(1)]),
        (lambda x, s: x + 1 if isinstance(s, np.ndarray) else x, [1.0, X, np.array(1.0)]),
        (lambda x, s: x + 1 if type(s) is int else x, [1, True, 1.0]),
        (lambda x, s: x + 1 if np.isscalar(s) else x, [1, X]),
        (lambda x, s: x + 1 if s is True else x, [True, False, 1]),
        (lambda x, s: x + 1 if (s > 0) is True else x, [1, -1]),
        (lambda x, s: x + 1 if s is x else x, [X, X.copy()]),
        (lambda x, s: x + 1 if s else x, [True, False, 0.0, 2]),
        (lambda x, s: x * s if s != 0 else x, [0.0, 0.5, 0.25]),
        (lambda x, s: x * 10**-s, [3, 2, -1]),
        (lambda x, s: x * math.sqrt(s), [2, 3.5]),
        (lambda x, s: x * s.value, list(Way)),
        (lambda x, s: x * s[0] + s[1], [(1, 2), (3.0, X), [4, 5]]),
        (lambda x, s: x * s.slope + s.offset, [Line(2), Line(3, 0.5)]),
        (lambda x, s: np.clip(x, *s), [Pair(0, 1), Pair(-1, X)]),
        (lambda x, s: x * s["k"], [{"k": 2}, {"k": X}]),
        (lambda x, s: s(x), [np.abs, lambda x: x + 1, functools.partial(np.add, 2)]),
        (lambda x, s: x.astype(np.uint8) * np.maximum(s, 100), [3, 300]),
        (repeated, [0, 1, 3]),
    ],
)
def test_an_argument_is_what_it_is(function, values):
    formula = lw.pointwise(function)
    for value in values * 2:
        assert_same(formula(X, value), function(X, value))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, s: x + 1 if torch.is_tensor(s) else x - 1,
        lambda x, s: x + 1 if isinstance(s, nn.Parameter) else x - 1,
        lambda x, s: x / 255 if x.dtype is torch.uint8 else x * s,
        lambda x, s: x + torch.finfo(x.dtype).eps if x.is_floating_point() else x + 1,
        lambda x, s: x + 1 if torch.is_floating_point(x * s) else x - 1,
        lambda x, s: torch.where(x > 1, x, torch.tensor(0.0, device=x.device)),
        lambda x, s: x + 1 if x.device.type == "cpu" and not x.is_cuda else x,
        lambda x, s: x * torch.as_tensor(s),
        lambda x, s: x.to(torch.result_type(x, s)),
    ],
)
def test_a_tensor_is_what_it_is(function):
    formula = lw.pointwise(function)
    for dtype in (torch.uint8, torch.float32, torch.float64):
        x = torch.arange(4).to(dtype)
        for s in (2, 0.5, torch.full((4,), 3.0), nn.Parameter(torch.ones(4), requires_grad=False)):
            assert_same(formula(x, s), function(x, s))


def test_the_least_recently_used_traces_are_dropped(capsys):
    formula = lw.pointwise(lambda x, n: print(n) or x)
    for n in [*range(200), 1, *range(200, 300), 299, 1, 0]:
        formula(X, n)
    assert capsys.readouterr().out.split() == [*map(str, range(300)), "0"]


def test_lists_and_dictionaries_are_returned_as_they_are():
    got = lw.pointwise(lambda x: {"both": [x + 1, Pair(x, -x)]})(X)
    assert type(got["both"]) is list
    assert type(got["both"][1]) is Pair
    assert_same(got["both"][1].high, -X)


def count(x):
    global GRAVITY
    GRAVITY += 1
    return x


RNG, STATE, STEPS = np.random.default_rng(0), Settings(), iter(range(99))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x + np.random.rand(), r"np.random.rand\(\) draws random numbers.*lw\.rand"),
        (lambda x: x + random.random(), "draws random numbers"),
        (lambda x: x + RNG.normal(), "draws random numbers"),
        (lambda x: x + torch.rand(()).item(), "draws random numbers"),
        (lambda x: x + torch.empty(()).uniform_().item(), "draws random numbers"),
        (lambda x: x + time.time(), r"time.time\(\) may give something else"),
        (lambda x: x + next(STEPS), "it changes STEPS"),
        (lambda x: STATE.terms.append(x) or x, r"it changes STATE.terms.append\(\)"),
        (lambda x: setattr(STATE, "last", x) or x, "it changes STATE.last"),
        (lambda x: np.add(x, 1, out=STATE.weights), "writes in place to 'STATE.weights'"),
        (count, "it changes the variable GRAVITY"),
        (lambda x: x[0], r"indexing, as in x\[0\] or"),
        (lambda x: math.exp(x), r"math.exp\(\) needs the value.*lw.exp"),
        (lambda x: x / len(x + 1), r"len\(\) is not an elementwise op"),
    ],
)
def test_what_cannot_be_repeated_is_refused_with_its_line(function, words):
    with pytest.raises(TypeError, match=rf"{words}.*test_outside_values.py, line \d+: `"):
        lw.pointwise(function)(X)
    assert GRAVITY == 1.6
    assert STATE.terms == [1, 2]


def test_errstate_raises_as_it_does_for_numpy():
    log = lw.pointwise(lambda x: np.log(x))
    assert log(np.zeros(1))[0] == -np.inf
    with np.errstate(all="raise"):
        assert log(np.ones(1))[0] == 0
        with pytest.raises(FloatingPointError, match="divide by zero"):
            log(np.zeros(1))

    @lw.pointwise
    def strict(x):
        with np.errstate(invalid="raise"):
            return np.sqrt(x)

    with pytest.raises(FloatingPointError, match="invalid"):
        strict(X)


def test_errstate_that_the_function_catches():
    @lw.pointwise
    def inverse(x):
        try:
            with np.errstate(divide="raise"):
                return 1 / x
        except FloatingPointError:
            return x * 0

    assert inverse(np.ones(1)).tolist() == [1]
    assert inverse(np.zeros(1)).tolist() == [0]


def test_a_function_among_globals_with_no_name():
    names = {"gain": 2}
    exec(
        "class Gain:\n  def of(self, x): return x * gain\nf = lambda x: Gain().of(x) + gain", names
    )
    formula = lw.pointwise(names["f"])
    for names["gain"] in (2, 3):
        assert_same(formula(X), names["f"](X))


def test_classes_defaults_and_caches_that_change():
    table = {"k": 2}
    cached = functools.cache(lambda key: table[key])

    class Base:
        k = 1

        def shift(self, x, by=1):
            return x + by

    @dataclasses.dataclass
    class Child(Base):
        gain: float = dataclasses.field(default_factory=lambda: table["k"])

        def shift(self, x):
            return super().shift(x) * super().k * self.gain

    def function(x):
        match Line(cached("k")):
            case Line(slope=slope) if Line(2) == Line(slope):
                return Child().shift(x)
        return -Child().shift(x)

    formula = lw.pointwise(function)
    for change in (
        lambda: None,
        lambda: setattr(Base, "k", 3),
        lambda: setattr(Base.shift, "__defaults__", (5,)),
        lambda: setattr(Base, "shift", lambda _, x: x * x),
        lambda: table.update(k=7),
        cached.cache_clear,
    ):
        change()
        assert_same(formula(X), function(X))


def test_an_objects_own_methods_are_not_passed_over():
    class Loud(nn.ReLU):
        def __call__(self, x):
            return super().__call__(x) * 10

    class Folded(dict):
        def get(self, key, default=None):
            return super().get(key.lower(), default)

    loud, settings, x = Loud(), Folded(k=5), torch.ones(1)
    assert lw.pointwise(lambda x: loud(x) * settings.get("K", 1))(x).item() == 50


def test_a_tensors_own_attributes_and_shape():
    formula = lw.pointwise(lambda w: w * getattr(w, "scale", 1) / w.shape[-1] + w.grad)
    w = torch.ones(2)
    w.grad = torch.ones(2)
    assert formula(w).tolist() == [1.5, 1.5]
    w.scale = 4
    assert formula(w).tolist() == [3, 3]


def test_a_deep_copy_is_bound_to_the_copy():
    original = Gate()
    original.fused = lw.pointwise(original.forward)
    twin = copy.deepcopy(original)
    twin.fused(torch.ones(3)).sum().backward()
    assert original.weight.grad is None
    assert twin.weight.grad is not None


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("exponent", [0.5, -0.5])
def test_half_powers_are_pytorchs(dtype, exponent):
    x = torch.tensor([-0.0, -math.inf, 0, 4, -4], dtype=dtype)
    assert_same(lw.pointwise(lambda x, p: x**p)(x, exponent), x**exponent)
