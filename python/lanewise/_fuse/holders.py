"""Replaces the arrays that containers and objects hold."""

from __future__ import annotations

import collections
import contextlib
import gc
import types
from collections.abc import Iterable
from typing import Any

from lanewise._fuse.packages import Kind, kind_of, module_of
from lanewise._fuse.reach import LEAVES, attributes_of, is_tuple, values_of

_CONTAINERS = frozenset(
    (list, dict, collections.deque, collections.defaultdict, collections.OrderedDict)
)


def replace_items(holder: Any, table: dict[int, Any]) -> None:
    """The table is by the id of what is replaced."""
    if table.keys().isdisjoint(map(id, values_of(holder))):
        return
    if type(holder) is types.CellType:
        holder.cell_contents = table[id(holder.cell_contents)]
        return
    for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if id(value) in table:
            holder[key] = table[id(value)]


def rebuilt(original: Any, items: list[Any]) -> Any:
    if all(new is old for new, old in zip(items, original, strict=True)):
        return original
    return tuple(items) if type(original) is tuple else original._make(items)


def put_back(holders: Iterable[Any], pairs: list[tuple[Any, Any]], depth: int) -> None:
    """Replaces the first of each pair by the second, down to `depth` levels below the holders."""
    search = _Search(pairs)
    for holder in holders:
        if depth == 0:
            replace_items(holder, search.table)
        elif not is_tuple(holder):
            search.visit(holder, depth + 1)


class _Search:
    def __init__(self, pairs: list[tuple[Any, Any]]) -> None:
        self.table = {id(old): new for old, new in pairs}
        #: By id, how far down each object was searched. The object is held so that its id lasts.
        self._seen: dict[int, tuple[int, Any]] = {}

    def visit(self, value: Any, depth: int) -> None:
        """A tuple cannot change, so the table gets another in its place."""
        key, kind = id(value), type(value)
        if key in self.table or depth <= self._seen.get(key, (0,))[0]:
            return
        is_own = kind is types.SimpleNamespace or kind_of(module_of(kind)) is Kind.USERS
        if kind in _CONTAINERS or kind is types.CellType or is_tuple(value):
            items = list(values_of(value))
        elif kind is types.FunctionType:
            items = list(value.__closure__ or ())
        elif is_own and not issubclass(kind, type):
            items = gc.get_referents(value)
        else:
            return
        self._seen[key] = (depth, value)
        for item in items:
            if type(item) not in LEAVES:
                self.visit(item, depth - 1)
        if self.table.keys().isdisjoint(map(id, items)):
            return
        if is_tuple(value):
            self.table[key] = rebuilt(value, [self.table.get(id(x), x) for x in items])
        elif is_own:
            self._replace_attributes(value)
        else:
            replace_items(value, self.table)

    def _replace_attributes(self, instance: Any) -> None:
        replace_items(attributes_of(instance) or {}, self.table)
        for slot in (x for cls in type(instance).__mro__ for x in vars(cls).values()):
            if type(slot) is types.MemberDescriptorType:
                with contextlib.suppress(AttributeError, KeyError):  # It is empty, or stays.
                    slot.__set__(instance, self.table[id(slot.__get__(instance))])
