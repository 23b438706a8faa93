"""The arguments and blocks that many kinds of block share: repetition, conditions, static references."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from msgspec.structs import asdict

from trueup.base.diagnostics import Diagnostic, Source, Span, TrueupError, error, warning
from trueup.config.blocks.body import Parts, Shape
from trueup.config.blocks.merge import Joined
from trueup.config.model import Condition, Repetition
from trueup.hcl.syntax.parser import parse_expression
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_keyword, as_list, as_native, as_reference
from trueup.hcl.syntax.tree import Attribute, Block, Body, Expr, Literal, Reference, Step
from trueup.hcl.writing.write import is_identifier
from trueup.values.types import STRING

Warn: TypeAlias = Callable[[Diagnostic], None]

_CONDITION = Shape(required=("condition", "error_message"))


def check_name(name: str, what: str, span: Span) -> None:
    if not is_identifier(name):
        detail = (
            "Start a name with a letter or an underscore, then use letters, digits, underscores and dashes."
        )
        raise error(f"Invalid {what}", detail, span)


def duplicate(summary: str, what: str, first: Span, second: Span) -> TrueupError:
    return error(summary, f"{what} is already declared at {first}. Rename or remove one of them.", second)


def refuse_reserved(parts: Parts, owner: str, names: Iterable[str]) -> None:
    for name in names:
        detail = f'The language keeps the name "{name}" for itself in {owner} blocks. Remove it.'
        if name in parts:
            raise error(f"Reserved argument name in {owner} block", detail, parts[name].name_span)
        for block in parts.all(name):
            raise error(f"Reserved block type name in {owner} block", detail, block.header)


def refuse_overriding(parts: Parts, *block_types: str) -> None:
    """Refuse what an override file may not set: `depends_on`, and blocks of these types."""
    if "depends_on" in parts and (items := as_list(parts["depends_on"].expr)):
        detail = "depends_on can't be overridden. Set it in the original block."
        raise error("Unsupported override", detail, items[0].span)
    for block in parts.blocks:
        if block.type in block_types:
            raise cannot_override(block)


def cannot_override(block: Block) -> TrueupError:
    detail = f'Override files can\'t hold "{block.type}" blocks. Move this one to an ordinary file.'
    if block.type not in ("moved", "removed", "import"):
        return error(f"Can't override {block.type} blocks", detail, block.header)
    return error(f"Cannot override '{block.type}' blocks", detail, block.header)


def with_escaped(parts: Parts, rest: Body) -> Body:
    """Add the `_` block, whose contents are never read as meta-arguments."""
    escaped = parts.one("_")
    return Joined(rest, escaped.body) if escaped else rest


def set_repetition(repetition: Repetition, parts: Parts, enabled: Attribute | None, overriding: bool) -> None:
    repetition.count = parts.expr("count") or repetition.count
    repetition.for_each = parts.expr("for_each") or repetition.for_each
    repetition.enabled = enabled.expr if enabled else repetition.enabled
    if overriding and repetition.count:
        # As in the peers, so that an override's `count = 0` switches off a block that has for_each.
        repetition.for_each = None
    used = [(name, expr) for name, expr in asdict(repetition).items() if expr is not None]
    if len(used) > 1:
        (first, first_expr), (second, second_expr) = used[:2]
        expr = first_expr if second == "enabled" else second_expr
        detail = f'"{first}" and "{second}" each decide how many instances there are. Keep only one of them.'
        raise error(f'Invalid combination of "{first}" and "{second}"', detail, expr.span)


def read_condition(block: Block) -> Condition:
    parts = _CONDITION.read(block.body)
    condition = parts["condition"].expr
    if not references(condition):
        detail = "This condition refers to nothing in the configuration, so it checks nothing."
        raise error(f"Invalid {block.type} expression", detail, condition.span)
    return Condition(condition, parts["error_message"].expr, block.header)


def read_depends_on(parts: Parts, warn: Warn) -> list[Reference]:
    if "depends_on" not in parts:
        return []
    return [static_reference(unquoted(item, warn)) for item in as_list(parts["depends_on"].expr)]


def read_keyword(attribute: Attribute, choices: tuple[str, str], warn: Warn) -> str:
    word = as_keyword(unquoted(attribute.expr, warn, "keywords"))
    if word is None or word not in choices:
        detail = f"Set {attribute.name} to {' or '.join(choices)}."
        raise error(f'Invalid "{attribute.name}" keyword', detail, attribute.expr.span)
    return word


def static_reference(expr: Expr) -> Reference:
    reference = as_reference(expr)
    if reference is None:
        detail = "Only a fixed reference can stand here: names, and indexes with constant keys."
        raise error("Invalid expression", detail, expr.span)
    return reference


def quoted_text(expr: Expr) -> str | None:
    """The text of a native string that has nothing to interpolate."""
    return expr.value.data if isinstance(expr, Literal) and expr.value.type is STRING else None


def unquoted(expr: Expr, warn: Warn, what: str = "references") -> Expr:
    """A native expression, with a reference that is in quotes, as before version 0.12, taken out of them."""
    text = quoted_text(expr)
    # An object's bare key is a string too, but has no quotes to remove.
    if text is None or text == expr.span.text:
        return as_native(expr)
    try:
        inner = as_reference(parse_expression(Source(expr.span.source.name, text)))
    except TrueupError:
        return expr
    if inner is None:
        return expr
    warn(warning(f"Quoted {what} are deprecated", f"Remove the quotes around {text}.", expr.span))
    return Reference(expr.span, inner.root, tuple(Step(step.key, expr.span) for step in inner.steps))


def first_step(reference: Reference) -> str | None:
    """The name after the root, such as `port` in `var.port`."""
    key = reference.steps[0].key if reference.steps else None
    return key if isinstance(key, str) else None


def is_instance_key(reference: Reference) -> bool:
    return (reference.root, first_step(reference)) in (("count", "index"), ("each", "key"))
