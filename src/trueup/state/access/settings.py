"""A backend's settings, from its block and `-backend-config`, or from a `terraform_remote_state`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from trueup import schema
from trueup.base.diagnostics import Problems, Source, Span, error, suggestion
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.parser import parse_body, parse_expression
from trueup.hcl.syntax.tree import Body
from trueup.values.convert import ConversionError, convert
from trueup.values.json import to_plain
from trueup.values.types import Type
from trueup.values.value import Value, null, object_of, string

Given = dict[str, Value]
"""The settings that were written, each converted to its type."""


def optional(type: Type, names: str) -> dict[str, schema.Attribute]:
    return dict.fromkeys(names.split(), schema.Attribute(type, optional=True))


def read_body(body: Body, block: schema.Block, scope: Scope | None) -> Given:
    attributes, blocks = body.content(dict.fromkeys(block.blocks, 0))
    given: Given = {}
    problems = Problems()
    for name, attribute in attributes.items():
        with problems.collect():
            _check_name(name, block.attributes, "argument", attribute.name_span)
            given[name] = _typed(name, evaluate(attribute.expr, scope), block, attribute.expr.span)
    for nested in blocks:
        with problems.collect():
            _check_name(nested.type, block.blocks, "block type", nested.header)
            if nested.type in given:
                raise error(f"Duplicate {nested.type} block", "A backend takes only one.", nested.header)
            inner = block.blocks[nested.type].block
            given[nested.type] = complete(read_body(nested.body, inner, scope), inner)
    problems.raise_if_any()
    return given


def read_flags(workdir: Workdir, flags: Sequence[str], block: schema.Block, scope: Scope | None) -> Given:
    """Each flag is `name=value` or the path of a file, and later ones win."""
    given: Given = {}
    for flag in filter(None, flags):
        name, equals, text = flag.partition("=")
        if not equals:
            given |= read_body(_parse_file(workdir, flag), block, scope)
            continue
        if name not in block.attributes:
            raise error(
                "Invalid backend configuration argument",
                f'-backend-config sets "{name}", which this backend does not take.'
                f"{suggestion(name, block.attributes)}",
            )
        if block.attributes[name].type.is_primitive:
            value = string(text)
        else:
            value = evaluate(parse_expression(Source(f'-backend-config="{name}=..."', text)), None)
        given[name] = _typed(name, value, block, None)
    return given


def read_object(value: Value, block: schema.Block, span: Span | None = None) -> Given:
    given: Given = {}
    for name, item in (value.data or {}).items():
        _check_name(name, {**block.attributes, **block.blocks}, "argument", span)
        given[name] = _typed(name, item, block, span)
    return given


def complete(given: Given, block: schema.Block) -> Value:
    """An object with every setting, which is null if it was not given."""
    return object_of({name: given.get(name, null(type)) for name, type in block.type.attributes.items()})


def plain_settings(value: Value, block: schema.Block, span: Span | None = None) -> dict[str, Any]:
    """What `connect` takes, once it is certain that nothing required is missing."""
    settings = {}
    for name, item in value.data.items():
        if not item.is_null:
            nested = block.children.get(name)
            settings[name] = plain_settings(item, nested.block, span) if nested else to_plain(item)
        elif name in block.attributes and block.attributes[name].required:
            raise error(
                "Missing required argument",
                f'The backend needs "{name}". Set it in its block, or with -backend-config.',
                span,
            )
    return settings


def _parse_file(workdir: Workdir, name: str) -> Body:
    try:
        source = Source.decode(name, (workdir.root / name).read_bytes())
    except OSError as problem:
        raise error(
            "Failed to read file",
            f"-backend-config takes name=value or a file, and {name} can't be read: {problem.strerror}.",
        ) from None
    if name.endswith(".json"):
        from trueup.hcl.syntax.json import parse_json_body

        return parse_json_body(source)
    return parse_body(source)


def _check_name(name: str, known: Mapping[str, object], kind: str, span: Span | None) -> None:
    if name not in known:
        raise error(
            f"Unsupported {kind}", f'This backend has no {kind} "{name}".{suggestion(name, known)}', span
        )


def _typed(name: str, value: Value, block: schema.Block, span: Span | None) -> Value:
    if value.deep_marks:
        raise error(
            "Backend config contains sensitive values",
            f'"{name}" is sensitive or ephemeral, and .terraform keeps these settings in clear. '
            "Give it through the backend's environment variable instead.",
            span,
        )
    if not value.is_wholly_known:
        raise error("Unknown value in the backend's settings", f'"{name}" must be known before a plan.', span)
    nested = block.children.get(name)
    if nested and value.is_present and value.type.is_keyed:
        return complete(read_object(value, nested.block, span), nested.block)
    try:
        return convert(value, block.type.attributes[name])
    except ConversionError as problem:
        raise error(
            "Incorrect attribute value type", f'The value of "{name}" does not suit: {problem}.', span
        ) from None
