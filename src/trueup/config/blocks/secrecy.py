"""Errors about text that holds a secret, which a source snippet would print."""

from trueup.base.diagnostics import Diagnostic, Span, TrueupError


def place(span: Span) -> str:
    return f"on {span.source.name} line {span.line}"


def withheld(problem: TrueupError, explanation: str) -> TrueupError:
    """The same summaries, naming the file and line in words. The details may quote the text, so they go."""
    return TrueupError(
        Diagnostic(
            diagnostic.severity,
            diagnostic.summary,
            explanation + _whereabouts(diagnostic.span),
            code=diagnostic.code,
        )
        for diagnostic in problem.diagnostics
    )


def _whereabouts(span: Span | None) -> str:
    return f" It is {place(span)}, which is not shown because it may hold a secret." if span else ""
