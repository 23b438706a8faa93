"""One instance of a module: its cells, their values, and the scope that reads them."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping

from trueup.base.addresses import Key, ModuleInstance, module_text
from trueup.base.diagnostics import error
from trueup.engine.evaluation.expansion import Expansion
from trueup.engine.graph.names import Names
from trueup.engine.graph.nodes import Node
from trueup.hcl.evaluation.scope import Function, Scope
from trueup.hcl.syntax.tree import Reference
from trueup.values.value import ANYTHING, Value

_OUT_OF_PLACE = {
    "count": ('Reference to "count" in non-counted context', "count.index works only where count is set."),
    "each": ('Reference to "each" in context without for_each', "each works only where for_each is set."),
    "caller": ('Invalid "caller" reference', "caller works only in an action, and in a trigger's condition."),
    "self": ('Invalid "self" reference', "self works only in provisioners, connections and postconditions."),
}


class Frame(Scope):
    __slots__ = (
        "address",
        "call_scope",
        "caller",
        "canned_outputs",
        "cells",
        "children",
        "expansions",
        "module",
        "values",
    )

    def __init__(
        self,
        module: Names,
        address: ModuleInstance,
        names: Mapping[str, Value],
        functions: Mapping[str, Function],
        caller: Frame | None = None,
        call_scope: Scope | None = None,
    ) -> None:
        super().__init__(names, functions)
        self.results = {}
        self.module = module
        self.address = address
        self.caller = caller
        self.call_scope = call_scope
        """The caller's scope with this instance's `count` or `each`: where the call's arguments are
        evaluated."""
        self.canned_outputs: Mapping[str, Value] | None = None
        """Set if a test overrides this instance."""
        self.cells: dict[Node, asyncio.Future[bool]] = {}
        self.values: dict[Node, Value] = {}
        self.expansions: dict[Node, Expansion] = {}
        self.children: dict[str, dict[Key, Frame]] = {}

    def ancestor(self, depth: int) -> Frame:
        frame = self
        while len(frame.address) > depth and frame.caller:
            frame = frame.caller
        return frame

    def qualify(self, name: str) -> str:
        return f"{module_text(self.address)}.{name}" if self.address else name

    def resolve(self, reference: Reference) -> tuple[Value, int]:
        found = self.module.known.get(reference) or self.module.find(reference)
        if found:
            return self.values.get(found.node, ANYTHING), found.steps
        if reference.root in _OUT_OF_PLACE:
            raise error(*_OUT_OF_PLACE[reference.root], reference.span)
        return self.names[reference.root], 0
