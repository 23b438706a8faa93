"""Source text, places in it, and the problems that trueup reports about them."""

from __future__ import annotations

import codecs
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple


class Source:
    """One file's text. A leading byte order mark stays in it, so offsets hold for edits."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @classmethod
    def decode(cls, name: str, data: bytes) -> Source:
        """Read UTF-8, the only encoding that the peers accept, and name the cause if it is not."""
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
            raise error("Invalid character encoding", f"{name} is encoded as UTF-16. Save it as UTF-8.")
        try:
            return cls(name, data.decode())
        except UnicodeDecodeError as problem:
            at = len(data[: problem.start].decode())
            span = Span(cls(name, data.decode(errors="replace")), at, at + 1)
            raise error(
                "Invalid character encoding", f"{name} is not UTF-8. Save it as UTF-8.", span
            ) from None

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n")[:-1])]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character offset, both counted from one."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1


class Span(NamedTuple):
    """The characters `source.text[start:end]`."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        line, column = self.source.position(self.start)
        end_line, end_column = self.source.position(self.end)
        end = end_column if end_line == line else f"{end_line},{end_column}"
        return f"{self.source.name}:{line},{column}-{end}"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class DiagnosticCode(StrEnum):
    """Names a kind of problem that code must tell from the others. Wording is never compared."""

    CHECK_ASSERTION = "check_assertion"
    """An assertion of a `check` block is false, or not known yet."""
    INVALID_INDEX = "invalid_index"
    MODULE_DEPRECATION = "module_deprecation"
    """A warning that a module's author asks for, and that a user may turn off."""
    MODULE_SOURCE_CHANGED = "module_source_changed"
    PROVIDER_NOT_INSTALLED = "provider_not_installed"
    """A plain `init` would mend it."""
    VARIABLE_NOT_SET = "variable_not_set"
    """A root variable has no default, and was given no value."""


@dataclass(frozen=True, slots=True)
class Diagnostic:
    severity: Severity
    summary: str
    detail: str = ""
    """What went wrong and what to do next. It never holds a sensitive value."""
    span: Span | None = None
    address: str | None = None
    """The object that was being worked on, such as a resource instance."""
    values: tuple[tuple[str, str], ...] = ()
    """What the failing expression's references held, such as `("var.port", "is 22")`."""
    path: tuple[Any, ...] | None = None
    """The attribute that a provider blames, as a value path. The engine turns it into a span."""
    checked: str | None = None
    """The object whose custom condition failed, if that is what this reports."""
    code: DiagnosticCode | None = None

    def __str__(self) -> str:
        place = f"{self.span}: " if self.span else ""
        return f"{place}{self.summary}{'; ' if self.detail else ''}{self.detail}"


class TrueupError(Exception):
    """One or more errors that the user can act on, with any warnings that came with them."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def at(self, span: Span | None = None, address: str | None = None) -> TrueupError:
        """The same problems, with a place and an address for those that had none."""
        return TrueupError(
            replace(d, span=d.span or span, address=d.address or address) for d in self.diagnostics
        )


def error(
    summary: str,
    detail: str = "",
    span: Span | None = None,
    address: str | None = None,
    code: DiagnosticCode | None = None,
) -> TrueupError:
    return TrueupError([Diagnostic(Severity.ERROR, summary, detail, span, address, code=code)])


def warning(
    summary: str,
    detail: str = "",
    span: Span | None = None,
    address: str | None = None,
    code: DiagnosticCode | None = None,
) -> Diagnostic:
    return Diagnostic(Severity.WARNING, summary, detail, span, address, code=code)


def deprecated_variable(message: str, span: Span | None) -> Diagnostic:
    return warning("Deprecated variable got a value", message, span, code=DiagnosticCode.MODULE_DEPRECATION)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(each.severity is Severity.ERROR for each in diagnostics)


class Problems:
    """Gathers the errors of parts that stand apart, so that one run reports them all."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    def add(self, problem: TrueupError) -> None:
        self.diagnostics.extend(problem.diagnostics)

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except TrueupError as problem:
            self.add(problem)

    def raise_if_any(self) -> None:
        if self.diagnostics:
            raise TrueupError(dict.fromkeys(self.diagnostics))


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a space before it, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1, cutoff=0.7)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


@contextmanager
def errors_at(span: Span | None, address: str | None = None) -> Iterator[None]:
    """Give this place and address to the problems that the block raises without one."""
    try:
        yield
    except TrueupError as problem:
        raise problem.at(span, address) from None


@contextmanager
def disk_errors(summary: str) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        place = f"{problem.filename}: " if problem.filename else ""
        raise error(summary, f"{place}{problem.strerror or problem}.") from None
