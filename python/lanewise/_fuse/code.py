"""The names that a function's code uses, and whether it could tell a stand-in from an array."""

from __future__ import annotations

import dataclasses
import dis
import sys
import weakref
from collections.abc import Iterator
from types import CodeType

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM", "LOAD_SUPER_ATTR")
#: These reach variables by no name that the code shows.
_UNFOLLOWED_GLOBALS = frozenset(("eval", "exec", "globals", "__import__", "breakpoint"))
_UNFOLLOWED_ATTRIBUTES = frozenset(
    ("_getframe", "__globals__", "f_globals", "f_locals", "tb_frame")
)
#: These need a true ndarray, or the caller's very own, or give an address that outlives any view.
_NEEDING_ARRAYS = frozenset(
    """base ctypes data_ptr nditer nested_iters owndata permuted resize setflags shuffle
    __array_interface__ __setstate__""".split()  # noqa: SIM905
)
_CHANGING_ARRAYS = frozenset(("dtype", "shape", "strides", "writeable"))
#: Methods, of a real array or of a random generator, whose `out` must be a true ndarray.
_STRICT_ABOUT_OUT = frozenset(
    """argmax argmin choose compress cumprod cumsum dot random round standard_exponential
    standard_gamma standard_normal take trace""".split()  # noqa: SIM905
)


@dataclasses.dataclass
class Uses:
    """Of a code object, with the functions and classes that are defined in it."""

    globals: set[str] = dataclasses.field(default_factory=set)
    #: Globals that are used other than by being called, and other than for an attribute.
    not_only_called: set[str] = dataclasses.field(default_factory=set)
    not_only_dotted: set[str] = dataclasses.field(default_factory=set)
    attributes: set[str] = dataclasses.field(default_factory=set)
    #: Attributes that are used other than by being called on the spot, as in `np.f(x)`.
    kept_attributes: set[str] = dataclasses.field(default_factory=set)
    #: Attributes that are used other than for an attribute of their own.
    final_attributes: set[str] = dataclasses.field(default_factory=set)
    imports: set[str] = dataclasses.field(default_factory=set)
    #: It has instructions that go straight to the dictionary of its globals.
    needs_own_globals: bool = False
    #: It calls `type` on something other than `self`.
    asks_for_types: bool = False
    #: It uses `is` on something other than a constant.
    compares_identities: bool = False
    #: Why it cannot run on stand-ins.
    obstacle: str = ""


_known: dict[int, Uses] = {}


def uses_of(code: CodeType) -> Uses:
    if (uses := _known.get(id(code))) is None:
        uses = _known[id(code)] = Uses()
        weakref.finalize(code, _known.pop, id(code), None)
        for each in _with_nested(code):
            _add(uses, each)
        if (
            unfollowed := uses.globals & _UNFOLLOWED_GLOBALS
            or uses.attributes & _UNFOLLOWED_ATTRIBUTES
        ):
            uses.obstacle = f"uses {min(unfollowed)}"
        if needing := uses.globals & {"id", "nditer", "shuffle"}:
            uses.obstacle = f"uses {min(needing)}, which may need a real array"
        if "sys" in uses.globals | uses.imports and "modules" in uses.attributes:
            uses.obstacle = "uses sys.modules"
    return uses


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _add(uses: Uses, code: CodeType) -> None:
    steps = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    has_out = any(type(x) is tuple and "out" in x for x in code.co_consts)
    if flag := next((x for x in ("WRITEABLE", "OWNDATA") if x in code.co_consts), ""):
        uses.obstacle = f"uses the flag {flag}"
    if "getattr" in code.co_names and (named := _NEEDING_ARRAYS.intersection(code.co_consts)):
        uses.obstacle = f"uses .{min(named)}, which may need a real array"
    if code.co_name == "__array__":
        uses.obstacle = "converts an object to an array, which must be a real one"
    if _has_expression_of_variables(code):
        uses.obstacle = "has pandas look variables up by name"
    for step, following, third in zip(steps, steps[1:], [*steps[2:], steps[-1]], strict=False):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            _add_global(uses, step, following)
            is_of_self = following.argval in ("self", "cls") and "CALL" in third.opname
            uses.asks_for_types |= step.argval == "type" and not is_of_self
        elif step.opname == "IMPORT_NAME":
            uses.imports.add(step.argval)
        elif step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            uses.needs_own_globals = True
        uses.compares_identities |= following.opname == "IS_OP" and step.opname != "LOAD_CONST"
        name = following.argval
        if following.opname in _ATTRIBUTE_LOADS:
            uses.attributes.add(name)
            if third.opname not in _ATTRIBUTE_LOADS:
                uses.final_attributes.add(name)
            if not _is_called(step, following, third):
                uses.kept_attributes.add(name)
            is_of_numpy = step.opname == "LOAD_GLOBAL" and step.argval in ("np", "numpy")
            is_strict = has_out and name in _STRICT_ABOUT_OUT and not is_of_numpy
            is_unbound = step.argval == "ndarray" and step.opname != "LOAD_FAST"
            if (name in _NEEDING_ARRAYS and step.argval != "self") or is_strict or is_unbound:
                uses.obstacle = f"uses .{name}, which may need a real array"
        elif (
            following.opname == "STORE_ATTR" and name in _CHANGING_ARRAYS and step.argval != "self"
        ):
            uses.obstacle = f"sets .{name}"


def _has_expression_of_variables(code: CodeType) -> bool:
    """pandas finds those of `eval` and `query` in its caller's frame."""
    if "eval" in code.co_names and not {"pd", "pandas"}.isdisjoint(code.co_names):
        return True
    is_marked = any(type(x) is str and "@" in x for x in code.co_consts)
    return is_marked and not {"eval", "query"}.isdisjoint(code.co_names)


def _is_called(owner: dis.Instruction, attribute: dis.Instruction, then: dis.Instruction) -> bool:
    """Each version of Python has its own way to prepare a call. A wrong no costs only speed."""
    if attribute.opname == "LOAD_METHOD" or "NULL|self" in attribute.argrepr:
        return True
    if sys.version_info >= (3, 13):
        return then.opname == "PUSH_NULL"
    is_prepared = owner.opname == "LOAD_GLOBAL" and bool((owner.arg or 0) & 1)
    return is_prepared and then.opname not in _ATTRIBUTE_LOADS


def _add_global(uses: Uses, step: dis.Instruction, following: dis.Instruction) -> None:
    name = step.argval
    uses.globals.add(name)
    is_dotted = following.opname in _ATTRIBUTE_LOADS
    if not is_dotted:
        uses.not_only_dotted.add(name)
    # The low bit has the interpreter prepare a call.
    if is_dotted or step.opname != "LOAD_GLOBAL" or not (step.arg or 0) & 1:
        uses.not_only_called.add(name)
    uses.needs_own_globals |= step.opname != "LOAD_GLOBAL"
