"""Formulas on Dask arrays, pandas Series and xarray's objects."""

import types

import dask.array as da
import distributed
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr

import lanewise as lw

from support import assert_same, counting


def plain(a, b, scale=2):
    return (a - b) * scale


fused = lw.pointwise(plain)
both = lw.pointwise(lambda a, b: (a + b, a > b))
X = np.arange(60, dtype=np.float32).reshape(6, 10)


@pytest.mark.parametrize(
    "other",
    [
        da.from_array(X[::-1], chunks=(4, 3)),
        da.from_array(X[:, :1].astype(np.int64), chunks=5),
        da.from_array(X).sum(),
        X[0],
        np.array(3.0),
        np.float64(2),
        1.5,
    ],
    ids=lambda x: f"{type(x).__name__} {np.shape(x)}",
)
def test_dask_arrays_stay_lazy_and_broadcast(other):
    with counting() as moved:
        result = fused(da.from_array(X, chunks=(2, 5)), other)
    assert (moved["launches"], moved["compiles"]) == (0, 0)
    expected = plain(X, other.compute() if isinstance(other, da.Array) else other)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert_same(result.compute(), expected)


def test_a_call_is_one_layer_and_is_named_by_what_it_computes():
    x = da.from_array(X, chunks=3)
    assert len(fused(x, x).dask.layers) == 2
    assert fused(x, 1).name == lw.pointwise(plain)(x, 1).name
    others = [fused(x, 1), fused(x, 1.0), fused(x, 0.0), fused(x, -0.0), fused(1, x), lw.add(x, 1)]
    assert len({result.name for result in others}) == len(others)


def test_several_results_of_dask_arrays_are_computed_once():
    total, greater = both(da.from_array(X, chunks=(3, 10)), 20)
    with counting() as moved:
        computed = da.compute(total, greater)
    assert moved["launches"] == 2
    assert_same(computed[0], X + 20)
    assert_same(computed[1], X > 20)


def test_chunks_of_unknown_size():
    x = da.from_array(X.ravel(), chunks=7)
    chosen = x[x > 30]
    assert_same(fused(chosen, chosen / 2).compute(), X[X > 30])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: fused(x, np.ones(3)), ValueError, r"shapes \(6, 10\), \(3,\) do not broadcast"),
        (lambda x: lw.bitwise_not(x), TypeError, "bitwise_not"),
        (lambda x: fused(x, torch.ones(10)), TypeError, "convert one of them"),
        (lambda x: fused(x, da.ma.masked_less(x, 1)), TypeError, "MaskedArray"),
        (lambda x: fused(x, x, out=X), TypeError, "'out' cannot be used with dask"),
        (lw.pointwise(lambda x: x + lw.index(0)), TypeError, "cannot read lw.index"),
    ],
)
def test_a_bad_call_on_dask_arrays_is_refused_before_any_work(call, error, cause):
    with pytest.raises(error, match=cause):
        call(da.from_array(X, chunks=3))


