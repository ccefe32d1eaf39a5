"""What a formula may be, and how it is called."""

import copy
import functools
import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
import torch

import lanewise as lw

from support import assert_same, counting, values

X = np.linspace(-2, 2, 41, dtype=np.float32)


@lw.pointwise
def sum_and_difference(a, b):
    """Two results."""
    return a + b, a - b


def test_a_formula_is_traced_once_for_each_signature(capsys):
    double = lw.pointwise(lambda x, k: print("traced") or x * k)
    for x in (X, X[::2], X.reshape(-1, 1), X.astype(np.int8), torch.tensor(X), torch.ones(2, 2)):
        for k in (2, 3):
            assert_same(double(x, k), x * k)
    assert capsys.readouterr().out.split() == ["traced"] * 3


def test_operators_and_their_reflections():
    def formula(x, n):
        return (
            *(2 + x, 2 - x, 2 * x, 2 / x, -x, +x, abs(x), np.float32(3) * x),
            *(1 < x, 1 <= x, 1 > x, 1 >= x, 1 == x, 1 != x),  # noqa: SIM300
            *(n & 6, 6 & n, n | 6, 6 | n, n ^ 6, 6 ^ n, ~n),
            *(*divmod(n, 7), *divmod(7, n | 1)),
        )

    n = values("int16", X.size)
    with np.errstate(divide="ignore"):
        for ours, expected in zip(lw.pointwise(formula)(X, n), formula(X, n), strict=True):
            assert_same(ours, expected)


def test_formulas_call_formulas_in_one_launch():
    @lw.pointwise
    def product(a, b):
        total, difference = sum_and_difference(b=b, a=a)
        return total * difference

    with counting() as moved:
        assert_same(product(X, 2), (X + 2) * (X - 2))
    assert moved["launches"] == 1


def test_several_outputs_take_a_tuple_with_none_for_a_new_one():
    given = np.empty_like(X)
    total, difference = sum_and_difference(X, 1, out=(None, given))
    assert difference is given
    assert_same(total, X + 1)
    assert_same(given, X - 1)


def test_a_tuple_of_one_stays_a_tuple():
    (only,) = lw.pointwise(lambda x: (x,))(X)
    assert_same(only, X)
    assert not np.shares_memory(only, X)


def test_every_output_has_the_shape_of_all_the_inputs():
    first, constant = lw.pointwise(lambda a, unused: (a, 7))(X, np.zeros((2, 1)))
    assert_same(first, np.stack([X, X]))
    assert_same(constant, np.full((2, X.size), 7))


def test_defaults_keywords_and_any_number_of_inputs():
    @lw.pointwise
    def weighted(first, /, offset=0, *rest, scale=2):
        return sum(rest, first + offset) * scale

    assert_same(weighted(X), X * 2)
    assert_same(weighted(X, scale=X, offset=1), (X + 1) * X)
    assert_same(weighted(X, 1, X, 3, scale=4), (X + 1 + X + 3) * 4)
    assert_same(lw.clamp(X, max=1), np.minimum(X, 1))


def test_a_string_or_none_selects_a_trace(capsys):
    @lw.pointwise
    def shift(x, by=None, way="up"):
        print(way)
        return x if by is None else x + by if way == "up" else x - by

    for _ in range(2):
        assert_same(shift(X), X)
        assert_same(shift(X, 1), X + 1)
        assert_same(shift(X, 1, way="".join(["do", "wn"])), X - 1)
    assert capsys.readouterr().out.split() == ["up", "up", "down"]


@pytest.mark.parametrize("dtype", ["int32", np.int32, np.dtype("int32"), torch.int32])
def test_a_dtype_may_be_spelled_in_any_frameworks_way(dtype):
    assert_same(lw.pointwise(lambda x, to: x.to(to))(X, dtype), X.astype(np.int32))


def test_a_cast_to_another_values_dtype():
    as_first = lw.pointwise(lambda a, b: (a * b).astype(a.dtype))
    assert_same(as_first(X, X.astype(float)), (X * X.astype(float)).astype(np.float32))


def test_ops_on_constants_alone_inside_a_formula():
    assert_same(lw.pointwise(lambda x: x * lw.sqrt(4))(X), X * 2)
    assert lw.pointwise(lambda x: x * lw.cast(2, "float64"))(X).dtype == np.float64


