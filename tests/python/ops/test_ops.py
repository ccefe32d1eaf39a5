"""What each op means on each dtype and pair of dtypes: the interpreter against the frameworks."""

import itertools

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise._formula.probes import interpret

from peers import FAMILIES, INEXACT, NUMPY_NAMES, TAMED, AbsentError, numpy_op, safe_for, torch_op
from strategies import ARITIES
from support import ARRAY_DTYPES, TENSOR_DTYPES, assert_same, tensor_values, values
from sweeps import sample

pytestmark = pytest.mark.filterwarnings("ignore:.*divide by zero", "ignore:Using a target size")

BINARY = [op for op, arity in ARITIES.items() if arity == 2]
IN_NUMPY = [op for op in BINARY if hasattr(np, NUMPY_NAMES.get(op, op))]
ONLY_IN_NUMPY = {"fabs", "divmod", "bitwise_count", "rint", "modf", "spacing", "cbrt"}
SCALARS = [True, 3, -2, 300, 2**40, 0.1, -0.0, 70000.0, float("nan")]
SIZE = 75
#: These meet each mix of dtypes in every run. The others meet a sample.
TYPICAL = ("add", "div", "lt", "where")
# The manual lists where Lanewise departs from a framework. These are those ops.
#: They take dtypes that a framework refuses.
LENIENT = {"sign", "heaviside", "addcdiv", "gcd", "lcm", "isclose", "frexp", "ldexp", "relu"}
LENIENT |= {"relu6", "tanhshrink", "hardtanh", "imag", "complex", "polar", "prelu", "glu", "rrelu"}
#: PyTorch's are meant for operands of one float dtype.
SAME_FLOATS = {op for op, family in FAMILIES.items() if family.startswith(("Losses", "Backward"))}
LENIENT |= SAME_FLOATS | {op for op in FAMILIES if "polynomial" in op}
#: They have a result where a framework overflows on the way to it.
STURDY = {"remainder", "fmod", "ldexp", "sinc", "sinh", "cosh", "gelu", "gelu_and_mul"}
#: Which zero they give is not the same in all of a framework's loops.
TIES = {"minimum", "maximum", "clamp", "fmin", "fmax", "nextafter"}


def departs(op, args, expected):
    half = "float16" in str(expected.dtype)
    integers = not any(map(is_floating, args))
    if op in SAME_FLOATS and not is_floating(args[0]):
        return True
    return {
        "angle": isinstance(args[0], np.ndarray),
        "complex": "complex32" in str(expected.dtype),
        "i0": integers and isinstance(expected, np.ndarray),
        "conj": isinstance(expected, np.ndarray) and np.result_type(args[0]) == np.bool_,
        "floor_divide": half and isinstance(expected, torch.Tensor),
        "isclose": any("float16" in str(getattr(x, "dtype", "")) for x in args),
        "ldexp": isinstance(args[0], int),
        "reciprocal": integers and isinstance(expected, np.ndarray),
        "round": half and integers,
        "spacing": half,
    }.get(op, False)


def in_one_rounding(op, args, peer, dtype, place):
    """The peer's result, computed in at least float32 from arguments of the promoted dtype."""
    wide = torch.float64 if FAMILIES[op] in TAMED else torch.promote_types(dtype, torch.float32)
    tensors = [torch.as_tensor(x, dtype=torch.float64) for x in args]
    widened = [x.to(dtype).to(wide) for x in tensors]
    result = peer(op, *(x if peer is torch_op else x.numpy() for x in widened))
    return torch.as_tensor(result[place] if isinstance(result, tuple) else result).to(dtype)


def compare(op, args, peer, place, ours, expected):
    assert ours.dtype == expected.dtype
    ours, expected = (
        torch.as_tensor(ours),
        torch.as_tensor(np.array(expected) if peer is numpy_op else expected),
    )
    inexact = op in INEXACT and (expected.is_floating_point() or expected.is_complex())
    if inexact and op not in ("ldexp", "polar"):
        expected = in_one_rounding(op, args, peer, expected.dtype, place)
    if op in STURDY and expected.is_floating_point():
        expected = expected.where(expected.isfinite(), ours)
    if op == "gelu_and_mul":  # Its tail has an absolute error, which a large factor shows.
        expected = expected.where(torch.as_tensor(args[0], dtype=torch.float64) > -4, ours)
    if inexact:
        tolerance = {"rtol": 2e-2, "atol": 1e-3} if op == "ldexp" or op.endswith("_mul") else {}
        if op.startswith(("bessel", "airy")):  # PyTorch's float64 has about six digits.
            tolerance = {"rtol": 1e-3, "atol": 1e-5}
        torch.testing.assert_close(ours, expected, equal_nan=True, **tolerance)
    else:
        assert_same(ours, expected, signed_zeros=op not in TIES)


