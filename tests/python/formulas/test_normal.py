"""The methods of `scipy.stats.norm` become part of a kernel, and give what SciPy gives."""

import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats
from scipy.stats import norm

import lanewise as lw

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.tile([-40, -3, 0, 1e-9, 0.3, 0.5, 1, 9, np.nan, np.inf, -np.inf], (200, 1))
SCALE = np.resize([2, 0.5, 0, -1, np.nan], (200, 1))
WIDE = norm(1, scale=3)


def prepared(function):
    return lambda *args: lw.prepare(function, *args)(*args)


def everything(x, s):
    return (
        *(norm.cdf(x, s, scale=2.0), norm.sf(x), norm.logcdf(x, 1, s), norm.logsf(x=x, loc=0.5)),
        *(norm.pdf(x, 0, s), norm.logpdf(x, s, s), norm.ppf(x, 1, s), norm.isf(q=x, scale=s)),
        *(scipy.stats.norm.cdf(x * 2), WIDE.pdf(x)),
    )


@pytest.mark.parametrize("way", [lw.pointwise, lw.fuse, prepared])
@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-12), ("float32", 1e-5)])
def test_each_method_is_scipys(way, dtype, rtol):
    args = X.astype(dtype), SCALE.astype(dtype)
    for ours, theirs in zip(way(everything)(*args), everything(*args), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=rtol, strict=True)


def test_fuse_hands_nothing_over():
    def function(x, s):
        return everything(x, s), scipy.special.xlogy(x, s), scipy.special.gammainc(2, x)

    with counting() as moved:
        explanation = lw.fuse(function).explain(X, SCALE)
    assert (explanation.hand_overs, moved["launches"] > 0) == ([], True)
    np.testing.assert_allclose(lw.fuse(function)(X, SCALE)[1:], function(X, SCALE)[1:], rtol=1e-12)


def test_a_formula_follows_its_distribution():
    distribution, x = norm, pd.Series([0.5, 2.0])
    formula = lw.pointwise(lambda x: distribution.cdf(x))
    for distribution in norm, norm(1, 2), norm(scale=5):
        made = formula(x)
        assert type(made) is np.ndarray
        np.testing.assert_allclose(made, distribution.cdf(x))
    distribution = scipy.stats.expon(scale=5)
    with pytest.raises(TypeError, match="needs the values"):
        formula(x)
    assert lw.pointwise(norm.cdf)(np.float32([0])).tolist() == [0.5]
