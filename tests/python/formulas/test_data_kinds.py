"""Big-endian arrays, lists, masked arrays and pandas' objects, held to the undecorated function."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr

import lanewise as lw
from lanewise._formula.containers import series_shortcut

from support import counting


def outcome(function, *args):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            return function(*args)
        except Exception as error:
            return error


def assert_alike(ours, expected):
    if isinstance(expected, Exception):
        assert isinstance(ours, Exception), expected
        return
    if isinstance(ours, Exception):
        raise ours
    assert type(ours) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(ours, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(ours, expected, check_index_type=True)
        assert ours.attrs == expected.attrs
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, expected)
        assert ours.attrs == expected.attrs
    elif isinstance(expected, pd.api.extensions.ExtensionArray | pd.Index):
        pd.testing.assert_series_equal(pd.Series(ours), pd.Series(expected))
    elif isinstance(expected, np.ma.MaskedArray):
        assert (ours.fill_value, ours.hardmask) == (expected.fill_value, expected.hardmask)
        assert_alike(np.ma.getmaskarray(ours), np.ma.getmaskarray(expected))
        assert_alike(ours.filled(), expected.filled())
    elif np.asarray(expected).dtype == object:
        assert repr(ours) == repr(expected)
    else:
        np.testing.assert_allclose(ours, expected, rtol=1e-6, strict=True)


def in_place(a, b):
    y = a * 2
    y += b
    return y


def through_a_mask(a, b):
    y = a.copy()
    y[y > 2] = 0
    return y


def converted(a, b):
    a, b = np.asarray(a), np.asarray(b, dtype=np.float64)
    return a * b, a


FUNCTIONS = {
    "arithmetic": lambda a, b: (a - b) * 2 + a,
    "reflected": lambda a, b: b * a,
    "ufuncs": lambda a, b: np.sqrt(np.maximum(a, b)) + np.log(a),
    "division": lambda a, b: a / b,
    "floor division": lambda a, b: a // b,
    "comparison": lambda a, b: a > b,
    "equality": lambda a, b: (a == b, b != a),
    "logic": lambda a, b: (a > 1) | (b > 1),
    "negated bools": lambda a, b: -(a > 1),
    "one of each": lambda a, b: (a * 2, b * 2),
    "where": lambda a, b: np.where(a > 2, a, b),
    "where, and more": lambda a, b: np.where(a > 2, a, 0) * b,
    "the method where": lambda a, b: a.where(b > 2),
    "clip": lambda a, b: np.clip(a, 1, 3) + b,
    "itself": lambda a, b: a,
    "like": lambda a, b: np.zeros_like(a),
    "its dtype": lambda a, b: (a + b).astype(a.dtype),
    "astype": lambda a, b: a.astype(np.float64) + b,
    "nan_to_num": lambda a, b: np.nan_to_num(a),
    "sinc": lambda a, b: np.sinc(a) + 1,
    "a NumPy scalar": lambda a, b: a * np.float64(0.1) + b,
    "a list": lambda a, b: a * [1, 0.5, 2, 3] + b,
    "in place": in_place,
    "through a mask": through_a_mask,
    "converted": converted,
}
X, N = np.array([1.5, -2, 3, 4], np.float32), np.array([3, 0, 2, 5], np.int16)
BIG, MASKED = X.astype(">f4"), np.ma.array(X, mask=[0, 0, 1, 0], fill_value=-9, hard_mask=True)
KEYS = pd.Index(list("wxyz"), name="key")
A, B = pd.Series(X, KEYS, name="a"), pd.Series(N / 1, KEYS, name="b")
NULLABLE = pd.Series([1, None, 0, 4], KEYS, "Int64", "n")
FRAME = pd.DataFrame(np.outer(N[:3], X) / np.float64(2), list("pqr"), KEYS)
MIXED = pd.DataFrame({"a": A, "b": N, "n": NULLABLE})
NOTED = A.copy()
NOTED.attrs["unit"] = "K"
PAIRS = {
    "big-endian": (BIG, N.astype(">i2")),
    "big-endian and broadcast": (np.broadcast_to(BIG[::-1], (2, 4)), X),
    "an array and a list": (X, [1, 2, 3, 4]),
    "a list and an array": ([1.0, 2, 3, 4], X),
    "nested lists": (X, [[1], [2.5]]),
    "a tuple": (N, (1, 2, 3, 4)),
    "two lists": ([1.0, 2.0] * 200, [3.0, 1.0] * 200),
    "masked": (MASKED, np.ma.masked_equal(N, 5)),
    "masked and big-endian": (X, np.ma.array(BIG, mask=[1, 0, 0, 0])),
    "Series": (A, B),
    "Series of float64": (B, B.rename("c") + 1),
    "Series with other labels": (A, B[:0:-1]),
    "Series whose indexes have other names": (A, B.rename_axis("other")),
    "Series with ranges": (pd.Series(X), pd.Series(X, range(1, 5))),
    "Series with attrs": (NOTED, B),
    "a Series and an array": (B, X),
    "a Series and a list": (A, [1, 2, 3, 4]),
    "nullable": (NULLABLE, B.astype("Float32")),
    "NA": (B, pd.NA),
    "a nullable array": (X, NULLABLE.array),
    "an index": (pd.Index(N), X),
    "frames": (FRAME, FRAME * 2 - 1),
    "frames with other labels": (FRAME, FRAME.iloc[::-1, 1:]),
    "a frame and a row": (FRAME, X),
    "a frame and a Series": (FRAME, B),
    "a frame of several dtypes": (MIXED, 2),
}


#: All of a formula's results have the broadcast shape, as a ufunc's do.
OF_TWO_SHAPES = {"big-endian and broadcast", "nested lists", "a frame and a row"}
NEED_ONE_SHAPE = {"one of each", "in place", "converted"}


@pytest.mark.parametrize("pair", PAIRS)
def test_the_decorator_changes_nothing(pair):
    for name, function in FUNCTIONS.items():
        if name in NEED_ONE_SHAPE and (pair in OF_TWO_SHAPES or pair == "a tuple"):
            continue
        expected, fused = outcome(function, *PAIRS[pair]), lw.pointwise(function)
        # In a formula, any array has the methods of NumPy, pandas and PyTorch.
        if not isinstance(expected, AttributeError):
            print(name)
            for _ in range(2):
                assert_alike(outcome(fused, *PAIRS[pair]), expected)


@pytest.mark.parametrize(
    "pair", ["big-endian", "an array and a list", "Series", "a Series and an array", "frames"]
)
@pytest.mark.parametrize("name", ["arithmetic", "ufuncs", "where"])
def test_these_get_one_kernel(pair, name):
    with counting() as moved:
        lw.pointwise(FUNCTIONS[name])(*PAIRS[pair])
    assert moved["launches"] == 1


def test_one_formula_serves_each_kind_in_turn():
    function = FUNCTIONS["arithmetic"]
    fused = lw.pointwise(function)
    for pair in [*PAIRS.values(), *reversed(PAIRS.values())]:
        assert_alike(outcome(fused, *pair), outcome(function, *pair))


def test_a_list_is_read_at_each_call_and_traced_once():
    weights, runs = [1.0, 2.0], []
    fused = lw.pointwise(lambda x: np.add(x * weights, weights))
    for size in (2, 3, 500):
        weights[:] = np.arange(size, dtype=float).tolist()
        assert fused(np.ones(size)).tolist() == [2 * x for x in weights]
        runs.append(fused._trace_for([np.ones(size)])[0])
    assert len(set(runs)) == 1


def test_the_columns_of_a_frame_and_the_filled_copy_of_a_masked_array_get_a_kernel():
    for function, argument in [
        (lambda frame: frame["a"] * frame.b + 1, MIXED),
        (lambda x: x * MASKED.filled(0), X),
    ]:
        with counting() as moved:
            assert_alike(lw.pointwise(function)(argument), function(argument))
        assert moved["launches"] == 1


OPS = {
    "add": (lw.add, np.add),
    "div": (lw.div, np.divide),
    "pow": (lw.pow, np.power),
    "sqrt": (lambda a, _: lw.sqrt(a), lambda a, _: np.sqrt(a)),
    "no ufunc": (lambda a, b: lw.add(a, b, alpha=2), lambda a, b: a + np.multiply(b, 2)),
}


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(
    "pair",
    [x for x in PAIRS if x not in ("Series whose indexes have other names", "an index", "NA")],
)
def test_ops_give_what_numpys_do(pair, op):
    ours, theirs = OPS[op]
    expected = outcome(theirs, *PAIRS[pair])
    if isinstance(
        expected, NotImplementedError
    ):  # pandas aligns a frame and a Series for operators.
        expected = theirs(PAIRS[pair][0], PAIRS[pair][1].to_numpy())
    assert_alike(outcome(ours, *PAIRS[pair]), expected)


def test_where_is_missing_only_if_its_choice_or_its_condition_is():
    chosen = lw.where(np.ma.array([1, 1, 0, 0], mask=[1, 0, 0, 0]), MASKED, 7)
    assert chosen.tolist() == [None, -2, 7, 7]
    assert lw.where(B > 1, B, pd.NA).tolist() == [3, pd.NA, 2, 5]
    assert lw.where(B > 1, NULLABLE, 7).tolist() == [1, 7, 0, 4]
    assert lw.where(B > 1, 7, NULLABLE).tolist() == [7, pd.NA, 7, 7]


def test_what_is_under_a_mask_raises_nothing():
    assert lw.div(6, np.ma.masked_equal(N, 0), rounding_mode="trunc").tolist() == [2, None, 3, 1]


def test_a_big_endian_output_is_written_in_its_own_order():
    image = BIG.copy()
    assert lw.pointwise(lambda x: x * 2 + 1)(image, out=image) is image
    assert_alike(image, (X * 2 + 1).astype(">f4"))
    image.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        lw.neg(X, out=image)


def test_xarray_objects_may_hold_big_endian_arrays():
    field, function = xr.DataArray(BIG, dims="t"), FUNCTIONS["arithmetic"]
    xr.testing.assert_identical(lw.pointwise(function)(field, 2), function(field, 2))


def test_what_cannot_be_done_says_why():
    double = lw.pointwise(lambda x: x * 2)
    with pytest.raises(TypeError, match="rules for masked arrays; so it cannot take 'out'"):
        double(MASKED, out=X.copy())
    with pytest.raises(TypeError, match=r"no kernel, since NumPy has its own rules for masked"):
        lw.pointwise(lambda x: x + lw.index(0))(MASKED)
    with pytest.raises(TypeError, match="'input' has pandas' own dtype category"):
        lw.gelu(B.astype("category"))
    with pytest.raises(TypeError, match="'other' is of type list"):
        lw.add(torch.ones(2), [1, 2])
    with lw.Stream("cpu"):
        with pytest.raises(TypeError, match="byte order"):
            double(BIG)
        with pytest.raises(TypeError, match="MaskedArray"):
            lw.neg(MASKED)


def test_the_shortcut_for_series_works_and_gives_ordinary_ones():
    assert series_shortcut.works()
    fused = lw.pointwise(FUNCTIONS["arithmetic"])
    slow, fast = fused(A, B, config=lw.Config()), fused(A, B)
    view = fast[:]
    fast.iloc[0] = 100
    fast["new"] = 1
    assert_alike(view, slow)
    assert (fast["w"], len(fast), len(A)) == (100, 5, 4)


def days(start="2020", **options):
    return pd.date_range(start, periods=3, **options)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (days(), days()),
        (days(), days("2020-01-02")),
        (days(), pd.DatetimeIndex(days(), freq=None)),
        (days(tz="UTC"), days(tz="UTC").tz_convert("Etc/GMT-1")),
        (days(name="day"), days(name="date")),
        (pd.Index([1, 2, 3]), pd.Index([1, 2, 3])),
        (pd.Index([1, 2, 3]), pd.Index([3, 2, 1])),
        (pd.Index([1, 2, 3]), pd.Index(np.array([1, 2, 3]).view(float))),
        (LEVELS := pd.MultiIndex.from_arrays([[1, 1, 2], [3, 4, 3]]), LEVELS[::-1]),
        (LEVELS, LEVELS.view()),
    ],
)
def test_the_shortcut_for_series_tells_indexes_apart(first, second):
    def function(a, b):
        return b * 2 - a

    a, b = pd.Series([1.0, 2, 4], first, name="x"), pd.Series([8.0, 16, 32], second, name="x")
    pd.testing.assert_series_equal(lw.pointwise(function)(a, b), function(a, b))
