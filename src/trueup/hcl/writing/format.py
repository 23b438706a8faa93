"""Formats a file as the peers' `fmt` does."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator

from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import Block, Expr, Interpolation, NativeBody
from trueup.hcl.writing.layout import Word, join_words, lay_out, read_words
from trueup.hcl.writing.write import quote

_MODERN_TYPES = {
    "list": "list(any)",
    "map": "map(any)",
    "set": "set(any)",
    # Quoted types come from a time when collections held only strings.
    '"string"': "string",
    '"list"': "list(string)",
    '"map"': "map(string)",
}


def format_source(source: Source) -> str:
    """Raises if the file doesn't parse. Line endings stay as they are, and a byte order mark goes."""
    body = parse_body(source)
    old = _Words(source)
    words: list[Word] = []
    kept_from = 0
    for span, replacement in sorted(_rewrites(body, (), old), key=lambda rewrite: rewrite[0].start):
        replaced = old.slice(span)
        words += old.all[kept_from : replaced.start] + replacement
        kept_from = replaced.stop
    words += old.all[kept_from:]
    lay_out(words)
    return join_words(words)


class _Words:
    def __init__(self, source: Source) -> None:
        self.all = read_words(source)
        self._starts = [word.start for word in self.all]

    def slice(self, span: Span) -> slice:
        return slice(bisect_left(self._starts, span.start), bisect_left(self._starts, span.end))


def _rewrites(body: NativeBody, inside: tuple[str, ...], words: _Words) -> Iterator[tuple[Span, list[Word]]]:
    """The outdated spellings, each with the words to put in its place."""
    for name, attribute in body.attributes.items():
        span = attribute.expr.span
        if name == "type" and inside == ("variable",):
            if modern := _MODERN_TYPES.get(span.text):
                yield span, read_words(Source("", modern))[:-1]
        elif isinstance(attribute.expr, Interpolation):
            yield span, _unwrapped(attribute.expr, words.all[words.slice(span)])
    for block in body.blocks:
        if block.labels:
            yield _labels(block)
        assert isinstance(block.body, NativeBody)
        yield from _rewrites(block.body, (*inside, block.type), words)


def _labels(block: Block) -> tuple[Span, list[Word]]:
    after_type = block.header._replace(start=block.header.start + 1)
    return after_type, [Word("string", quote(label)) for label in block.labels]


def _unwrapped(expr: Expr, words: list[Word]) -> list[Word]:
    """`x` for `"${x}"`, in parentheses if it has several lines."""
    while isinstance(expr, Interpolation) and words[0].kind == words[-1].kind.removeprefix("end") == "quote":
        filled = [at for at in range(2, len(words) - 2) if words[at].kind != "newline"]
        inner = words[filled[0] : filled[-1] + 1]
        kinds = {word.kind for word in inner}
        if "newline" in kinds and (inner[0].kind, inner[-1].kind) != ("(", ")"):
            inner = [Word("(", "("), *inner, Word(")", ")")]
        if kinds & {"newline", "comment", "heredoc"} and not _stands_alone(inner):
            break
        expr, words = expr.inner, inner
    return words


def _stands_alone(words: list[Word]) -> bool:
    """Whether the words make one value wherever an argument may be. The peers don't ask, and break files."""
    try:
        parse_body(Source("", f"block {{ argument = {join_words(words)} }}"))
    except TrueupError:
        return False
    return True
