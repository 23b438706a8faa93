"""The lines of source that a diagnostic points at, and the name of the block that holds them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.values.quoting import quoted

_HEADER = re.compile(r'^\ufeff?([\w-]+(?:[ \t]+(?:"[^"\n]*"|[\w-]+))*)[ \t]*\{(?!.*\}\s*$)|^\}', re.M)
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[][{},]')


class Snippet(NamedTuple):
    context: str | None
    """Such as `resource "aws_vpc" "main"`."""
    code: str
    first_line: int
    start: int
    end: int
    """With `start`, the part of `code` that is at fault."""


def snippet(span: Span) -> Snippet | None:
    """None for text that is in no file, such as a `-var` flag's, which may be a secret."""
    source = span.source
    if source.name.startswith("<"):
        return None
    text = source.text
    first_line = span.line
    begin = source.line_starts[first_line - 1]
    if begin == 0 and text.startswith("\ufeff"):
        begin = 1
    finish = text.find("\n", max(span.start, span.end - 1))
    code = text[begin : len(text) if finish < 0 else finish].removesuffix("\r")
    start, end = (min(max(offset - begin, 0), len(code)) for offset in (span.start, span.end))
    context = _json_context(span) if source.name.endswith(".json") else _block_context(span)
    return Snippet(context, code, first_line, start, end)


def _block_context(span: Span) -> str | None:
    blocks = _top_blocks(span.source)
    if blocks is not None:
        return next((name for name, place in blocks if place.start <= span.start < place.end), None)
    # The file doesn't parse, so go by its layout: the last block opened in the first column and not closed.
    header = None
    for found in _HEADER.finditer(span.source.text):
        if found.start() > span.start:
            break
        header = found[1]
    return header and " ".join(header.split())


@lru_cache(maxsize=16)
def _top_blocks(source: Source) -> list[tuple[str, Span]] | None:
    from trueup.hcl.syntax.parser import parse_body

    try:
        body = parse_body(source)
    except TrueupError:
        return None
    return [(" ".join([block.type, *map(quoted, block.labels)]), block.span) for block in body.blocks]


def _json_context(span: Span) -> str | None:
    """The path to the innermost object or array, such as `resource.aws_vpc.main`."""
    steps: list[str | int | None] = []
    for found in _JSON_TOKEN.finditer(span.source.text, 0, span.start + 1):
        token = found[0]
        if token in ("{", "["):
            steps.append(None if token == "{" else 0)
        elif not steps:
            return None
        elif token in ("}", "]"):
            if found.start() < span.start:
                steps.pop()
        elif token == ",":
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else None
        elif steps[-1] is None:
            steps[-1] = token.strip('"')
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps[:-1])
    return path.removeprefix(".") or None
