"""How large and how deeply nested a file may be, and how large a string or a value that it builds."""

from __future__ import annotations

from trueup.base.diagnostics import Source, Span, TrueupError, error
from trueup.values.value import Value, count_parts

MAX_CHARACTERS = 32 * 1024 * 1024
MAX_TEXT = 256 * 2**20
MAX_PARTS = 100_000_000
MAX_NESTING = 256
"""Blocks, brackets, templates and conditionals all count. A chain of binary operators is one level."""


def check_size(source: Source) -> None:
    if len(source.text) > MAX_CHARACTERS:
        raise error(
            "File too large",
            f"{source.name} has {len(source.text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Split it into smaller files.",
        )


def joined(texts: list[str], span: Span) -> str:
    if sum(map(len, texts)) > MAX_TEXT:
        detail = f"This text would pass the limit of {MAX_TEXT >> 20} MiB. Keep large content in a file."
        raise error("String too long", detail, span)
    return "".join(texts)


def bounded(value: Value, span: Span) -> Value:
    """`[x, x]` costs nothing to build, however often it is repeated, but would never finish printing."""
    if value.type.depth > 1 and count_parts(value) > MAX_PARTS:
        detail = (
            f"This would hold more than the limit of {MAX_PARTS:,} values, at all depths together. "
            "Look for a collection that is repeated in each element, and keep only what you need of it."
        )
        raise error("Value too large", detail, span)
    return value


def too_deep(span: Span) -> TrueupError:
    """The error for passing the limit, and for a caller whose stack runs out before it."""
    return error(
        "Nesting too deep",
        f"This is nested too deeply: the limit is {MAX_NESTING} levels. Move inner parts into named values.",
        span,
    )
