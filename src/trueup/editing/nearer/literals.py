"""What in a shared edit can become a variable, and what that variable is to be called."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from trueup.config.model import Module
from trueup.editing.nearer.places import Role, Shared, Slot, added_value
from trueup.editing.nearer.sites import Site, constant
from trueup.editing.origins import edits
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.writing import inline_code
from trueup.hcl.syntax import tree
from trueup.values.paths import parts
from trueup.values.types import STRING
from trueup.values.value import Value, integer

_LARGEST_COPY = 100
"""In plain values. An environment with a copy of a large table would stop following the table."""
_SAYS_NOTHING = ("this", "main", "default", "dynamic", "content", "spec", "template", "metadata")
_HOLDS_VALUES = ("resource", "data", "module", "locals", "output")


@dataclass(frozen=True)
class Shape:
    """A new variable's type and default, as code."""

    type: str
    default: str
    written: str = ""
    """The default as the module had it, with its comments and line breaks."""

    @property
    def by_key(self) -> Shape:
        return Shape("any" if self.type == "any" else f"map({self.type})", "{}")


@dataclass(frozen=True)
class Literal:
    """A constant in a module, or something that the module leaves out, which is to become a variable."""

    shared: Shared
    slot: Slot
    shape: Shape
    edits: tuple[CodeEdit, ...]
    needs_instance: bool = False
    """Whether it is no constant, and so can only be what a `lookup` by an instance's key falls back on."""

    @property
    def block(self) -> tree.Block:
        return self.shared.site.enclosing[0]

    @property
    def inner_names(self) -> list[str]:
        site = self.shared.site
        blocks = [block.labels[0] if block.labels else block.type for block in site.enclosing[1:]]
        return [*(name for name in blocks if name not in _SAYS_NOTHING), site.argument, *site.keys]

    @property
    def own_name(self) -> str:
        """Its name within its block."""
        words = ["keys" if name == "for_each" else name for name in self.inner_names]
        return snake_case(words if self.shared.role is Role.REPLACES else ["extra", *words])

    def names(self, module: Module) -> list[str]:
        """What the variable could be called, the best first."""
        *types, name = self.block.labels or [""]
        owner = [name] if name not in _SAYS_NOTHING else []
        typed = [*(re.sub(r"^[^_]+_|_v\d+$", "", type) for type in types), *owner]
        namesakes = [resource for resource in module.resources if resource.name == name or not owner]
        is_clear = len(namesakes) < 2 or not types
        return [snake_case([*words, self.own_name]) for words in ([owner, typed] if is_clear else [typed])]

    @property
    def description(self) -> str:
        block, inner = self.block, ".".join(self.inner_names)
        owner = ".".join([*([] if block.type == "resource" else [block.type]), *block.labels])
        if inner == "for_each":
            return f"The instances of {owner}"
        what = f"local.{inner}" if block.type == "locals" else f"{inner} of {owner}"
        return f"The value for {what}" if self.shared.role is Role.REPLACES else f"What to add to {what}"


def literal_at(site: Site, own: Sequence[CodeEdit], is_converted: bool) -> Literal | None:
    """What stands at a site that some edits would change. None if no variable can take its place.

    Unless it `is_converted` anyway, a collection keeps its written type, which others may see.
    """
    place, goal = own[0]
    if not site.enclosing or site.enclosing[0].type not in _HOLDS_VALUES or site.file.endswith(".json"):
        return None

    def made(slot: Slot, shape: Shape) -> Literal:
        return Literal(Shared(site, slot.role, slot.arguments), slot, shape, tuple(own))

    if isinstance(place, edits.NewBlock) and isinstance(place.body, tree.NativeBody):
        arguments = tuple(map(str, parts(added_value(own[0]))))
        if place.before or goal.path or not arguments or not set(arguments) <= set(place.shape.attributes):
            return None
        return made(
            Slot(place.span, place.body, site.argument, Role.ADDS_BLOCKS, arguments), Shape("any", "[]")
        )
    if isinstance(place, edits.Argument) and isinstance(place.body, tree.NativeBody) and not site.expr:
        kind = (
            _type_code(place.default, False) if goal.path else _type_code(goal.value, place.default.is_null)
        )
        return made(Slot(place.span, place.body, place.name), Shape(kind, inline_code(place.default)))
    if not (expr := site.expr):
        return None
    old = constant(expr)
    is_whole = isinstance(place, edits.InFile) and place.span.text == expr.span.text
    if is_whole and isinstance(place, edits.NewItem | edits.Overlay):
        is_text = goal.value.type is STRING and len(goal.path) == (
            1 if isinstance(place, edits.Overlay) else 0
        )
        if is_text or old is None:
            return made(
                Slot(expr.span, expr, "merge", Role.ADDS_KEYS),
                Shape("map(string)" if is_text else "any", "{}"),
            )
    is_appended = isinstance(place, edits.NewElement) and place.before is None
    if is_whole and (isinstance(place, edits.Extension) or (is_appended and old is None)):
        function = place.function if isinstance(place, edits.Extension) else "concat"
        kind = "list(string)" if added_value(own[0]).type is STRING else "any"
        return made(Slot(expr.span, expr, function, Role.ADDS_ELEMENTS), Shape(kind, "[]"))
    if isinstance(place, edits.OldElement) and old is None and "\n" not in expr.span.text:
        return replace(made(Slot(expr.span, expr), Shape("any", expr.span.text)), needs_instance=True)
    if old is None or not may_be_copied(old):
        return None
    kind = _type_code(goal.value, True) if old.is_null and not goal.path else _type_code(old, is_converted)
    return made(Slot(expr.span, expr), Shape(kind, inline_code(old), expr.span.text))


def as_count(edit: CodeEdit) -> CodeEdit:
    """A block with a fixed count need not go from every environment, since its count can be 0 in one."""
    if isinstance(edit.place, edits.OldBlock) and edit.place.body is None:
        written = edit.place.block.body.content({}).attributes.get("count")
        if written and (old := constant(written.expr)):
            return CodeEdit(edits.Replacement(written.expr.span, written.expr, old), Goal((), integer(0)))
    return edit


def may_be_copied(value: Value) -> bool:
    return _size(value) <= _LARGEST_COPY


def snake_case(names: Sequence[str]) -> str:
    words = re.findall(r"[a-z0-9]+", " ".join(names).lower())
    name = "_".join(word for word, _ in groupby(words))
    return name if name[:1].isalpha() else f"value_{name}"


def _type_code(value: Value, may_convert: bool) -> str:
    if value.is_present and value.type.is_primitive:
        return str(value.type)
    types = {part.type for part in parts(value).values()}
    if not may_convert or len(types) != 1 or not (element := types.pop()).is_primitive:
        return "any"
    return f"map({element})" if value.type.is_keyed else f"list({element})"


def _size(value: Value) -> int:
    return sum(map(_size, parts(value).values())) or 1
