"""Each thing that a trace relies on is checked before the trace serves another call."""

import functools
import itertools
import logging
import os
import types

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import torch
import xarray as xr
from torch import nn

import lanewise as lw

from support import assert_same

X = np.arange(3.0)
T = torch.arange(3.0)


def assert_follows(function, x, values):
    """One formula serves each value in turn, twice over."""
    formula = lw.pointwise(function)
    for value in values * 2:
        assert_same(formula(x, value), function(x, value))


@pytest.mark.parametrize("kind", [float, complex, np.float32])
def test_a_number_that_python_has_seen_is_held_to_its_bits(kind):
    assert_follows(lambda x, s: x + len(str(s)), X, [kind(0.0), kind(-0.0), kind("nan")])


def test_each_operand_of_a_derived_number_counts():
    formula, one = lw.pointwise(lambda x, a, b: x + a * b), 1.0
    assert [formula(X, one, b)[0] for b in (3.0, 5.0)] == [3, 5]


def test_numbers_that_are_too_many_to_be_operands():
    first = [1.0] * 130
    assert_follows(lambda x, s: sum(s, x), X, [first, [*first[:-1], 2.0]])


def test_the_count_of_arguments():
    formula = lw.pointwise(lambda *xs: xs[0] + len(xs))
    assert [formula(*[X] * count)[0] for count in (1, 2, 1)] == [1, 2, 1]


class Subclass(np.ndarray):
    pass


@pytest.mark.parametrize(
    ("fact", "arrays"),
    [
        (lambda a: a.itemsize, [X, X.astype(np.float32)]),
        (lambda a: a.dtype.isnative, [X, X.astype(X.dtype.newbyteorder())]),
        (lambda a: isinstance(a * 2, np.ndarray), [X, np.array(1.0)]),
        (lambda a: isinstance(a, Subclass), [X, X.view(Subclass)]),
        (lambda a: a.dtype.itemsize, [pd.Series(X), pd.Series(X, dtype=np.float32)]),
        (lambda a: a.dtype.itemsize, [xr.DataArray(X), xr.DataArray(X.astype(np.float32))]),
        (lambda a: isinstance(a, pd.Series), [pd.Series(X), pd.Series(X).to_frame()[0].array]),
    ],
)
def test_the_form_of_an_array(fact, arrays):
    holders = [types.SimpleNamespace(array=array) for array in arrays]
    assert_follows(lambda x, s: x + fact(s.array), X, holders)


@pytest.mark.parametrize(
    ("fact", "other"),
    [
        (lambda a: a.dtype is torch.float32, T.double()),
        (lambda a: a.device.type == "cpu", T.to("meta")),
        (lambda a: (a * 2).requires_grad, T.clone().requires_grad_()),
        (lambda a: (a.double() * T).dtype is torch.float32, T[0].clone()),
        (lambda a: hasattr(a, "scale"), T.clone()),
    ],
)
def test_the_form_of_a_tensor(fact, other):
    other.scale = 2
    holders = [types.SimpleNamespace(array=array) for array in (T, other)]
    assert_follows(lambda x, s: x + fact(s.array), T, holders)


def test_the_default_dtype():
    formula = lw.pointwise(lambda x: x + ((x / 2).dtype is torch.float64))
    assert formula(T.long())[0] == 0
    torch.set_default_dtype(torch.float64)
    try:
        assert formula(T.long())[0] == 1
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_grad_mode():
    def tracked(x):
        with torch.enable_grad():
            return x * 2

    x = T.clone().requires_grad_()
    asking, enabling = lw.pointwise(lambda x: x + torch.is_grad_enabled()), lw.pointwise(tracked)
    for is_on in (True, False, True):
        with torch.set_grad_enabled(is_on):
            assert asking(x)[0] == is_on
            assert enabling(x).requires_grad


def test_whether_contiguous_copies():
    def function(x):
        y = x * 1
        y.contiguous().mul_(2)
        return y

    formula, x = lw.pointwise(function), torch.ones(2, 2)
    assert_same(formula(x), function(x))
    with pytest.raises(TypeError, match="contiguous"):
        formula(x.T)


def test_the_shape_of_a_mask():
    def function(x, mask):
        y = x * 1
        y[mask] = 0
        return y

    formula = lw.pointwise(function)
    assert formula(X, X > 1).tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="a mask must have the shape"):
        formula(X, X[:1] > 1)


def test_the_rank_and_the_size_of_a_table():
    table = np.arange(300.0)
    assert_follows(
        lambda i, t: np.take(t, i) * t.ndim, np.arange(3), [table, table.reshape(100, 3)]
    )
    formula, index = lw.pointwise(lambda i, t: t[i]), np.array([200], np.uint8)
    assert formula(index, table) == 200
    with pytest.raises(IndexError):
        formula(index, table[:100])


def test_the_method_of_a_distribution():
    formula = lw.pointwise(lambda x, method: method(x))
    for method in (scipy.stats.norm.cdf, scipy.stats.norm.sf):
        np.testing.assert_allclose(formula(X, method), method(X))


def test_a_setting_of_an_op():
    x = np.array([-3.0])
    assert [lw.div(x, 2, rounding_mode=mode) for mode in ("floor", "trunc")] == [-2, -1]
    assert [lw.clamp(x, low, 1) for low in (0, None)] == [0, -3]


