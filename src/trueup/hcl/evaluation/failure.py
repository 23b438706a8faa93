"""The error that evaluation raises, which is cheap to raise and to throw away.

Modules fail all the time on purpose: in `try`, and in the branch that a conditional doesn't take.
So the diagnostics are put together only when someone reads them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Severity, Span, TrueupError
from trueup.hcl.evaluation.describe import describe_references
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Expr
from trueup.values.value import ANYTHING, Value

Run: TypeAlias = Callable[[Scope], Value]
"""A compiled expression."""
Compile: TypeAlias = Callable[[Expr], Run]
Faults: TypeAlias = list["Fault"]


class Fault(NamedTuple):
    summary: str
    detail: str
    """Holds nothing that came from a value."""
    span: Span | None
    expr: Expr | None = None
    """The expression whose references help to explain the fault, as seen from `scope`."""
    scope: Scope | None = None
    revealing: Callable[[], str] | None = None
    """A better detail that may quote values. It is dropped wherever those could be sensitive."""
    code: DiagnosticCode | None = None

    def concealed(self) -> Fault:
        return Fault(self.summary, self.detail, self.span, code=self.code)

    def diagnostic(self) -> Diagnostic:
        detail = self.revealing() if self.revealing else self.detail
        values = describe_references(self.expr, self.scope) if self.expr and self.scope else ()
        return Diagnostic(Severity.ERROR, self.summary, detail, self.span, values=values, code=self.code)


class Failure(TrueupError):
    """An error that `try` catches and that an unused branch excuses.

    Any other `TrueupError`, such as a scope's refusal of an undeclared name, is never excused.
    """

    def __init__(self, faults: Faults, stand_in: Value = ANYTHING) -> None:
        self.faults = faults
        self.stand_in = stand_in
        """As much of the result as is certain. A failed branch still has a say in a conditional's type."""

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:  # type: ignore[override]
        firsts: dict[object, Fault] = {}
        for fault in self.faults:  # a loop repeats its faults for each element
            firsts.setdefault((fault.span, fault.summary), fault)
        return tuple(fault.diagnostic() for fault in firsts.values())

    def within(self, expr: Expr, scope: Scope) -> Failure:
        return Failure([fault._replace(expr=expr, scope=scope) for fault in self.faults], self.stand_in)


def fault_in(expr: Expr, scope: Scope, summary: str, detail: str) -> Fault:
    return Fault(summary, detail, expr.span, expr, scope)


def conceal(faults: Iterable[Fault]) -> Faults:
    return [fault.concealed() for fault in faults]


def attempt(run: Run, scope: Scope, faults: Faults) -> Value:
    """The result, or else its stand-in, with what went wrong added to `faults`."""
    try:
        return run(scope)
    except Failure as failure:
        faults += failure.faults
        return failure.stand_in


def attempt_all(runs: Sequence[Run], scope: Scope, faults: Faults) -> list[Value]:
    return [attempt(run, scope, faults) for run in runs]


def checked(result: Value, faults: Faults) -> Value:
    if faults:
        raise Failure(faults, result)
    return result
