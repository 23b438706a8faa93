"""What in a shared edit can become a variable, and what that variable is to be called."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trueup.config.model import Module
from trueup.editing.nearer.naming import inner_words, noun_of, own_label, owner_words, plural, snake_case
from trueup.editing.nearer.nested import list_type, members_of
from trueup.editing.nearer.places import Role, Shared, Slot, added_value
from trueup.editing.nearer.sites import Site, constant
from trueup.editing.nearer.templates import ChangedSetting
from trueup.editing.nearer.wording import Wording, moved_text
from trueup.editing.origins import edits
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.goals import Goal, patched
from trueup.editing.origins.writing import inline_code, value_code
from trueup.hcl.syntax import tree
from trueup.hcl.writing.write import is_identifier
from trueup.values.paths import parts
from trueup.values.types import STRING
from trueup.values.value import NULL, Value, integer

_LARGEST_COPY = 100
"""In plain values. An environment with a copy of a large table would stop following the table."""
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
    label: tuple[str, ...] = ()
    """What to call it within its block, if its site doesn't say."""
    prefix: tuple[str, ...] = ()
    suffix: tuple[str, ...] = ()
    """Words for its name, where it doesn't hold the very value that stood at the site."""
    about: str = ""
    """Its description in that case, with `{}` for the site."""

    @property
    def block(self) -> tree.Block:
        return self.shared.site.enclosing[0]

    @property
    def only_adds(self) -> bool:
        return self.slot.role in _ADDING

    def own_names(self) -> list[str]:
        """What it could be called within its block, the best first."""
        site, role = self.shared.site, self.shared.role
        names = []
        for is_short in (True, False):
            *words, last = self.label or inner_words(site, is_short)
            if role is Role.ADDS_BLOCKS:
                words, last = words * (not is_short), plural(last)
            names.append(snake_case([*words, *["extra"] * (role in _ADDING), last, *self.suffix]))
        return names

    def attribute_names(self, module: Module) -> list[str]:
        """The same among an instance's settings, which blocks of other types may go through too."""
        for_each = self.block.body.content({}).attributes["for_each"].expr.span.text
        others = (block.repetition.for_each for block in module.resources.values())
        is_shared = sum(other is not None and other.span.text == for_each for other in others) > 1
        noun, (short, full) = noun_of(self.block), self.own_names()
        is_clear = not is_shared or short.count("_") > 1
        return [short, full] if is_clear else [snake_case([noun, short]), snake_case([noun, full])]

    def names(self, module: Module) -> list[str]:
        """What the variable could be called, the best first."""
        site, (short, full) = self.shared.site, self.own_names()
        if site.argument == "for_each" and len(site.enclosing) == 1 and not site.keys:
            short = full = plural(noun_of(self.block))
            owners = [own_label(self.block)]
        else:
            owners = owner_words(self.block, module, short)
        names = [snake_case([*self.prefix, *owner, own]) for own in (short, full) for owner in owners[:2]]
        return list(dict.fromkeys([*names, snake_case([*self.prefix, *owners[-1], full])]))

    @property
    def description(self) -> str:
        words = self.label or inner_words(self.shared.site, is_short=False)
        block, inner = self.block, ".".join(words)
        owner = ".".join([*([] if block.type == "resource" else [block.type]), *block.labels])
        if inner == "for_each":
            return (self.about or "The instances of {}").replace("{}", owner)
        if self.shared.role is Role.SWITCHES_BLOCK:
            return f"Whether {owner} has its {'.'.join(words[:-1])} block"
        what = f"local.{inner}" if block.type == "locals" else f"{inner} of {owner}"
        usual = "What to add to {}" if self.shared.role in _ADDING else "The value for {}"
        return (self.about or usual).replace("{}", what)


def holds_values(site: Site) -> bool:
    """Whether a variable may be read at a site."""
    return (
        bool(site.enclosing) and site.enclosing[0].type in _HOLDS_VALUES and not site.file.endswith(".json")
    )


def with_fallback(literal: Literal) -> Literal:
    """The expression stays where it is, and the variable is null by default."""
    slot = replace(literal.slot, wording=Wording(fallback=moved_text(literal.slot.span)))
    return replace(literal, slot=slot, shape=Shape(literal.shape.type, "null"))


def literal_at(site: Site, own: Sequence[CodeEdit], is_converted: bool) -> Literal | None:
    """What stands at a site that some edits would change. None if no variable can take its place.

    Unless it `is_converted` anyway, a collection keeps its written type, which others may see.
    """
    place, goal = own[0]
    if not holds_values(site):
        return None

    def made(slot: Slot, shape: Shape) -> Literal:
        return Literal(Shared(site, slot.role, slot.members), slot, shape, tuple(own))

    if isinstance(place, edits.NewBlock) and isinstance(place.body, tree.NativeBody):
        try:
            added = added_value(own[0])
        except ValueError:
            return None
        if not is_identifier(place.header) or not may_be_copied(added):
            return None
        members = members_of(place.shape, [added])
        slot = Slot(place.span, place.body, site.argument, Role.ADDS_BLOCKS, members, place.before)
        return made(slot, Shape(list_type(members), "[]"))
    if isinstance(place, edits.OldBlock) and isinstance(place.body, tree.NativeBody):
        # Indenting a heredoc could change its text.
        if len(own) > 1 or place.block.labels or "<<" in place.span.text:
            return None
        return made(
            Slot(place.span, place.body, "", Role.SWITCHES_BLOCK, block=place.block), Shape("bool", "true")
        )
    if isinstance(place, edits.Argument) and isinstance(place.body, tree.NativeBody) and not site.expr:
        if goal.path and place.default.is_null:
            kind = _type_code(patched(NULL, [goal]), True) if len(goal.path) == 1 else "any"
        else:
            kind = _type_code(place.default if goal.path else goal.value, place.default.is_null)
        shape = Shape(kind, inline_code(place.default), value_code(place.default))
        return made(Slot(place.span, place.body, place.name), shape)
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
        rest = [constant(item) for at, item in enumerate(place.node.items) if at != place.position]
        is_texts = all(item and item.type is STRING for item in rest)
        return with_fallback(made(Slot(expr.span, expr), Shape("list(string)" if is_texts else "any", "")))
    if old is None or not may_be_copied(old):
        return None
    kind = _type_code(goal.value, True) if old.is_null and not goal.path else _type_code(old, is_converted)
    return made(Slot(expr.span, expr), Shape(kind, inline_code(old), expr.span.text))


def template_literal(
    site: Site, slot: Slot, setting: ChangedSetting, own: Sequence[CodeEdit]
) -> Literal | None:
    """A value in a template file. The site is the call that renders it, and the slot is in its variables."""
    if not holds_values(site):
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


def _type_code(value: Value, may_convert: bool) -> str:
    if value.is_present and value.type.is_primitive:
        return str(value.type)
    types = {part.type for part in parts(value).values()}
    if not may_convert or len(types) != 1 or not (element := types.pop()).is_primitive:
        return "any"
    return f"map({element})" if value.type.is_keyed else f"list({element})"


def _size(value: Value) -> int:
    return sum(map(_size, parts(value).values())) or 1
