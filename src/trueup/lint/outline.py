"""One module's blocks, their arguments, and what depends on what, read with no provider's schema."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Span, TrueupError
from trueup.config.model import Module, Repetition, ResourceBlock
from trueup.engine.graph.digraph import reachable
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.json_strings import string_template
from trueup.hcl.syntax.references import children, references
from trueup.hcl.syntax.tree import Body, Expr, Reference
from trueup.values.types import STRING

OPEN, CLOSE = "\0", "\1"
"""In a spelling, these stand round each part that is not fixed text."""

_LONGEST_SPELLING = 1 << 16
_MOST_HOPS = 32


class Argument(NamedTuple):
    path: tuple[str, ...]
    """The nested blocks that hold it, and its name."""
    expr: Expr


class Leaf(NamedTuple):
    """A string somewhere in an argument."""

    path: tuple[str, ...]
    """The argument's path, and the keys of the objects that lead to it."""
    expr: Expr


@dataclass(eq=False)
class Part:
    """A block, or one local."""

    address: str
    span: Span
    arguments: list[Argument]
    repetition: Repetition = field(default_factory=Repetition)
    depends_on: list[Reference] = field(default_factory=list)
    resource: ResourceBlock | None = None

    @property
    def type(self) -> str:
        return self.resource.address.type if self.resource else ""

    @property
    def is_managed(self) -> bool:
        return self.resource is not None and self.resource.address.mode is Mode.MANAGED

    @property
    def repeater(self) -> Expr | None:
        return self.repetition.count or self.repetition.for_each or self.repetition.enabled

    def argument(self, *path: str) -> Expr | None:
        return next((each.expr for each in self.arguments if each.path == path), None)

    def leaves(self) -> Iterator[Leaf]:
        for argument in self.arguments:
            yield from leaves(*argument)


class Outline:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.parts = {part.address: part for part in _parts(module)}
        self._spellings: dict[str, str] = {}

    @cached_property
    def managed(self) -> dict[str, list[Part]]:
        """By type."""
        found = defaultdict(list)
        for part in self.parts.values():
            if part.is_managed:
                found[part.type].append(part)
        return dict(found)

    @cached_property
    def _edges(self) -> dict[Part, list[Part]]:
        def uses(part: Part) -> Iterator[Expr]:
            yield from (argument.expr for argument in part.arguments)
            yield from filter(None, [part.repeater, *part.depends_on])
            yield from part.resource.replace_triggered_by if part.resource else ()

        return {part: self.named_in(uses(part)) for part in self.parts.values()}

    def named_in(self, exprs: Iterable[Expr]) -> list[Part]:
        found = (self.part_of(reference) for expr in exprs for reference in references(expr))
        return list(dict.fromkeys(filter(None, found)))

    def part_of(self, reference: Reference) -> Part | None:
        length = 2 if reference.root in ("data", "ephemeral") else 1
        names = [step.key for step in reference.steps[:length] if isinstance(step.key, str)]
        return self.parts.get(".".join([reference.root, *names]))

    def reached(self, start: Iterable[Part], passes: Callable[[Part], bool] = lambda _: True) -> set[Part]:
        """These parts and all that they depend on, going on only from those that `passes` lets through."""
        return reachable(start, lambda part: self._edges[part] if passes(part) else ())

    def are_ordered(self, one: Part, other: Part) -> bool:
        """Whether either depends on the other. Where the wrong one does, a fix would make a cycle."""
        return other in self.reached([one]) or one in self.reached([other])

    def followed(self, expr: Expr) -> Expr:
        """What an expression stands for, past parentheses and the names of locals."""
        for _ in range(_MOST_HOPS):
            expr = bare(expr)
            if not (isinstance(expr, Reference) and expr.root == "local" and len(expr.steps) == 1):
                break
            if (local := self.part_of(expr)) is None:
                break
            expr = local.arguments[0].expr
        return expr

    def spelling(self, expr: Expr, depth: int = 0) -> str:
        """A string's text, with locals filled in. Two that are spelt alike have the same value."""
        expr = bare(expr)
        if (text := fixed_text(expr)) is not None:
            return text
        if depth < _MOST_HOPS and isinstance(expr, tree.Template):
            return "".join(self.spelling(part, depth + 1) for part in expr.parts)[:_LONGEST_SPELLING]
        written = re.sub(r"\s+", " ", expr.span.text)
        if depth < _MOST_HOPS and (target := self.followed(expr)) is not expr:
            if written not in self._spellings:
                self._spellings[written] = self.spelling(target, depth + 1)
            return self._spellings[written]
        return f"{OPEN}{written}{CLOSE}"


def bare(expr: Expr) -> Expr:
    """Without parentheses, `"${...}"` or JSON's quotes."""
    while isinstance(expr, tree.Parentheses | tree.Interpolation | tree.JsonString):
        try:
            expr = string_template(expr) if isinstance(expr, tree.JsonString) else expr.inner
        except TrueupError:
            break
    return expr


def fixed_text(expr: Expr | None) -> str | None:
    match expr and bare(expr):
        case tree.Literal(value=value) if value.type is STRING and value.is_present:
            return str(value.data)
        case tree.Template(parts=parts):
            texts = [fixed_text(part) for part in parts]
            return None if None in texts else "".join(filter(None, texts))
    return None


def leaves(path: tuple[str, ...], expr: Expr) -> Iterator[Leaf]:
    """The pieces that a value is put together from. Keys, conditions and most functions' arguments aren't."""
    pending = [(path, expr)]
    while pending:
        path, node = pending.pop()
        match node := bare(node):
            case tree.ObjectExpr(items=items):
                pending += [((*path, fixed_text(key) or ""), value) for key, value in reversed(items)]
            case tree.Conditional():
                pending += [(path, node.if_false), (path, node.if_true)]
            case tree.For(value=value):
                pending.append((path, value))
            case tree.TupleExpr():
                pending += [(path, item) for item in reversed(children(node))]
            case tree.Call(name=name) if name in _PASS_THROUGH:
                pending += [(path, item) for item in reversed(children(node))]
            case tree.Call(name="lookup", arguments=(_, _, default)):
                pending.append((path, default))
            case _:
                yield Leaf(path, node)


_PASS_THROUGH = {"jsonencode", "yamlencode", "merge", "concat", "compact", "flatten", "distinct", "coalesce"}
_PASS_THROUGH |= {"toset", "tolist", "tomap", "try", "sensitive", "base64encode", "trimspace", "chomp"}


def arguments(body: Body, path: tuple[str, ...] = ()) -> Iterator[Argument]:
    """A `dynamic` block reads as the block that it makes."""
    attributes, blocks = body.content({})
    for name, attribute in attributes.items():
        yield Argument((*path, name), attribute.expr)
    for block in blocks:
        name = block.labels[0] if block.type == "dynamic" and block.labels else block.type
        yield from arguments(block.body, path if name == "content" and path else (*path, name))


def _parts(module: Module) -> Iterator[Part]:
    for address, each in module.resources.items():
        found = list(arguments(each.body))
        for provisioner in each.provisioners:
            found += arguments(provisioner.body, ("provisioner",))
            found += arguments(provisioner.connection, ("connection",)) if provisioner.connection else ()
        yield Part(str(address), each.block.header, found, each.repetition, each.depends_on, each)
    for name, call in module.calls.items():
        found = [Argument((key,), attribute.expr) for key, attribute in call.arguments.items()]
        yield Part(f"module.{name}", call.block.header, found, call.repetition, call.depends_on)
    for name, local in module.locals.items():
        yield Part(f"local.{name}", local.name_span, [Argument((name,), local.expr)])
