"""Evaluates `for` expressions and splats.

The elements of a sensitive collection are not marked while a loop works on them, as in the peers.
So a fault in such a loop loses all that it could say about values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from trueup.hcl.evaluation.access import traverse
from trueup.hcl.evaluation.constructors import required
from trueup.hcl.evaluation.failure import (
    Compile,
    Failure,
    Fault,
    Faults,
    Run,
    attempt,
    checked,
    conceal,
    fault_in,
)
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.limits import bounded
from trueup.hcl.syntax.tree import For, Splat, SplatItem, Traversal
from trueup.hcl.writing.write import quote
from trueup.values.refinements import refined
from trueup.values.types import BOOL, DYNAMIC, STRING, Kind, list_type, tuple_type
from trueup.values.value import (
    ANYTHING,
    NOT_NULL,
    Refinement,
    Value,
    integer,
    list_of,
    object_of,
    tuple_of,
    unknown,
)

_SPLAT_ITEM = "*"
"""The name under which a splat's element is in scope. No identifier can hide it."""
_Each: TypeAlias = Callable[[Value, Scope], Value]


def compile_for(node: For, compile: Compile) -> Run:
    collection, value = compile(node.collection), compile(node.value)
    key = compile(node.key) if node.key else None
    condition = compile(node.condition) if node.condition else None

    def run(scope: Scope) -> Value:
        faults: Faults = []
        source = attempt(collection, scope, faults)
        if source.is_null or source.type.is_primitive:
            raise Failure([*faults, _not_iterable(node, scope, source)])
        if source.type is DYNAMIC:
            return checked(ANYTHING, faults)
        loop = _Loop(node, condition, source.marks)
        loop.check_condition(scope, source.is_known)
        if loop.faults:
            raise Failure(faults + loop.faults)
        if not source.is_known:
            return checked(ANYTHING.marked(loop.marks), faults)
        scopes = loop.scopes(source, scope)
        result = loop.object(scopes, key, value) if key else loop.tuple(scopes, value)
        faults += conceal(loop.faults) if source.marks else loop.faults
        return checked((result if loop.known else ANYTHING).marked(loop.marks), faults)

    return run


def _not_iterable(node: For, scope: Scope, source: Value) -> Fault:
    if source.is_null:
        detail = "A loop can't run over null. Give an empty collection in its place."
        return fault_in(node.collection, scope, "Iteration over null value", detail)
    detail = f"A loop needs a list, set, map, tuple or object, but this is a {source.type}."
    return fault_in(node.collection, scope, "Iteration over non-iterable value", detail)


class _Loop:
    """One evaluation of a `for` expression."""

    __slots__ = ("condition", "faults", "known", "marks", "node")

    def __init__(self, node: For, condition: Run | None, marks: int) -> None:
        self.node = node
        self.condition = condition
        self.marks = marks
        self.known = True
        self.faults: Faults = []

    def check_condition(self, scope: Scope, has_elements: bool) -> None:
        """A condition that no element could satisfy is an error even when there are no elements."""
        names = dict.fromkeys(filter(None, (self.node.key_name, self.node.value_name)), ANYTHING)
        verdict = self._verdict(scope.child(names))
        if verdict and not has_elements:
            self.marks |= verdict.marks

    def _verdict(self, scope: Scope) -> Value | None:
        if not self.condition or not self.node.condition:
            return None
        verdict = attempt(self.condition, scope, self.faults)
        return required(verdict, BOOL, self.node.condition, scope, "Invalid 'for' condition", self.faults)

    def scopes(self, source: Value, scope: Scope) -> Iterator[Scope]:
        """A scope for each element that the condition lets through."""
        key_name, value_name = self.node.key_name, self.node.value_name
        items = source.data.values() if source.type.is_keyed else source.data
        if key_name:
            pairs = zip(_keys(source), items, strict=True)
            bindings = ({key_name: key, value_name: item} for key, item in pairs)
        else:
            bindings = ({value_name: item} for item in items)
        for inner in map(scope.child, bindings):
            verdict = self._verdict(inner)
            if verdict is None or (self._note(verdict) and verdict.data):
                yield inner

    def _note(self, deciding: Value) -> bool:
        """Take on the marks of a value that shapes the result, and say whether it is known."""
        self.marks |= deciding.marks
        self.known = self.known and deciding.is_known
        return deciding.is_known

    def tuple(self, scopes: Iterable[Scope], value: Run) -> Value:
        return bounded(tuple_of([attempt(value, scope, self.faults) for scope in scopes]), self.node.span)

    def object(self, scopes: Iterable[Scope], key: Run, value: Run) -> Value:
        expr = self.node.key
        assert expr
        groups: dict[str, list[Value]] = {}
        for scope in scopes:
            name = attempt(key, scope, self.faults)
            if name.is_known:
                name = required(name, STRING, expr, scope, "Invalid object key", self.faults)
            if not self._note(name):
                continue
            if name.data in groups and not self.node.grouped:
                fault = _duplicate(fault_in(expr, scope, "Duplicate object key", ""), name.data)
                self.faults.append(fault.concealed() if self.marks else fault)
            groups.setdefault(name.data, []).append(attempt(value, scope, self.faults))
        items = {name: tuple_of(group) if self.node.grouped else group[0] for name, group in groups.items()}
        return bounded(object_of(items), self.node.span)