@pytest.mark.parametrize(
    "formula",
    [lambda x: x if x > 0 else -x, lambda x: x and 1, lambda x: max(x, 0), lambda x: 0 < x < 1],
)
def test_branching_on_a_traced_value_points_to_where(formula):
    with pytest.raises(TypeError, match=r"lw\.where"):
        lw.pointwise(formula)(X)
    assert_same(lw.neg(X), -X)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x: float(x), r"float\(\) needs the value of a traced array"),
        (lambda x: x * [x, x + 1], "an operand of mul is of type list"),
        (lambda x: None, "a result is of type NoneType"),
        (lambda x: x + None, "add: argument 'other' is None"),
        (lambda x: x.to("complex32"), "dtype complex32 is not supported"),
        (lambda x: x.to(3), "'dtype' is 3"),
        (lambda x: lw.neg(x, out=x), "writes in place to 'x'"),
    ],
)
def test_what_cannot_be_traced_is_refused(formula, message):
    with pytest.raises(TypeError, match=message):
        lw.pointwise(formula)(X)


def test_a_traced_value_that_escapes_is_refused():
    def leak(x):
        raise LookupError(x)

    with pytest.raises(LookupError) as raised:
        lw.pointwise(leak)(X)
    kept = raised.value.args
    for use in (lambda: kept[0] + 1, lambda: lw.pointwise(lambda y: y + kept[0])(X)):
        with pytest.raises(TypeError, match="used outside the call that traced it"):
            use()


def test_a_formula_that_calls_itself_forever_raises():
    endless = lw.pointwise(lambda x: endless(x))
    with pytest.raises(RecursionError):
        endless(X)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x, out: x, "'out'"), (3, "not int")],
)
def test_what_cannot_be_a_formula_is_refused(function, message):
    with pytest.raises(TypeError, match=message):
        lw.pointwise(function)


def test_a_formula_looks_like_its_function():
    assert sum_and_difference.__name__ == "sum_and_difference"
    assert sum_and_difference.__doc__ == "Two results."
    assert list(inspect.signature(sum_and_difference).parameters) == ["a", "b"]
    assert repr(sum_and_difference) == "<pointwise formula sum_and_difference>"
    assert copy.deepcopy(sum_and_difference) is sum_and_difference
    assert pickle.loads(pickle.dumps(lw.add)) is lw.add
    assert_same(lw.pointwise(functools.partial(lambda k, x: k * x, 3))(X), 3 * X)


def test_a_formula_in_a_cycle_is_collected():
    def make():
        formula = lw.pointwise(lambda x: (formula, x)[1])
        formula(X)
        return weakref.ref(formula)

    reference = make()
    gc.collect()
    assert reference() is None


def test_a_name_never_reaches_the_generated_code():
    def function(x):
        return x + 1

    function.__name__ = 'odd"\n}{} %s @name'
    formula = lw.pointwise(function)
    assert_same(formula(X), X + 1)
    assert "odd" not in formula.explain(X).source
    with pytest.raises(TypeError, match=r"\}\{\} %s @name: takes 1 positional argument"):
        formula(X, X)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_augmented_assignment_keeps_an_arrays_dtype(convert):
    def formula(x, n, wide):
        y, k, total = x * 2, n * 2, 0
        y += wide
        y -= n
        y *= wide
        y /= 3
        k += wide > 0
        k |= 1
        total += wide
        return y, k, total

    grid = X[:40].reshape(5, 8)
    args = [convert(a) for a in (grid, values("uint8", (5, 8)), grid.astype(float))]
    for ours, expected in zip(lw.pointwise(formula)(*args), formula(*args), strict=True):
        assert_same(ours, expected)


def test_augmented_assignment_refuses_what_the_framework_does():
    @lw.pointwise
    def halve(x):
        y = x + 0
        y /= 2
        return y

    assert halve(np.array([4.0])).tolist() == [2]
    with pytest.raises(TypeError, match=r"in place gives float64.*int64"):
        halve(np.array([4]))


def test_a_parameter_may_be_named_target():
    error = lw.pointwise(lambda guess, target: guess - target)
    assert error.explain(X, target=X).target == "cpu"
    assert error.explain(X, X, target="ascend").target == "ascend"
