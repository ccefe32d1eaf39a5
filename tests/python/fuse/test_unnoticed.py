"""The code around a fused function cannot tell that it is one."""

import abc
import collections
import dataclasses
import inspect
import pickle
import types
import warnings

import numpy as np
import pytest

import lanewise as lw

SIZE = 5000


class Model:
    @lw.fuse
    def step(self, a):
        """Its words."""
        return a * 2


def test_a_method_looks_and_compares_as_a_bound_one():
    model = Model()
    assert (model.step.__name__, model.step.__doc__) == ("step", "Its words.")
    assert model.step.__self__ is model
    assert model.step in {model.step}
    assert model.step != Model().step
    assert str(inspect.signature(model.step)) == "(a)"
    assert pickle.loads(pickle.dumps(model.step))(3) == 6


def test_a_function_keeps_its_attributes():
    class Base(abc.ABC):
        @lw.fuse
        @abc.abstractmethod
        def step(self): ...

    assert Base.__abstractmethods__ == {"step"}


def test_a_warning_is_shown_once():
    @lw.fuse
    def program(a):
        warnings.warn("once", stacklevel=1)
        return np.exp(a)

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        for _ in range(3):
            program(np.ones(SIZE))
    assert len(shown) == 1


def test_numpys_functions_and_modules_are_themselves():
    @lw.fuse
    def program(a, make):
        return make is np.zeros, np.linspace, np.fft

    is_zeros, function, module = program(np.ones(SIZE), np.zeros)
    assert is_zeros
    assert function is np.linspace
    assert module is np.fft


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    array: object


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda a: [(1, {"u": a})], lambda x: x[0][1]["u"]),
        (lambda a: collections.deque([a]), lambda x: x[0]),
        (lambda a: collections.OrderedDict(u=a), lambda x: x["u"]),
        (lambda a: lambda: a, lambda x: x()),
        (Slotted, lambda x: x.array),
    ],
)
@pytest.mark.parametrize("is_returned", [False, True])
def test_an_argument_that_is_stored_is_the_callers_own(wrap, unwrap, is_returned):
    @lw.fuse
    def program(state, a):
        a += 1
        state.kept = None if is_returned else wrap(a)
        return wrap(a) if is_returned else None

    state, a = types.SimpleNamespace(), np.ones(SIZE)
    result = program(state, a)
    assert unwrap(result if is_returned else state.kept) is a


def test_a_tuple_that_is_returned_is_the_callers_own():
    pair = np.ones(SIZE), np.ones(SIZE)
    assert lw.fuse(lambda given: given)(pair) is pair


def test_an_objects_own_getattr_is_not_asked():
    class Record:
        __slots__ = ("array",)

        def __getattr__(self, name):
            raise KeyError(name)

    record, a = Record(), np.ones(SIZE)
    lw.fuse(lambda record, a: setattr(record, "array", a))(record, a)
    assert record.array is a


def test_a_dtype_keeps_its_metadata():
    a = np.ones(SIZE, np.dtype(float, metadata={"unit": "m"}))
    assert lw.fuse(lambda a: a.copy())(a).dtype.metadata == {"unit": "m"}
