"""Findings as text, JSON and SARIF. None quotes the code, since a line may hold a secret."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from trueup.base.diagnostics import Diagnostic, Span
from trueup.lint.findings import SUMMARIES, Finding, Rule
from trueup.render.style import Ink, Style, counted, one_line
from trueup.version import VERSION


def findings_text(findings: Sequence[Finding], modules: int, style: Style) -> str:
    entries = []
    for each in findings:
        line, column, *_ = _corners(each.span)
        place = style.paint(one_line(f"{each.span.source.name}:{line}:{column}:"), Ink.BOLD)
        rule = style.paint(each.rule, Ink.YELLOW)
        entries.append(f"{place} {rule}: {one_line(each.message)}\n  Fix: {one_line(each.fix)}\n\n")
    total = counted(len(findings), "finding") if findings else "No findings"
    advice = ' To keep one as it is, put "# trueup:ignore RULE" on the line above.' if findings else ""
    return f"{''.join(entries)}{total} in {counted(modules, 'module')}.{advice}\n"


def findings_json(findings: Sequence[Finding], errors: Sequence[Diagnostic]) -> dict[str, Any]:
    def entry(each: Finding) -> dict[str, Any]:
        place = dict(zip(("line", "column", "end_line", "end_column"), _corners(each.span), strict=True))
        texts = {"address": each.address, "message": each.message, "fix": each.fix}
        return {"rule": each.rule.value, "file": each.span.source.name, **place, **texts}

    return {"format_version": "1.0", "findings": list(map(entry, findings)), "errors": list(map(str, errors))}


def findings_sarif(findings: Sequence[Finding], errors: Sequence[Diagnostic], folder: str) -> dict[str, Any]:
    """`folder` leads from where the command ran to the root, since a code host wants paths from its top."""

    def result(each: Finding) -> dict[str, Any]:
        uri = quote(posixpath.normpath(posixpath.join(folder, each.span.source.name)))
        region = zip(("startLine", "startColumn", "endLine", "endColumn"), _corners(each.span), strict=True)
        return {
            "ruleId": each.rule.value,
            "ruleIndex": list(Rule).index(each.rule),
            "level": "error" if each.rule is Rule.LITERAL_SECRET else "warning",
            "message": _sarif_message(f"{each.message} {each.fix}"),
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": dict(region)}}],
        }

    rules = [{"id": rule.value, "shortDescription": {"text": SUMMARIES[rule]}} for rule in Rule]
    notifications = [{"level": "error", "message": _sarif_message(str(each))} for each in errors]
    run = {
        "tool": {"driver": {"name": "trueup", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": list(map(result, findings)),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _sarif_message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _corners(span: Span) -> tuple[int, int, int, int]:
    return (*span.source.position(span.start), *span.source.position(span.end))
