"""Gathers the ops that one kernel computes, around one whose result is needed."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from torch import fx

from lanewise import _core
from lanewise._torch.fusion import views
from lanewise._torch.fusion.sizes import Sizes, shape_of
from lanewise._torch.fusion.survey import Survey
from lanewise._torch.fusion.views import Chain, Step

MOST_DEPTH = 48
_MOST_TERMS = 128
_MOST_OUTPUTS = 16
#: Beneath a broadcast an op is computed again for each repeat, so only a few cheap ones are.
_CHEAP = {"add", "sub", "rsub", "mul", "neg", "copy", "fill", "where", "relu", "clamp", "abs"}
_CHEAP |= {"eq", "ne", "lt", "le", "gt", "ge", "logical_not", "bitwise_not", "bitwise_and"}
_MOST_REPEATED = 4


@dataclass(eq=False)
class Term:
    """A node's elements, as the kernel's loop meets them."""

    node: fx.Node
    #: From the node's shape to that of the loop.
    chain: Chain
    #: Terms and numbers. None if it is read from memory.
    operands: list[Any] | None = None


class Group:
    """`stored` has the nodes that are in memory, and `spent` the ops that nothing will ask for.

    `chain` leads from the shape of the root to that of the loop.
    """

    def __init__(
        self,
        root: fx.Node,
        chain: Chain,
        survey: Survey,
        sizes: Sizes,
        stored: Container[fx.Node],
        spent: Container[fx.Node],
    ) -> None:
        self._device = root.meta["val"].device
        self._survey = survey
        self._sizes = sizes
        self._stored = stored
        self._spent = spent
        self._found: dict[tuple[fx.Node, Chain], Term | None] = {}
        self._ready: dict[fx.Node, bool] = {}
        #: The operands of all the ops that it has tried, which is a bound on the kernel's inputs.
        self._operands = 0
        #: Each after its operands.
        self.terms: dict[Term, None] = {}
        first = self._computed(root, chain)
        self.outputs = [] if first is None else [first]
        for term in self.outputs:
            self._include(term)
        if self.is_complete():
            self._add_siblings()
            self._add_escaping()

    def waits_for(self) -> list[Term]:
        """The ops that it reads from memory, and that are not yet there."""
        return [term for term in self.terms if self._is_missing(term)]

    def is_complete(self) -> bool:
        return bool(self.outputs) and not self.waits_for()

    def _is_missing(self, term: Term) -> bool:
        return term.operands is None and term.node not in self._stored

    def _include(self, term: Term) -> None:
        self.terms |= self._cone(term, {})

    def _cone(self, term: Term, seen: dict[Term, None]) -> dict[Term, None]:
        if term not in seen and term not in self.terms:
            for operand in term.operands or ():
                if isinstance(operand, Term):
                    self._cone(operand, seen)
            seen[term] = None
        return seen

    def _term(self, node: fx.Node, chain: Chain) -> Term | None:
        """None if its elements cannot be met in this order without a copy."""
        while node in self._survey.views:
            node, step = self._survey.views[node]
            chain = views.before(shape_of(node), step, chain)
        if not shape_of(node):
            chain = chain[:1]
        if (node, chain) not in self._found:
            is_pending = (
                node in self._survey.ops
                and node not in self._stored
                and node.meta["val"].device == self._device
                and len(self._found) < _MOST_TERMS
                and self._has_room(len(self._survey.ops[node].operands) + _MOST_OUTPUTS)
            )
            self._found[node, chain] = None  # It counts from now, which bounds the recursion.
            term = self._computed(node, chain) if is_pending else None
            if term is None and views.can_view(node, chain, self._sizes):
                term = Term(node, chain)
            self._found[node, chain] = term
        return self._found[node, chain]

    def _has_room(self, more: int) -> bool:
        return self._operands + more <= _core.MAX_OPERANDS

    def _computed(self, node: fx.Node, chain: Chain) -> Term | None:
        pointwise = self._survey.ops[node]
        self._operands += len(pointwise.operands)
        broadcast = Step("broadcast", shape_of(node))
        operands = [
            self._term(x, views.before(shape_of(x), broadcast, chain))
            if x in pointwise.tensors
            else x
            for x in pointwise.operands
        ]
        if None in operands:
            return None
        term = Term(node, chain, operands)
        if views.repeats_elements(chain):
            repeated = [x.node for x in self._cone(term, {}) if x.operands is not None]
            if len(repeated) > _MOST_REPEATED or pointwise.trace.name not in _CHEAP:
                return None
        return term

    def _is_ready(self, node: fx.Node, depth: int = 0) -> bool:
        """Whether all that it is made from is in memory already."""
        if node in self._stored or not self._survey.is_lazy(node) or depth > MOST_DEPTH:
            return node in self._stored
        if node not in self._ready:
            survey = self._survey
            sources = survey.ops[node].tensors if node in survey.ops else survey.views[node][:1]
            self._ready[node] = all(self._is_ready(x, depth + 1) for x in sources)
        return self._ready[node]

    def _can_store(self, term: Term) -> bool:
        return (
            len(self.outputs) < _MOST_OUTPUTS
            and self._has_room(len(self.outputs) + 1)
            and all(term.node is not x.node for x in self.outputs)
            and views.keeps_each_element_once(term.chain)
            and views.can_view(term.node, term.chain, self._sizes)
        )

    def _add_siblings(self) -> None:
        """Adds the ops that follow from what it has, and that something unfused will ask for."""
        survey = self._survey
        trail = [(x.node, x.chain) for x in self.terms if views.keeps_each_element_once(x.chain)]
        seen = {node for node, _ in trail}
        for node, chain in trail:
            for user in survey.users(node):
                if (
                    user in seen
                    or user not in survey.ops
                    or user in self._stored
                    or user in self._spent
                ):
                    continue
                is_direct = node in survey.ops[user].tensors and shape_of(user) == shape_of(node)
                if not (is_direct and self._is_ready(user)):
                    continue
                seen.add(user)
                trail.append((user, chain))
                if all(x in survey.ops for x in survey.users(user)):
                    continue
                term = self._term(user, chain)
                if (
                    term
                    and self._can_store(term)
                    and not any(map(self._is_missing, self._cone(term, {})))
                ):
                    self._include(term)
                    self.outputs.append(term)

    def _add_escaping(self) -> None:
        """Stores what ops outside it will read, so that they need not compute it again."""
        inside = {term.node for term in self.terms if term.operands is not None}
        for term in self.terms:
            escapes = term.operands is not None and any(
                x not in inside and x not in self._spent for x in self._survey.users(term.node)
            )
            if escapes and self._can_store(term):
                self.outputs.append(term)
