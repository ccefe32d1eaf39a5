"""The names that a function's code uses, and whether it could tell a stand-in from an array."""

from __future__ import annotations

import dataclasses
import weakref
from types import CodeType

from lanewise._trace.bytecode import ATTRIBUTE_LOADS, Steps, with_nested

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
#: Methods, of a real array or of a random generator, whose `out` must be a true ndarray. Each has
#: the number of the arguments that come before `out`.
_STRICT_ABOUT_OUT = {
    **dict.fromkeys(("argmax", "argmin", "choose", "dot", "round"), 1),
    **dict.fromkeys(("compress", "cumprod", "cumsum", "random", "standard_normal", "take"), 2),
    "standard_exponential": 3,
    "standard_gamma": 3,
    "trace": 4,
}
#: Their functions of those names get real arrays.
_LIBRARIES = ("cp", "cupy", "np", "numpy")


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
    #: Attributes that are used other than as the class in `isinstance(x, a.b)`.
    not_only_tested: set[str] = dataclasses.field(default_factory=set)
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
        for each in with_nested(code):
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


def _add(uses: Uses, code: CodeType) -> None:
    if flag := next((x for x in ("WRITEABLE", "OWNDATA") if x in code.co_consts), ""):
        uses.obstacle = f"uses the flag {flag}"
    if "getattr" in code.co_names and (named := _NEEDING_ARRAYS.intersection(code.co_consts)):
        uses.obstacle = f"uses .{min(named)}, which may need a real array"
    if code.co_name == "__array__":
        uses.obstacle = "converts an object to an array, which must be a real one"
    if _has_expression_of_variables(code):
        uses.obstacle = "has pandas look variables up by name"
    steps = Steps(code)
    tests = (steps.call_of(i) for i, x in enumerate(steps.all) if x.argval == "isinstance")
    classes = {call.place - 1 for call in tests if call is not None}
    for place, step in enumerate(steps.all):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            _add_global(uses, steps, place)
        elif step.opname in ATTRIBUTE_LOADS:
            _add_attribute(uses, steps, place, code)
            uses.not_only_tested |= set() if place in classes else {step.argval}
        elif step.opname == "IMPORT_NAME":
            uses.imports.add(step.argval)
        elif step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            uses.needs_own_globals = True
        elif step.opname == "IS_OP":
            uses.compares_identities |= not steps.follows_constant(place)
        elif step.opname == "STORE_ATTR" and steps.name_before(place) != "self":
            uses.obstacle = (
                f"sets .{step.argval}" if step.argval in _CHANGING_ARRAYS else uses.obstacle
            )


def _has_expression_of_variables(code: CodeType) -> bool:
    """pandas finds those of `eval` and `query` in its caller's frame."""
    if "eval" in code.co_names and not {"pd", "pandas"}.isdisjoint(code.co_names):
        return True
    is_marked = any(type(x) is str and "@" in x for x in code.co_consts)
    return is_marked and not {"eval", "query"}.isdisjoint(code.co_names)


def _add_global(uses: Uses, steps: Steps, place: int) -> None:
    step, following = steps.all[place : place + 2]
    name, call = step.argval, steps.call_of(place)
    uses.globals.add(name)
    if following.opname not in ATTRIBUTE_LOADS:
        uses.not_only_dotted.add(name)
    if call is None or step.opname != "LOAD_GLOBAL":
        uses.not_only_called.add(name)
    uses.needs_own_globals |= step.opname != "LOAD_GLOBAL"
    if name == "type":
        is_of_one_name = call is not None and call.place == place + 2
        uses.asks_for_types |= not (is_of_one_name and following.argval in ("self", "cls"))


def _add_attribute(uses: Uses, steps: Steps, place: int, code: CodeType) -> None:
    name, owner, call = steps.all[place].argval, steps.name_before(place), steps.call_of(place)
    uses.attributes.add(name)
    if steps.all[place + 1].opname not in ATTRIBUTE_LOADS:
        uses.final_attributes.add(name)
    if call is None:
        uses.kept_attributes.add(name)
    is_strict = False
    is_of_library = owner in _LIBRARIES and steps.all[place - 1].opname == "LOAD_GLOBAL"
    if name in _STRICT_ABOUT_OUT and not is_of_library:
        is_named = any(x == "out" or (type(x) is tuple and "out" in x) for x in code.co_consts)
        count = 0 if call is None else call.positional
        is_strict = is_named or count is None or count > _STRICT_ABOUT_OUT[name]
    is_unbound = owner == "ndarray" and "FAST" not in steps.all[place - 1].opname
    if (name in _NEEDING_ARRAYS and owner != "self") or is_strict or is_unbound:
        uses.obstacle = f"uses .{name}, which may need a real array"