def test_a_cluster_of_processes_works_through_more_than_it_can_hold(tmp_path):
    limit, block = 400 << 20, 1 << 21
    x = da.arange(3 * limit // 8, chunks=block, dtype=np.float64)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = set(client.run(lambda: None))
        # Kept whole, so that the workers have to spill it.
        kept = fused(x + 1, x / 2).persist()
        distributed.wait(kept, timeout=120)
        spilled = client.run(lambda dask_worker: len(dask_worker.data.slow))
        assert (kept - x).sum().compute() == 2 * x.size
        launches = client.run(lambda: lw.stats()["launches"])
        assert client.submit(lw.pointwise(lambda a: a * 3), np.ones(2)).result().tolist() == [3, 3]
    assert set(launches) == workers
    assert all(spilled.values())
    assert sum(launches.values()) >= x.npartitions


def test_series_keep_their_labels_and_align_as_pandas_does():
    a = pd.Series([1, 2, 3], index=pd.Index(["z", "x", "y"], name="key"), name="price")
    others = [a, a[::-1], a[:2].rename("cost"), pd.Series({"w": 5.0}), np.arange(3), 0.5]
    for other in others:
        pd.testing.assert_series_equal(fused(a, other), plain(a, other))
        pd.testing.assert_series_equal(fused(other, a), plain(other, a))
    repeated = pd.Series([1.0, 2.0], index=[0, 0])
    total, greater = both(repeated, repeated / 2)
    pd.testing.assert_series_equal(total, repeated * 1.5)
    pd.testing.assert_series_equal(greater, repeated > 0)


@pytest.mark.parametrize(
    ("other", "error", "cause"),
    [
        (xr.DataArray([1, 2]), TypeError, "'input' is of type Series, beside an xarray object"),
        (np.ones((2, 2)), ValueError, r"'other' has shape \(2, 2\), which does not fit a Series"),
        (da.ones(2), TypeError, "'other' is of type"),
    ],
)
def test_what_a_series_cannot_meet_in_an_op(other, error, cause):
    with pytest.raises(error, match=cause):
        lw.add(pd.Series([1, 2]), other)


@pytest.mark.parametrize(
    ("function", "a", "b"),
    [
        (lambda a, b: a // b, [1, 2], pd.Series([0, 1])),
        (lambda a, b: a % b, [1, 2], 0),
        (lambda a, b: a.clip(b, 1.5), [1.0, 2.0], np.nan),
        (lambda a, b: np.clip(a, b, 1.5), [1.0, 2.0], np.nan),
        (lambda a, b: a.where(a > b), [1.0, 2.0], 1),
        (lambda a, b: a.where(a > b, 0), [1, 2], 1),
        (lambda a, b: a.fillna(b) * 2, [1.0, np.nan], 3),
        (lambda a, b: a * 2 + b, [1, 2], pd.Series([1, None], dtype="Int64")),
        (lambda a, b: a * 2 + b, [1, 2], pd.Series([1, 2], index=[1, 1])),
    ],
)
def test_pandas_own_rules_hold(function, a, b):
    pd.testing.assert_series_equal(
        lw.pointwise(function)(pd.Series(a), b), function(pd.Series(a), b)
    )


def test_what_pandas_refuses_is_refused():
    with pytest.raises(ValueError, match="non-finite"):
        lw.pointwise(lambda a: a.astype(int))(pd.Series([np.nan]))
    with pytest.raises(ValueError, match="identically-labeled"):
        lw.pointwise(lambda a, b: a > b)(pd.Series([1, 2]), pd.Series([1, 2], index=[1, 2]))


def test_xarray_objects_align_and_broadcast_by_name():
    field = xr.DataArray(X, {"t": range(6), "x": range(10)}, name="heat", attrs={"unit": "K"})
    weights = xr.DataArray(np.arange(4.0), {"t": [5, 1, 2, 9]})
    sets = xr.Dataset({"u": field, "v": field.T * 2})
    pairs = [(field, weights), (field, field.T), (sets, weights), (sets, sets[["u"]]), (2, field)]
    for a, b in [*pairs, (field.variable, 1), (field[0, 0], field[1, 1])]:
        xr.testing.assert_identical(fused(a, b), plain(a, b))
    total, greater = both(field, weights)
    xr.testing.assert_equal(total, field + weights)
    xr.testing.assert_equal(greater, field > weights)
    lazy = fused(field.chunk(t=2), weights)
    assert isinstance(lazy.data, da.Array)
    xr.testing.assert_identical(lazy.compute(), plain(field, weights))


class Exchanged:
    """An array of a library that has nothing but DLPack."""

    def __init__(self, array):
        self.array = np.from_dlpack(array)
        self.__dlpack_device__ = self.array.__dlpack_device__

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=Exchanged)


def test_dlpack_arrays_give_arrays_of_their_own_library():
    x, out = Exchanged(np.arange(4, dtype=np.int32)), Exchanged(np.zeros(4))
    assert lw.div(x, 2).array.tolist() == [0, 0.5, 1, 1.5]
    assert lw.neg(x, out=out) is out
    assert out.array.tolist() == [0, -1, -2, -3]
    with pytest.raises(TypeError, match="'other' is of type ndarray, but another is from"):
        lw.add(x, out.array)