def check(op, args, peer):
    """Holds the op to the peer's result or refusal. Returns whether values were compared."""
    formula, args = getattr(lw, op), safe_for(op, args)
    try:
        expected = peer(op, *args)
    except AbsentError:
        assert peer is numpy_op or op in ONLY_IN_NUMPY
        return False
    except (TypeError, OverflowError, RuntimeError, ValueError) as refusal:
        # A kernel that PyTorch merely lacks is no rule of its promotion.
        lacking = "not implemented for" in str(refusal) and not (
            "bitwise" in op and any(map(is_floating, args))
        )
        if not lacking and op not in LENIENT:
            with pytest.raises((TypeError, OverflowError, ValueError)):
                interpret(formula, *args)
        return False
    ours = interpret(formula, *args)
    pairs = zip(ours, expected, strict=True) if isinstance(ours, tuple) else [(ours, expected)]
    held = [(place, *pair) for place, pair in enumerate(pairs) if not departs(op, args, pair[1])]
    for each in held:
        compare(op, args, peer, *each)
    return bool(held)


def is_floating(x):
    return "float" in str(getattr(x, "dtype", type(x)))


def check_all(op, calls, peer):
    """As `check`, and at least one call must come to a comparison of values."""
    assert sum(check(op, args, peer) for args in calls) > 0


def mixes(op, *choices):
    return sample(itertools.product(*choices), 1 if op in TYPICAL else 1 / 4, op)


@pytest.mark.parametrize("op", ARITIES)
def test_each_op_for_each_dtype(op):
    def compared(make, dtypes, peer):
        calls = ([make(dtype, SIZE, i) for i in range(ARITIES[op])] for dtype in dtypes)
        return sum(check(op, args, peer) for args in calls) > 0

    # The manual has `angle` follow PyTorch, and PyTorch's `imag` takes only complex numbers.
    in_numpy = op in ("erf", "sigmoid") or (hasattr(np, NUMPY_NAMES.get(op, op)) and op != "angle")
    in_torch = op not in {*ONLY_IN_NUMPY, "imag"}
    assert in_numpy or in_torch
    assert compared(values, ARRAY_DTYPES, numpy_op) == in_numpy
    assert compared(tensor_values, TENSOR_DTYPES, torch_op) == in_torch


@pytest.mark.parametrize("op", [*IN_NUMPY, "where"])
def test_promotion_of_arrays(op):
    mask = [values("bool", SIZE)] * (op == "where")
    calls = (
        [*mask, values(a, SIZE, 1), values(b, shape, 2)]
        for a, b, shape in mixes(op, ARRAY_DTYPES, ARRAY_DTYPES, (SIZE, ()))
    )
    check_all(op, calls, numpy_op)


@pytest.mark.parametrize(
    "op",
    [
        *(op for op in BINARY if "logical" not in op and op not in SAME_FLOATS | ONLY_IN_NUMPY),
        "where",
    ],
)
def test_promotion_of_tensors(op):
    mask = [tensor_values("bool", SIZE)] * (op == "where")
    # Some ops take only operands of one dtype, which a sample could miss.
    alike = [(dtype, dtype, SIZE) for dtype in ("int32", "float32")]
    calls = (
        [*mask, tensor_values(a, SIZE, 1), tensor_values(b, shape, 2)]
        for a, b, shape in [*alike, *mixes(op, TENSOR_DTYPES, TENSOR_DTYPES, (SIZE, ()))]
    )
    check_all(op, calls, torch_op)


@pytest.mark.parametrize("op", [*(op for op in IN_NUMPY if "logical" not in op), "where"])
def test_python_scalars_beside_arrays(op):
    mask = [values("bool", SIZE)] * (op == "where")
    pairs = [(values(dtype, SIZE), scalar) for dtype, scalar in mixes(op, ARRAY_DTYPES, SCALARS)]
    check_all(op, ([*mask, *pair[::order]] for pair in pairs for order in (1, -1)), numpy_op)


@pytest.mark.parametrize(
    "op", ["add", "sub", "rsub", "mul", "div", "eq", "lt", "bitwise_and", "where", "copysign"]
)
def test_python_scalars_beside_tensors(op):
    mask = [tensor_values("bool", SIZE)] * (op == "where")
    calls = (
        [*mask, tensor_values(dtype, SIZE), scalar]
        for dtype, scalar in itertools.product(TENSOR_DTYPES, SCALARS)
    )
    check_all(op, calls, lambda name, *xs: getattr(torch, name)(*xs))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16", "float32"])
def test_clamp_with_python_bounds(dtype):
    bounds = list(itertools.product([None, -1, 2, 2.5, 300, float("nan")], repeat=2))[1:]
    for make, peer in ((values, numpy_op), (tensor_values, torch_op)):
        check_all("clamp", ([make(dtype, SIZE), *pair] for pair in bounds), peer)
