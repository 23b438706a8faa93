"""What in a shared edit can become a variable, and what that variable is to be called."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from trueup.config.model import Module
from trueup.editing.nearer.nested import members_of
from trueup.editing.nearer.places import Role, Shared, Slot, added_value
from trueup.editing.nearer.sites import Site, constant
from trueup.editing.nearer.templates import ChangedSetting
from trueup.editing.origins import edits
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.writing import inline_code
from trueup.hcl.syntax import tree
from trueup.hcl.writing.write import is_identifier
from trueup.values.paths import parts
from trueup.values.types import STRING
from trueup.values.value import Value, integer

_LARGEST_COPY = 100
"""In plain values. An environment with a copy of a large table would stop following the table."""
_SAYS_NOTHING = ("this", "main", "default", "dynamic", "content", "spec", "template", "metadata")
_ADDING = (Role.ADDS_KEYS, Role.ADDS_ELEMENTS, Role.ADDS_BLOCKS)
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
    is_fallback: bool = False
    """Whether it is no constant, and so can't be a default. It stays, for where no other value is given."""
    label: tuple[str, ...] = ()
    """What to call it within its block, if its site doesn't say."""

    @property
    def block(self) -> tree.Block:
        return self.shared.site.enclosing[0]

    @property
    def inner_names(self) -> list[str]:
        if self.label:
            return list(self.label)
        site = self.shared.site
        blocks = [block.labels[0] if block.labels else block.type for block in site.enclosing[1:]]
        return [*(name for name in blocks if name not in _SAYS_NOTHING), site.argument, *site.keys]

    @property
    def own_name(self) -> str:
        """Its name within its block."""
        words = ["keys" if name == "for_each" else name for name in self.inner_names]
        return snake_case(["extra", *words] if self.shared.role in _ADDING else words)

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
        if self.shared.role is Role.SWITCHES_BLOCK:
            return f"Whether {owner} has its {'.'.join(self.inner_names[:-1])} block"
        what = f"local.{inner}" if block.type == "locals" else f"{inner} of {owner}"
        return f"What to add to {what}" if self.shared.role in _ADDING else f"The value for {what}"


def literal_at(site: Site, own: Sequence[CodeEdit], is_converted: bool) -> Literal | None:
    """What stands at a site that some edits would change. None if no variable can take its place.

    Unless it `is_converted` anyway, a collection keeps its written type, which others may see.
    """
    place, goal = own[0]
    if not site.enclosing or site.enclosing[0].type not in _HOLDS_VALUES or site.file.endswith(".json"):
        return None

    def made(slot: Slot, shape: Shape) -> Literal:
        return Literal(Shared(site, slot.role, slot.members), slot, shape, tuple(own))

    if isinstance(place, edits.NewBlock) and isinstance(place.body, tree.NativeBody):
        try:
            added = added_value(own[0])
        except ValueError:
            return None
        if goal.path or not is_identifier(place.header) or not may_be_copied(added):
            return None
        members = members_of(place.shape, [added])
        slot = Slot(place.span, place.body, site.argument, Role.ADDS_BLOCKS, members, place.before)
        return made(slot, Shape("any", "[]"))
    if isinstance(place, edits.OldBlock) and isinstance(place.body, tree.NativeBody):
        # Indenting a heredoc could change its text.
        if len(own) > 1 or place.block.labels or "<<" in place.span.text:
            return None
        return made(
            Slot(place.span, place.body, "", Role.SWITCHES_BLOCK, block=place.block), Shape("bool", "true")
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
        return replace(made(Slot(expr.span, expr), Shape("any", expr.span.text)), is_fallback=True)
    if old is None or not may_be_copied(old):
        return None
    kind = _type_code(goal.value, True) if old.is_null and not goal.path else _type_code(old, is_converted)
    return made(Slot(expr.span, expr), Shape(kind, inline_code(old), expr.span.text))


def template_literal(
    site: Site, slot: Slot, setting: ChangedSetting, own: Sequence[CodeEdit]
) -> Literal | None:
    """A value in a template file. The site is the call that renders it, and the slot is in its variables."""
    if not site.enclosing or site.enclosing[0].type not in _HOLDS_VALUES:
        return None
    stem = posixpath.basename(setting.span.source.name).partition(".")[0]
    shape = Shape(str(setting.old.type), inline_code(setting.old))
    return Literal(Shared(site, slot.role), slot, shape, tuple(own), label=(stem, setting.key))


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
