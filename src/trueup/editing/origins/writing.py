"""Writes values as code, in the manner of what they replace."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from trueup import schema
from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.editing.origins import documents
from trueup.editing.origins.goals import Goal, patched
from trueup.editing.origins.likeness import in_reading_order, text_of
from trueup.engine.graph.decoder import as_blocks
from trueup.engine.planning.generate import argument_source
from trueup.engine.shapes import objects_in
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import Expr
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import key_source, quote, value_source
from trueup.schema import Nesting
from trueup.values.convert import ConversionError, convert
from trueup.values.equality import same
from trueup.values.likeness import is_empty, is_zero
from trueup.values.paths import parts
from trueup.values.types import STRING, Kind
from trueup.values.value import NULL, Value, object_of, string, tuple_of

_SHORT = 60
_HEREDOC = re.compile(r"(<<-?[^\n]+\n)(.*?)([^\n]+)", re.DOTALL)


def value_code(value: Value) -> str:
    """On one line if that is short."""
    line = inline_code(value)
    return line if len(line) <= _SHORT else value_source(value)


def item_code(value: Value, holder: Span) -> str:
    """For a new argument or item of the block or object at a span. A text of several lines is a heredoc."""
    file = holder.source.text
    line = file[file.rfind("\n", 0, holder.start) + 1 : holder.start]
    margin = line[: len(line) - len(line.lstrip())] + "  " * (holder.text != file)
    # A heredoc's text has the line endings of its file.
    return (None if "\r\n" in file else _with_heredocs(value, margin)) or value_code(value)


def _with_heredocs(value: Value, margin: str) -> str | None:
    """None if there is no such text. An editor indents all but a heredoc, which so gets the `margin` here."""
    if value.type is STRING and value.is_present:
        lines = value.data.replace("${", "$${").replace("%{", "%%{").split("\n")[:-1]
        body = "".join(f"{margin}  {line}\n" if line else "\n" for line in lines)
        code = f"<<-EOT\n{body}{margin}EOT"
        return code if len(lines) > 1 and _is_plain(lines) and _evaluates_to(code, value) else None
    items = parts(value) if value.type.is_keyed else {}
    codes = {key: _with_heredocs(item, f"{margin}  ") for key, item in items.items()}
    if not any(codes.values()):
        return None
    lines = [f"{key_source(str(key))} = {codes[key] or inline_code(item)}\n" for key, item in items.items()]
    return format_source(Source("", f"value = {{\n{''.join(lines)}}}")).removeprefix("value = ").rstrip()


def _is_plain(lines: Sequence[str]) -> bool:
    return all(line.removesuffix("\r").replace("\t", " ").isprintable() for line in lines)


def inline_code(value: Value) -> str:
    items = parts(value)
    if not items:
        return value_source(value)
    if value.type.is_keyed:
        return "{ " + ", ".join(f"{key_source(str(k))} = {inline_code(v)}" for k, v in items.items()) + " }"
    return f"[{', '.join(map(inline_code, items.values()))}]"


def without_unset(value: Value) -> Value:
    """Without the null attributes that conversion to an object type adds."""
    items = {key: without_unset(item) for key, item in parts(value).items()}
    if not items:
        return value
    if not value.type.is_keyed:
        return tuple_of(items.values())
    is_object = value.type.kind is Kind.OBJECT
    return object_of({str(key): item for key, item in items.items() if not (is_object and item.is_null)})


def replacement_value(old: Value, goals: Sequence[Goal]) -> Value:
    """What a literal must become. A number stays a number and a string a string, where nothing is lost."""
    if old.type is STRING and all(map(documents.is_inside_document, goals)):
        return string(documents.rewritten(old.data, goals))
    new = patched(old, goals)
    return in_type_of(old, new) if all(goal.converts for goal in goals) else new


def in_type_of(old: Value, new: Value) -> Value:
    """A new value as the kind of primitive that the old one is, if nothing is lost."""
    if old.type.is_primitive and new.type.is_primitive:
        with suppress(ConversionError):
            if text_of(converted := convert(new, old.type)) == text_of(new):
                return converted
    return new


def replacement_code(old: Expr, value: Value) -> str:
    """A heredoc stays one if it can hold the text."""
    heredoc = _HEREDOC.fullmatch(old.span.text)
    if not heredoc or value.type is not STRING or not value.is_present:
        return value_source(value) if "\n" in old.span.text else value_code(value)
    opening, body, closing = heredoc.groups()
    margins = [len(line) - len(line.lstrip()) for line in body.split("\n") if line.strip()]
    margin = re.match(r"[ \t]*", body.lstrip("\r\n"))
    indent = margin[0][: min(margins)] if margin and margins and opening.startswith("<<-") else ""
    lines = value.data.replace("${", "$${").replace("%{", "%%{").split("\n")
    code = opening + "\n".join(indent + line if line.strip() else line for line in lines) + closing
    return code if _is_plain(lines) and _evaluates_to(code, value) else quote(value.data)


def _evaluates_to(code: str, value: Value) -> bool:
    try:
        expr = parse_body(Source("", f"value = {code}\n")).attributes["value"].expr
        return expr.span.text == code and same(evaluate(expr, None), value)
    except TrueupError:
        return False


def nested_shape(shape: schema.Block, name: str) -> schema.Nested | None:
    """What a body takes blocks of under a name, if it does."""
    attribute = shape.attributes.get(name)
    return as_blocks(attribute.type) if attribute and not attribute.nested else shape.blocks.get(name)


def essentials(shape: schema.Block, value: Value, keep: Callable[[Value], bool]) -> Value:
    """An object with only its required arguments, and the optional ones to `keep`."""
    kept = {}
    for key, item in parts(value).items():
        name = str(key)
        attribute, nested = shape.attributes.get(name), shape.children.get(name)
        if attribute and not attribute.required and not (attribute.optional and keep(item)):
            continue
        if nested and nested.nesting in (Nesting.SINGLE, Nesting.GROUP) and item.is_present:
            item = essentials(nested.block, item, keep)
        elif nested and nested.nesting is Nesting.MAP:
            item = object_of({str(k): essentials(nested.block, v, keep) for k, v in parts(item).items()})
        elif nested:
            item = tuple_of([essentials(nested.block, element, keep) for element in objects_in(nested, item)])
        kept[name] = item
    return object_of(kept)


def without_blank_blocks(shape: schema.Block, value: Value) -> Value:
    """Without the nested blocks that set nothing. Most are filling, though `empty_dir {}` is not."""
    blank = [name for name, nested in shape.blocks.items() if not nested.min_items]
    items = {str(name): item for name, item in parts(value).items()}
    return object_of({name: item for name, item in items.items() if not (name in blank and _is_bare(item))})


def _is_bare(value: Value) -> bool:
    return not value.type.is_primitive and all(map(_is_bare, parts(value).values()))


def is_telling(value: Value) -> bool:
    """Zero is told, as a port may be. False and nothing are what an unset argument gives."""
    return not is_empty(value) and value.data is not False


def is_set(value: Value) -> bool:
    return not is_zero(value)


def is_set_or_text(value: Value) -> bool:
    return is_set(value) or value.data == ""


def block_code(
    header: str,
    shape: schema.Block,
    value: Value,
    first: Sequence[str] = (),
    code: Callable[[str, Value], str] = lambda name, value: argument_source(value),
    names_first: bool = False,
) -> str:
    """A block that sets all of `value` that is not null. `first` are lines to put above the rest."""
    lines = [f"{header} {{", *first, *_body_lines(shape, value, code, names_first), "}"]
    return format_source(Source("", "\n".join(lines)))


def _body_lines(
    shape: schema.Block, value: Value, code: Callable[[str, Value], str], names_first: bool
) -> list[str]:
    lines, paragraphs = [], []
    for key, item in (in_reading_order if names_first else parts)(value).items():
        name = str(key)
        nested = nested_shape(shape, name)
        if item.is_null:
            continue
        if nested is None or (is_empty(item) and name in shape.attributes):
            lines.append(f"{name} = {code(name, item)}")
            continue
        single = nested.nesting in (Nesting.SINGLE, Nesting.GROUP)
        for label, element in ({0: item} if single else parts(item)).items():
            if name in shape.attributes:
                element = essentials(nested.block, element, is_telling)
            header = f"{name} {quote(label)}" if isinstance(label, str) else name
            inner = _body_lines(nested.block, element, code, names_first)
            paragraphs.append("\n".join([f"{header} {{", *inner, "}"]) if inner else f"{header} {{}}")
    paragraphs[:0] = [line for line in lines if "\n" in line]
    simple = "\n".join(line for line in lines if "\n" not in line)
    text = "\n\n".join(filter(None, [simple, *paragraphs]))
    return [text] if text else []


def linked(code: str, goals: Sequence[Goal]) -> str:
    """With the goals' references in place of the strings that they stand for."""
    for text, reference in (pair for goal in goals for pair in goal.references):
        whole = rf"(?:(?<=[=,] )|(?<=\[)|(?<=  )|^){re.escape(quote(text))}(?=[,\]\n]| }}|$)"
        code = code if code.startswith("<<") else reference.join(re.split(whole, code))
    return code


def goal_value(base: Value, goals: Sequence[Goal]) -> Value:
    """What to write where a default held until now. It is of the default's kind, where nothing is lost."""
    if not base.is_present:
        return patched(NULL, goals)
    new = patched(without_unset(base), goals)
    return in_type_of(base, new) if new.is_present and all(goal.converts for goal in goals) else new