class Holder:
    gain = 2

    def __init__(self, bias=1):
        self.bias, self.table, self.weights = bias, {"k": 1}, np.ones(2)
        self.helper = lambda x, *, by=1: x + by
        self.partial = functools.partial(self.helper, by=2)
        self.count = "aab".count
        self.cached = functools.cache(lambda bias: bias + self.table["k"])
        self.module = types.ModuleType("helpers")
        self.module.helper = np.negative

    def shift(self, x):
        return x + self.bias


def caught(x, s):
    try:
        return x + s.table["j"]
    except KeyError:
        return x


def changed_after_use(x, s):
    made = np.ones(3)
    y = x * made + np.dot(made[:2], s.weights)
    made *= 5
    return y


@pytest.mark.parametrize(
    ("function", "change"),
    [
        (caught, lambda s: s.table.update(j=4)),
        (changed_after_use, lambda s: s.weights.fill(2)),
        (lambda x, s: s.shift(x), lambda s: setattr(s, "shift", Holder(7).shift)),
        (lambda x, s: s.helper(x), lambda s: s.helper.__kwdefaults__.update(by=3)),
        (
            lambda x, s: s.helper(x),
            lambda s: setattr(s.helper, "__code__", (lambda x, *, by: x - by).__code__),
        ),
        (lambda x, s: s.partial(x), lambda s: s.partial.keywords.update(by=3)),
        (lambda x, s: x + s.count("a"), lambda s: setattr(s, "count", "aaa".count)),
        (lambda x, s: s.module.helper(x), lambda s: setattr(s.module, "helper", np.abs)),
        (
            lambda x, s: x + s.cached(s.bias),
            lambda s: (s.table.update(k=5), s.cached.cache_clear()),
        ),
    ],
)
def test_a_change_inside_an_object(function, change):
    formula, holder = lw.pointwise(function), Holder()
    before = function(X, holder)
    assert_same(formula(X, holder), before)
    change(holder)
    assert_same(formula(X, holder), function(X, holder))
    assert not np.array_equal(before, function(X, holder))


def test_a_class_that_is_reached_through_an_object(monkeypatch):
    gain = 1

    class Made:
        scale = property(lambda _: gain)

    formula = lw.pointwise(lambda x, s: x + s.__class__.gain + Made().scale)
    assert formula(X, Holder())[0] == 3
    monkeypatch.setattr(Holder, "gain", 5)
    assert formula(X, Holder())[0] == 6
    gain = 2
    assert formula(X, Holder())[0] == 7


@pytest.mark.parametrize(
    ("module", "values"), [(logging, [False, True]), (os, ["", "on"]), (os, [0.0, 1.0])]
)
def test_a_setting_in_a_librarys_module(monkeypatch, module, values):
    formula = lw.pointwise(lambda x: x + 1 if module.is_switched_on else x)
    for value in values:
        monkeypatch.setattr(module, "is_switched_on", value, raising=False)
        assert formula(X)[0] == bool(value)


@pytest.mark.parametrize("source", ["abs(x)", "globals().get('abs', np.abs)(x)"])
def test_a_global_that_is_defined_later(source):
    names = {"np": np}
    formula = lw.pointwise(eval(f"lambda x: {source}", names))
    assert_same(formula(X), X)
    names["abs"] = np.negative
    assert_same(formula(X), -X)


@pytest.mark.parametrize("is_global", [False, True])
@pytest.mark.parametrize("kind", ["forward", "forward_pre", "full_backward", "full_backward_pre"])
def test_a_hook_that_is_added_later(monkeypatch, kind, is_global):
    # Removing a global hook leaves this set.
    monkeypatch.setattr(nn.modules.module, "_global_is_full_backward_hook", None)
    module = nn.ReLU()
    formula = lw.pointwise(lambda x: module(x))
    formula(T)
    owner, name = (nn.modules.module, f"module_{kind}") if is_global else (module, kind)
    with (
        getattr(owner, f"register_{name}_hook")(lambda *_: None),
        pytest.raises(TypeError, match="has hooks"),
    ):
        formula(T)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_error_in_a_read_is_not_swallowed(error):
    class Failing:
        @property
        def gain(self):
            raise errors.pop() if errors else AttributeError

    formula, errors = lw.pointwise(lambda x, s: x + getattr(s, "gain", 1)), []
    formula(X, Failing())
    # After an ordinary error the function is traced again, and so meets a second.
    errors += [error] * (1 + issubclass(error, Exception))
    with pytest.raises(error):
        formula(X, Failing())


def test_what_no_trace_can_hold_is_refused():
    counts, calls, holder = itertools.count(), 0, Holder()
    holder.table["w"] = np.ones(3)

    class Unsteady:
        mode = property(lambda _: str(next(counts)))

    def counted(x):
        nonlocal calls
        calls += 1
        return x

    unsteady = Unsteady()
    for function, words in [
        (lambda x: x + len(unsteady.mode), r"unsteady\.mode is different each time"),
        (counted, "it changes the variable calls"),
        (lambda x: x + eval("1"), r"eval\(\) may give something else"),
        (lambda x: np.add(x, 1, out=holder.table["w"]), "writes in place to 'holder.table"),
    ]:
        with pytest.raises(TypeError, match=words):
            lw.pointwise(function)(X)