def _keys(source: Value) -> Iterable[Value]:
    if source.type.is_keyed:
        return [Value(STRING, key) for key in source.data]
    keys: Iterable[Value] = (
        source.data if source.type.kind is Kind.SET else map(integer, range(len(source.data)))
    )
    return keys


def _duplicate(fault: Fault, key: str) -> Fault:
    advice = "To gather their values in a tuple, put ... after the value."
    return fault._replace(
        detail=f"Two elements gave the same key. {advice}",
        revealing=lambda: f"Two elements gave the key {quote(key)}. {advice}",
    )


def compile_splat_item(node: SplatItem, compile: Compile) -> Run:
    return lambda scope: scope.names[_SPLAT_ITEM]


def _compile_each(node: Splat, compile: Compile) -> _Each:
    each = node.each
    if isinstance(each, Traversal) and each.source is node.item:
        return lambda item, scope: traverse(item, each.steps)
    compiled = compile(each)
    return lambda item, scope: compiled(scope.child({_SPLAT_ITEM: item}))


def compile_splat(node: Splat, compile: Compile) -> Run:
    compiled_source, each = compile(node.source), _compile_each(node, compile)

    def run(scope: Scope) -> Value:
        faults: Faults = []
        source = attempt(compiled_source, scope, faults)
        if faults:
            raise Failure(faults)
        if source.is_null and source.type.is_sequence:
            kind = source.type.kind.value
            detail = f"A splat can't run over a null {kind}. Give an empty one in its place."
            fault = fault_in(node.source, scope, "Splat of null value", detail)
            raise Failure([fault.concealed() if source.marks else fault])
        result = _splat(node, source, each, scope, faults).marked(source.marks)
        return checked(result, conceal(faults) if source.marks else faults)

    return run


def _splat(node: Splat, source: Value, each: _Each, scope: Scope, faults: Faults) -> Value:
    def apply(item: Value) -> Value:
        try:
            return each(item, scope)
        except Failure as failure:
            faults.extend(failure.faults)
            return failure.stand_in

    kind = source.type
    if source.is_null:
        return tuple_of(())
    if kind is DYNAMIC:
        return ANYTHING
    if not kind.is_sequence:
        only = apply(source)
        # An unknown that turns out to be null gives no element at all.
        return tuple_of([only]) if source.is_known or source.data.not_null else ANYTHING
    if kind.kind is Kind.TUPLE:
        if source.is_known:
            return tuple_of(map(apply, source.data))
        return unknown(tuple_type([apply(unknown(part)).type for part in kind.elements]), NOT_NULL)
    if not source.is_known:
        limits = Refinement(True, min_length=source.data.min_length, max_length=source.data.max_length)
        return refined(list_type(apply(unknown(kind.element)).type), limits)
    items = list(map(apply, source.data))
    if faults:
        return unknown(list_type(DYNAMIC))
    types = {item.type for item in items or [apply(unknown(kind.element))]} - {DYNAMIC}
    if len(types) > 1:
        detail = "The elements give results of different types, which no list can hold. Use a for expression."
        faults.append(fault_in(node.each, scope, "Invalid nested splat expressions", detail))
        return ANYTHING
    return list_of(types.pop() if types else DYNAMIC, items)
