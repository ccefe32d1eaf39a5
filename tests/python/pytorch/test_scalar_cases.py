"""Under `enable`, each op treats special Python numbers as eager does."""

import itertools
import math

import pytest
import torch
from torch import bfloat16, float16, float32, float64, tensor

import lanewise as lw
from lanewise._torch import releases
from lanewise._torch.overloads import to_override

from eager import both, far
from support import assert_same
from sweeps import sample

INF, NAN = math.inf, math.nan
NUMBERS = [0, -0.0, 1, -1, 2, -2, 3, 0.5, -0.5, 0.5 + 1e-9, 0.1, 100.001, 1e-9, 1e5, INF, -INF, NAN]
ELEMENTS = [0, -0.0, 1, -1, 0.5, -0.5, 0.1, -0.1, 3, -3, 100, -100, INF, -INF, NAN, 2]
WORDS = {"reduction": 0, "approximate": "none"}
#: Eager is the less accurate in these: it rounds a step to half precision, or overflows on the way.
ROUNDED_EARLY = {"logit", "logit_backward", "smooth_l1_loss"}
OVERFLOWING = {"softplus_backward", "hermite_polynomial_h", "hermite_polynomial_he"}


def same_as_eager(function, *args, **kwargs):
    native, ours = both(function, *args, **kwargs)
    assert (ours.error, ours.launches > 0) == (None, True)
    assert_same(ours.results[0], native.results[0])
    return ours.results[0]


@pytest.mark.parametrize(
    ("dtype", "exponent", "expected"),
    [
        (float32, -0.5, [-INF, NAN]),
        (bfloat16, -0.5, [-INF, NAN]),
        (float64, 0.5, [-0.0, NAN]),
        (float16, 0.5, [0, INF]),
        (float16, -0.5, [INF, 0]),
        (float32, 0.5 + 1e-9, [0, INF]),
        (bfloat16, 0.501, [0, INF]),
    ],
)
def test_a_half_power_is_a_root_only_where_eager_takes_one(dtype, exponent, expected):
    x = tensor([-0.0, -INF] * 32, dtype=dtype)
    assert_same(same_as_eager(torch.pow, x, exponent), tensor(expected * 32, dtype=dtype))


@pytest.mark.parametrize("dtype", [float16, bfloat16])
def test_alpha_is_rounded_to_half_precision(dtype):
    x = torch.full((64,), -1.0, dtype=dtype)
    assert not same_as_eager(torch.add, 100.001, x, alpha=100.001).any()
    assert not same_as_eager(torch.rsub, -x, 100.001, alpha=100.001).any()


@pytest.mark.skipif(bool(releases.dtypes_left("elu.")), reason="this release keeps the op")
def test_elu_does_not_multiply_zero_by_alpha():
    assert not same_as_eager(torch.nn.functional.elu, torch.zeros(64), INF).any()


def schema_of(overload):
    return torch._C._get_schema(overload.name, overload.overload_name)


def calls_with_numbers(overload, dtype):
    """Each special number at each place that takes one, beside each pair of special elements."""
    arguments = schema_of(overload).arguments
    grid = torch.cartesian_prod(*[tensor(ELEMENTS, dtype=dtype)] * 2).T.contiguous()
    usual, places = {}, []
    for i, argument in enumerate(arguments):
        kind = str(argument.type).removeprefix("Optional[").rstrip("]")
        if argument.name in WORDS:
            usual[argument.name] = WORDS[argument.name]
        elif kind == "Tensor":
            usual[argument.name] = grid[0] > 0 if argument.name == "mask" else grid[min(i, 1)]
            places += [argument.name] * (overload.rule.op in ("add", "sub", "mul", "div"))
        elif kind in ("number", "float"):
            usual[argument.name] = 3 if argument.name.startswith("max") else 1
            places.append(argument.name)
        else:
            usual[argument.name] = {"bool": False, "int": 1, "str": "floor"}.get(kind)
    for place, number in itertools.product(places, NUMBERS):
        yield place, number, {**usual, place: number}


def changed(call, change):
    return {name: change(x) if torch.is_tensor(x) else x for name, x in call.items()}


def strided(x):
    """PyTorch runs its scalar loop on this, which may disagree with its vector loop."""
    return x.repeat_interleave(2)[::2]


def apart(ours, expected):
    return far(ours, expected) | ((ours == 0) & (expected == 0) & (1 / ours != 1 / expected))


def differences(overload, dtype):
    function = torch._C._get_operation_overload(overload.name, overload.overload_name)[0]
    for place, number, call in calls_with_numbers(overload, dtype):
        native, ours = both(function, **call)
        assert ours.error == native.error
        for result, expected in zip(ours.results, native.results, strict=True):
            wrong = apart(result, expected)
            if wrong.any():
                wrong &= apart(result, function(**changed(call, strided)))
            if wrong.any() and overload.rule.op in ROUNDED_EARLY:
                wide = changed(call, lambda x: x.double())
                wrong &= apart(result, function(**wide).to(dtype))
            if wrong.any():
                given = [x[wrong][:3].tolist() for x in call.values() if torch.is_tensor(x)]
                yield place, number, given, result[wrong][:3].tolist(), expected[wrong][:3].tolist()


def takes_numbers(overload):
    is_functional = not (overload.takes_lists or schema_of(overload).is_mutable)
    return is_functional and any(calls_with_numbers(overload, float32))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [float16, bfloat16, float32, float64])
def test_each_overload_on_special_numbers(dtype):
    with lw.use():
        overloads = [x for x in to_override() if takes_numbers(x) and x.rule.op not in OVERFLOWING]
    assert len(overloads) > 50
    for overload in sample(overloads, 0.3, f"numbers {dtype}"):
        assert not list(differences(overload, dtype)), (overload.name, overload.overload_name)


def test_a_number_that_the_dtype_cannot_hold_is_refused_as_in_eager():
    native, ours = both(torch.Tensor.fill_, torch.ones(5, dtype=float16), 1e5)
    assert ours.error == native.error is not None
