"""Whether a plan or an apply went as its run block says: the expected failures, and the assertions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Severity, TrueupError, warning
from trueup.config.model import Condition
from trueup.config.tests.runs import RunBlock
from trueup.engine.evaluation.conditions import condition_result, failure_message
from trueup.hcl.evaluation.describe import describe_references
from trueup.hcl.evaluation.scope import Scope
from trueup.testing.results import Verdict

ASSERTION_FAILED = "Test assertion failed"


def against_expectations(run: RunBlock, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Without the failures that were expected, and with an error for each that didn't come."""
    kept, missing = [], dict(run.expected_failures)
    for each in diagnostics:
        expected = _expectations(run, each)
        for address in expected:
            missing.pop(address, None)
        if not expected:
            kept.append(replace(each, severity=Severity.ERROR) if _is_check(each) else each)
    for address, span in missing.items():
        detail = f"The checkable object, {address}, was expected to report an error but did not."
        kept.append(Diagnostic(Severity.ERROR, "Missing expected failure", detail, span))
    return kept


def before_apply(run: RunBlock, diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """What matters from a plan that is to be applied. Check blocks have their say after the apply."""
    for each in diagnostics:
        if each.severity is Severity.ERROR and _expectations(run, each):
            detail = (
                f"{each.checked} failed as expected, but while planning, so there was nothing to apply. "
                "Give this run command = plan."
            )
            yield warning("Expected failure while planning", detail)
        if not _is_check(each):
            yield each


def check_assertions(assertions: Iterable[Condition], scope: Scope) -> tuple[Verdict, list[Diagnostic]]:
    verdict, found = Verdict.PASS, list[Diagnostic]()
    for assertion in assertions:
        try:
            holds = condition_result(assertion, scope)
            if holds.data is True:
                continue
            if holds.is_known:
                outcome, summary, detail = Verdict.FAIL, ASSERTION_FAILED, failure_message(assertion, scope)
            else:
                outcome, summary = Verdict.ERROR, "Unknown condition value"
                detail = (
                    "This depends on a value that only an apply would tell. Give the run command = apply, "
                    "or supply the value with an override that has override_during = plan."
                )
        except TrueupError as problem:
            verdict = Verdict.ERROR
            found += problem.diagnostics
            continue
        verdict, condition = max(verdict, outcome), assertion.condition
        values = describe_references(condition, scope)
        found.append(Diagnostic(Severity.ERROR, summary, detail, condition.span, values=values))
    return verdict, found


def _expectations(run: RunBlock, diagnostic: Diagnostic) -> list[str]:
    checked = diagnostic.checked or ""
    return [each for each in run.expected_failures if checked == each or checked.startswith(f"{each}[")]


def _is_check(diagnostic: Diagnostic) -> bool:
    """A check block, in any module, that failed or is undecided. Outside a test that is only a warning."""
    return diagnostic.code is DiagnosticCode.CHECK_ASSERTION
