"""Evaluates an expression to a term.

The real evaluator gives the value, and if that is wholly known, it is all there is to say. Otherwise the term
is built from those of the expression's parts, leaving out what can't matter: the branch that is not taken,
and the keys of a map that are not looked up.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Protocol

from trueup.base.diagnostics import Source, TrueupError
from trueup.editing.origins.likeness import text_of
from trueup.editing.sharing.terms import Key, Term, Terms
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Function, FunctionError, LazyFunction, Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.json_strings import string_template
from trueup.hcl.syntax.parser import parse_template
from trueup.hcl.syntax.references import children, references
from trueup.values.paths import path_keys
from trueup.values.types import Kind
from trueup.values.value import ANYTHING, Value, integer, string

_FILE_FUNCTIONS = r"file|filebase64|file(base64)?(md5|sha\d+)|templatefile"
_READS_A_FILE = re.compile(_FILE_FUNCTIONS)
_CALLS_FOR_A_FILE = re.compile(rf"\b({_FILE_FUNCTIONS})\s*\(")


class Namespace(Protocol):
    """What the expressions of one module instance can refer to."""

    terms: Terms
    functions: Mapping[str, Function]

    @property
    def data_files(self) -> Hashable:
        """Stands for the text of every file that a function might read, and differs if any was edited."""

    def lookup(self, reference: tree.Reference) -> tuple[Term, int]:
        """The term that a reference starts with, and how many of its steps that used up."""


class TermScope(Scope):
    """A module instance's names, and those of the loops around an expression."""

    def __init__(self, module: Namespace, bound: Mapping[str, Term] | None = None, depth: int = 0) -> None:
        super().__init__({}, module.functions)
        self.terms = module.terms
        self._module = module
        self._bound = bound or {}
        self._depth = depth

    def binding(self, names: Mapping[str, Term]) -> TermScope:
        return TermScope(self._module, {**self._bound, **names}, self._depth + 1)

    def resolve(self, reference: tree.Reference) -> tuple[Value, int]:
        term, used = self._lookup(reference)
        return term.value, used

    def term(self, expr: tree.Expr) -> Term:
        """Raises if the expression fails whatever the unknown values turn out to be."""
        return self._with_value(expr, evaluate(expr, self))

    def turns(self, collection: Term) -> Iterator[tuple[Term, Term]]:
        """Each key and value of a loop. If they are not known, one pair stands for them all."""
        terms, elements = self.terms, self.terms.elements(collection)
        if elements is None:
            # The depth tells apart the turns of two loops, one inside the other, over one collection.
            yield (
                terms.unknown("key", collection, self._depth),
                terms.unknown("item", collection, self._depth),
            )
            return
        for key, item in elements.items():
            if collection.value.type.kind is Kind.SET:
                yield item, item
            else:
                yield terms.of(string(key) if isinstance(key, str) else integer(key)), item

    def _lookup(self, reference: tree.Reference) -> tuple[Term, int]:
        bound = self._bound.get(reference.root)
        return (bound, 0) if bound else self._module.lookup(reference)

    def _inner(self, expr: tree.Expr) -> Term:
        """A part of an expression may fail though the whole does not, as in a branch that is not taken."""
        try:
            value = evaluate(expr, self)
        except TrueupError:
            return self.terms.unknown("failure", self._with_value(expr, ANYTHING))
        return self._with_value(expr, value)

    def _with_value(self, expr: tree.Expr, value: Value) -> Term:
        if value.is_wholly_known:
            return self.terms.of(value)
        match expr:
            case tree.Parentheses() | tree.Interpolation():
                return self._inner(expr.inner)
            case tree.JsonString():
                return self._inner(string_template(expr))
            case tree.Reference():
                start, used = self._lookup(expr)
                return self._along(start, expr.steps[used:])
            case tree.Traversal():
                return self._along(self._inner(expr.source), expr.steps)
            case tree.Index() if (key := self._key(expr.key)) is not None:
                return self.terms.part(self._inner(expr.source), key)
            case tree.Conditional() if (taken := self._key(expr.condition)) is not None:
                return self._inner(expr.if_true if taken == "true" else expr.if_false)
            case tree.TupleExpr():
                return self.terms.tuple(map(self._inner, expr.items))
            case tree.ObjectExpr() if None not in (keys := [self._key(key) for key, _ in expr.items]):
                items = zip(keys, expr.items, strict=True)
                return self.terms.object({str(key): self._inner(item) for key, (_, item) in items})
            case tree.For():
                return self._loop(expr, value)
            case tree.Splat():
                return self.terms.of(value, "splat", self._inner(expr.source), *self._steps(expr.each))
            case tree.Call():
                return self._call(expr, value)
        operator = expr.operator if isinstance(expr, tree.Unary | tree.Binary) else ""
        return self.terms.of(value, type(expr), operator, *map(self._inner, children(expr)))

    def _key(self, expr: tree.Expr) -> str | None:
        value = self._inner(expr).value
        return None if value.marks else text_of(value)

    def _along(self, term: Term, steps: tuple[tree.Step, ...]) -> Term:
        for key in path_keys(tuple(step.key for step in steps)):
            term = self.terms.part(term, key)
        return term

    def _steps(self, each: tree.Expr) -> Iterator[Hashable]:
        """What a splat does to each element."""
        yield type(each)
        if isinstance(each, tree.Traversal | tree.Index | tree.Splat):
            yield tuple(self._steps(each.source))
        match each:
            case tree.Traversal():
                yield tuple(step.key for step in each.steps)
            case tree.Index():
                yield self._inner(each.key)
            case tree.Splat():
                yield tuple(self._steps(each.each))

    def _loop(self, loop: tree.For, value: Value) -> Term:
        collection = self._inner(loop.collection)
        turns: list[tuple[Term | None, Term | None, Term]] = []
        for key, item in self.turns(collection):
            scope = self.binding({loop.value_name: item} | ({loop.key_name: key} if loop.key_name else {}))
            condition = scope._inner(loop.condition) if loop.condition else None
            if not condition or text_of(condition.value) != "false":
                turns.append(
                    (condition, scope._inner(loop.key) if loop.key else None, scope._inner(loop.value))
                )
        is_unrolled = self.terms.elements(collection) is not None
        if is_unrolled and value.is_present and not loop.grouped and not value.marks:
            items: dict[Key, Term] = {
                str(text_of(key.value)) if key else position: item
                for position, (_, key, item) in enumerate(turns)
            }
            return self.terms.whole(value, items)
        return self.terms.of(value, "for", loop.grouped, None if is_unrolled else collection, *turns)

    def _call(self, call: tree.Call, value: Value) -> Term:
        name, terms = call.name.removeprefix("core::"), self.terms
        if name == "convert":
            return terms.of(value, name, self._inner(call.arguments[0]), call.arguments[-1].span.text)
        arguments = list(map(self._inner, call.arguments))
        if name == "try":
            arguments = [term for term in arguments if term.origin[:1] != ("failure",)] or arguments
        if arguments and not call.expand_last and (chosen := self._chosen_part(name, arguments, value)):
            return chosen
        if name == "templatefile" and not call.expand_last and (pieces := self._pieces(arguments)):
            return terms.of(value, "rendered", *pieces)
        return terms.of(value, "call", name, call.expand_last, self._text_read(name, arguments), *arguments)

    def _chosen_part(self, name: str, arguments: list[Term], value: Value) -> Term | None:
        """The result of a function that only hands on parts of its arguments, if it is known which."""
        if name == "try" and len(arguments) == 1:
            return arguments[0]
        if name == "merge" and value.is_present and not value.marks:
            maps = [self.terms.elements(term) for term in arguments if not term.value.is_null]
            if None not in maps:
                return self.terms.whole(value, {key: item for m in maps for key, item in (m or {}).items()})
        if name == "concat" and value.is_present and value.type.kind is Kind.TUPLE and not value.marks:
            lists = [self.terms.elements(term) or {} for term in arguments]
            return self.terms.tuple(item for elements in lists for item in elements.values())
        if name == "lookup" and len(arguments) > 1:
            elements, key = self.terms.elements(arguments[0]), text_of(arguments[1].value)
            if elements is not None and key is not None:
                part = elements.get(key) or arguments[-1]
                # Only a map converts the default, to the type of its elements.
                return (
                    part if arguments[0].value.type.kind is Kind.OBJECT else self.terms.of(value, name, part)
                )
        return None

    def _pieces(self, arguments: list[Term]) -> list[Term] | None:
        """What a template file runs together. Known text is one piece, whether it is fixed or filled in."""
        text = self._template_text(arguments)
        if text is None or len(arguments) != 2 or _CALLS_FOR_A_FILE.search(text):
            return None
        names = {str(name): term for name, term in (self.terms.elements(arguments[1]) or {}).items()}
        try:
            template = parse_template(Source("", text))
        except TrueupError:
            return None
        if not isinstance(template, tree.Template) or any(r.root not in names for r in references(template)):
            return None
        pieces: list[Term] = []
        rendered = map(self.binding(names)._inner, template.parts)
        for is_text, run in groupby(rendered, _is_text):
            parts = list(run)
            if is_text:
                parts = [self.terms.of(string("".join(text_of(part.value) or "" for part in parts)))]
            pieces += parts
        return pieces

    def _template_text(self, arguments: list[Term]) -> str | None:
        if arguments and arguments[0].value.is_present:
            read = self.functions["file"]
            assert not isinstance(read, LazyFunction)
            with suppress(FunctionError):
                return str(read([arguments[0].value]).data)
        return None

    def _text_read(self, name: str, arguments: list[Term]) -> Hashable:
        """What a call takes from files, which its arguments don't show."""
        if name == "templatefile" and (text := self._template_text(arguments)) is not None:
            return text, self._module.data_files if _CALLS_FOR_A_FILE.search(text) else None
        return self._module.data_files if name == "templatestring" or _READS_A_FILE.fullmatch(name) else None


def _is_text(term: Term) -> bool:
    return not term.value.marks and text_of(term.value) is not None
