"""Under `enable`, a call gives the same bits throughout a run."""

import contextlib
import itertools
import math

import pytest
import torch
from torch.nn import functional

import lanewise as lw
from lanewise import _tuning
from lanewise._torch.overloads import to_override

from eager import both
from support import assert_same, tensor_values
from sweeps import sample

X = torch.linspace(-3, 3, 300)


@pytest.fixture(autouse=True)
def _no_thresholds(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "tuning.json"))
    _tuning.write(tmp_path / "tuning.json", [])


@contextlib.contextmanager
def flushing():
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize(
    ("op", "call"),
    [
        ("tanh", torch.tanh),
        ("gelu", functional.gelu),
        ("sqrt", torch.sqrt),
        ("maximum", lambda x: torch.maximum(x, x)),
        ("add", lambda x: torch.add(x, x, alpha=0.3)),
        ("add", lambda x: x.bfloat16() + 0.3),
        ("add", lambda x: torch._foreach_add([x, x.half()], 0.3)),
        ("mul", lambda x: torch.mul(x, x, out=torch.empty(0, dtype=torch.float16))),
        ("mul", flushing()(lambda x: x * 1e-39)),
        ("div", lambda x: torch.div(x, 0.3, rounding_mode="floor")),
        ("copy", lambda x: x.bfloat16()),
    ],
)
def test_a_call_whose_bits_could_change_never_waits(op, call):
    x = X.view(3, 5, 20)  # No other test has paid for a plan of this shape.
    lw.report(reset=True)
    with lw.use(include=op):
        call(x)
    assert (lw.report()[op].ran, lw.report()[op].fell_back) == (1, {})


def test_the_bits_do_not_change_once_a_call_is_frequent():
    def model(x):
        return (torch.add(x.tanh(), x * 1.1, alpha=0.3) / 3 - x.exp()).view(torch.int32)

    with lw.use():
        first = model(X)
        assert all(torch.equal(model(X), first) for _ in range(600))


def calls_that_may_wait():
    for overload in to_override():
        schema = torch._C._get_schema(overload.name, overload.overload_name)
        if overload.takes_lists or schema.is_mutable:
            continue
        dtypes = {dtype for variant in overload.variants for dtype in variant.same_bits[0]}
        for dtype, step in itertools.product(sorted(dtypes), (1, 2)):
            yield overload, schema, dtype, step


def argument_for(argument, place, dtype, step):
    """Strided tensors take PyTorch's scalar loop. Each NaN is the same, as is any that it makes."""
    kind = str(argument.type)
    if argument.name == "dtype":
        return torch.float32
    if "Tensor" in kind:
        own = "bool" if argument.name in ("condition", "mask") else dtype
        x = tensor_values(own, 301 * step, place)
        return (x.masked_fill(x.isnan(), math.nan) if "float" in own else x)[::step]
    if "number" in kind and argument.name != "alpha":
        return 0.3 if "float" in dtype else 3
    return argument.default_value


@pytest.mark.filterwarnings("ignore")
def test_each_call_that_may_wait_has_eagers_bits():
    with lw.use():
        calls = sample(calls_that_may_wait(), 0.1, "same bits")
    launches = 0
    for overload, schema, dtype, step in calls:
        function = torch._C._get_operation_overload(overload.name, overload.overload_name)[0]
        given = {x.name: argument_for(x, i, dtype, step) for i, x in enumerate(schema.arguments)}
        native, ours = both(function, **given)
        launches += ours.launches
        assert ours.error == native.error
        for pair in zip(ours.results, native.results, strict=True):
            assert_same(*(x.contiguous().view(torch.uint8) for x in pair))
    assert launches > len(calls) / 2
