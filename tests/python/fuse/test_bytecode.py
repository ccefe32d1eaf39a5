"""What is read from a function's bytecode is what its source says, under each Python."""

import ast
import collections
import inspect
import sys

import pytest

from lanewise._fuse.code import uses_of
from lanewise._trace.bytecode import ATTRIBUTE_LOADS, Steps, with_nested
from lanewise._trace.code import facts_of, is_reading_an_attribute


def code_of(body):
    names = {}
    exec(f"import numpy as np\ndef function(self, a, b, c):\n    {body}", names)
    return names["function"].__code__


@pytest.mark.parametrize("module", ["argparse", "asyncio.base_events", "dataclasses", "tarfile"])
def test_each_call_of_an_attribute_is_found_with_its_arguments(module):
    __import__(module)
    source = inspect.getsource(sys.modules[module])
    written, found = collections.defaultdict(set), collections.defaultdict(set)
    calls = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            is_spread = any(isinstance(x, ast.Starred) for x in node.args)
            is_spread |= any(x.arg is None for x in node.keywords)
            calls[node.func] = (None if is_spread else len(node.args),)
        calls |= dict.fromkeys(getattr(node, "decorator_list", ()), (0,))
        is_read = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
        if is_read and not node.attr.startswith("__"):
            written[node.attr, node.end_lineno].add(calls.get(node))
    for steps in map(Steps, with_nested(compile(source, module, "exec"))):
        for place, step in enumerate(steps.all):
            if step.opname in ATTRIBUTE_LOADS and step.opname != "IMPORT_FROM":
                call = steps.call_of(place)
                found[step.argval, step.positions.end_lineno].add(call and call[:1])
    shared = written.keys() & found.keys()
    assert len(shared) > 0.95 * len(written)
    assert {key: found[key] for key in shared} == {key: written[key] for key in shared}


@pytest.mark.parametrize(
    ("body", "is_called"),
    [
        ("return g(a)", True),
        ("return g(h(a), [x for x in b], k=1 if c else 2)", True),
        ("return g(a if b else c)", True),
        ("return g(a or b, a < b < c)", True),
        ("return g(*a, **b)", True),
        ("return (g if a else h)(b)", True),
        ("return h(g)", False),
        ("return h(g, a)", False),
        ("return h(a, k=g)", False),
        ("return (g or h)(a)", False),
        ("return h(*g)", False),
        ("return g[0](a)", False),
        ("return (g is h and a or b)(c)", False),
        ("return (k := g)(a)", False),
    ],
)
def test_a_function_that_is_only_called(body, is_called):
    code = code_of(body)
    assert ("g" not in uses_of(code).not_only_called) == is_called
    assert ("g" in facts_of(code).only_called) == is_called
    assert ("g" not in uses_of(code_of(body.replace("g", "np.g"))).kept_attributes) == is_called


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("return self, a.base", ".base"),
        ("return (a or self).base", ".base"),
        ("a.shape = self", "sets .shape"),
        ("return np.ndarray.sum(a)", ".sum"),
        ("a.dot(b, c)", ".dot"),
        ("a.dot(b, out=c)", ".dot"),
        ("a.dot(*b)", ".dot"),
        ("a.random([x for x in b], float if c else None, c)", ".random"),
        ("return lambda: [id(x) for x in a]", "id"),
        ("return a, self.base", ""),
        ("self.shape = a", ""),
        ("k = a; self.resize(k)", ""),
        ("return a.dot(b), a.argmax(0, keepdims=True), np.dot(a, b, c)", ""),
    ],
)
def test_what_needs_a_real_array(body, obstacle):
    found = uses_of(code_of(body)).obstacle
    assert obstacle in found
    assert bool(found) == bool(obstacle)


@pytest.mark.parametrize(
    ("body", "types", "identities"),
    [
        ("return type(self)(a), a is None", False, False),
        ("return any(x for x in a)", False, False),
        ("return type(a) is b", True, True),
        ("return type(self.a)", True, False),
        ("return a is (b or None)", False, True),
    ],
)
def test_what_could_tell_a_stand_in_from_an_array(body, types, identities):
    uses = uses_of(code := code_of(body))
    assert (uses.asks_for_types, uses.compares_identities) == (types, identities)
    assert facts_of(code).tests_identity == identities


def test_an_attribute_read_is_seen_once_the_interpreter_has_specialised_it():
    class Asking:
        @property
        def answer(self):
            return is_reading_an_attribute(sys._getframe(1))

    asking = Asking()
    assert all([asking.answer for _ in range(200)])  # noqa: C419
    assert not any([getattr(asking, "answer") for _ in range(200)])  # noqa: B009, C419
