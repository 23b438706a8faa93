"""Errors and warnings, for people and as JSON."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import Any

from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Severity, Source, Span
from trueup.render.snippet import Snippet, snippet
from trueup.render.style import Ink, Style, harmless, one_line
from trueup.secrets.marking import hidden_diagnostic

# A longer line, as in minified JSON, is cut down to the neighbourhood of the fault.
_MAX_LINE = 1000


def diagnostics_text(
    diagnostics: Iterable[Diagnostic],
    style: Style,
    compact_warnings: bool = False,
    folding: Container[str] = (Severity.WARNING,),
) -> str:
    """Warnings first, then by place. Those of a `folding` severity that share a summary are shown once."""
    groups = _folded(sorted(dict.fromkeys(map(hidden_diagnostic, diagnostics)), key=_order), folding)
    if compact_warnings and groups and all(first.severity is Severity.WARNING for first, _ in groups):
        return _compact(groups, style)
    return "".join(_framed(first, others, style) for first, others in groups)


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, Any]:
    diagnostic = hidden_diagnostic(diagnostic)
    found: dict[str, Any] = {
        "severity": diagnostic.severity.value,
        "summary": diagnostic.summary,
        "detail": diagnostic.detail,
    }
    if diagnostic.address:
        found["address"] = diagnostic.address
    if (span := diagnostic.span) is None:
        return found
    found["range"] = {
        "filename": span.source.name,
        "start": _position(span.source, span.start),
        "end": _position(span.source, span.end),
    }
    if shown := snippet(span):
        found["snippet"] = {
            "context": shown.context,
            "code": shown.code,
            "start_line": shown.first_line,
            "highlight_start_offset": _size(shown.code[: shown.start]),
            "highlight_end_offset": _size(shown.code[: shown.end]),
            "values": [{"traversal": name, "statement": statement} for name, statement in diagnostic.values],
        }
    return found


def _position(source: Source, offset: int) -> dict[str, int]:
    line, column = source.position(offset)
    return {"line": line, "column": column, "byte": _size(source.text[:offset])}


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _order(diagnostic: Diagnostic) -> tuple[object, ...]:
    span = diagnostic.span
    place = (span.source.name.count("/"), span.source.name, span.start) if span else ()
    return diagnostic.severity is Severity.ERROR, place


def _folded(diagnostics: list[Diagnostic], folding: Container[str]) -> list[tuple[Diagnostic, int]]:
    """Each one to print, with the number of others that it stands for."""
    groups: dict[object, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        folds = diagnostic.severity in folding and diagnostic.span and not _is_check(diagnostic)
        key = (diagnostic.severity, diagnostic.summary) if folds else diagnostic
        groups.setdefault(key, []).append(diagnostic)
    return [(group[0], len(group) - 1) for group in groups.values()]


def _is_check(diagnostic: Diagnostic) -> bool:
    """Failed checks share a summary, but each has its author's own message."""
    return diagnostic.code is DiagnosticCode.CHECK_ASSERTION


def _compact(groups: list[tuple[Diagnostic, int]], style: Style) -> str:
    lines = ["", style.paint("Warnings:", Ink.BOLD, Ink.YELLOW), ""]
    for first, others in groups:
        lines.append(f"- {one_line(first.summary)}")
        if first.span:
            lines.append(f"  {_place(first.span)}{f' (and {others} more)' if others else ''}")
    return "\n".join([*lines, "", "Run without -compact-warnings to read them in full.", ""])


def _framed(diagnostic: Diagnostic, others: int, style: Style) -> str:
    ink = Ink.RED if diagnostic.severity is Severity.ERROR else Ink.YELLOW
    lines = "\n".join(_lines(diagnostic, others, ink, style)).split("\n")
    if not style.color:
        return "\n" + "\n".join(lines) + "\n"
    bar = style.paint("│", ink)
    return "\n".join([style.paint("╷", ink), *(f"{bar} {line}" for line in lines), style.paint("╵", ink), ""])


def _lines(diagnostic: Diagnostic, others: int, ink: Ink, style: Style) -> Iterator[str]:
    label = style.paint(f"{diagnostic.severity.title()}: ", Ink.BOLD, ink)
    yield label + "\n".join(style.paint(line, Ink.BOLD) for line in harmless(diagnostic.summary).split("\n"))
    yield ""
    if diagnostic.address:
        yield f"  with {one_line(diagnostic.address)},"
    if diagnostic.span:
        yield from _source(diagnostic.span, style)
    if diagnostic.values:
        yield "    " + style.paint("├" + "─" * 16, Ink.GRAY)
        for name, statement in diagnostic.values:
            subject = style.paint(one_line(name), Ink.BOLD)
            yield f"    {style.paint('│', Ink.GRAY)} {subject} {one_line(statement)}"
    if diagnostic.address or diagnostic.span or diagnostic.values:
        yield ""
    if diagnostic.detail:
        yield style.wrap(harmless(diagnostic.detail), margin=2 if style.color else 0)
    if others:
        kind = diagnostic.severity
        more = f"one more similar {kind}" if others == 1 else f"{others} more similar {kind}s"
        yield f"\n(and {more} elsewhere)"


def _place(span: Span) -> str:
    return f"on {one_line(span.source.name)} line {span.line}"


def _source(span: Span, style: Style) -> Iterator[str]:
    shown = snippet(span)
    if shown is None:
        yield f"  {_place(span)}:\n  (source code not available)"
        return
    yield f"  {_place(span)}{f', in {one_line(shown.context)}' if shown.context else ''}:"
    offset = 0
    for number, line in enumerate(shown.code.split("\n"), shown.first_line):
        yield f"{number:4}: {_highlighted(line.removesuffix(chr(13)), offset, shown, style)}"
        offset += len(line) + 1


def _highlighted(line: str, offset: int, shown: Snippet, style: Style) -> str:
    start, end = (max(edge - offset, 0) for edge in (shown.start, shown.end))
    left, fault, right = line[:start], line[start:end], line[end:]
    if len(line) > _MAX_LINE:
        room = _MAX_LINE // 10
        left = left if len(left) <= room else "…" + left[-room:]
        fault, right = (part if len(part) <= room else part[:room] + "…" for part in (fault, right))
    return one_line(left) + style.paint(one_line(fault), Ink.UNDERLINE) + one_line(right)
