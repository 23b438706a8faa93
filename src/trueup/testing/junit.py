"""A suite's results as the JUnit XML that CI systems read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from trueup.base.diagnostics import Diagnostic, Severity
from trueup.render.diagnostics import diagnostics_text
from trueup.render.style import PLAIN, harmless
from trueup.testing.results import FileResult, RunResult, Verdict, count_runs


def junit_xml(results: Sequence[FileResult]) -> str:
    top = Element("testsuites")
    for file in results:
        counts = count_runs([file])
        suite = SubElement(
            top,
            "testsuite",
            name=_text(file.name),
            tests=str(len(file.runs)),
            skipped=str(counts[Verdict.SKIP]),
            failures=str(counts[Verdict.FAIL]),
            errors=str(counts[Verdict.ERROR]),
        )
        for run in file.runs:
            _add_case(suite, file, run)
        cleanups = [each for cleanup in file.failed_cleanups for each in cleanup.diagnostics]
        _add_diagnostics(suite, "system-err", [*file.diagnostics, *cleanups])
    indent(top)
    return f"<?xml version='1.0' encoding='UTF-8'?>\n{tostring(top, 'unicode')}\n"


def _add_case(suite: Element, file: FileResult, run: RunResult) -> None:
    case = SubElement(suite, "testcase", name=run.block.name, classname=_text(file.name))
    if run.started:
        case.attrib |= {"time": f"{run.seconds:.3f}", "timestamp": f"{run.started:%Y-%m-%dT%H:%M:%SZ}"}
    errors = [each for each in run.diagnostics if each.severity is Severity.ERROR]
    if run.verdict is Verdict.SKIP:
        after_error = any(other.verdict is Verdict.ERROR for other in file.runs)
        cause = "a previous testcase error" if after_error else "an interrupt"
        SubElement(case, "skipped", message=f"Testcase skipped due to {cause}")
    elif run.verdict is Verdict.FAIL:
        message = f"{len(errors)} of {len(run.block.assertions)} assertions failed: {errors[0].detail}"
        _add_diagnostics(case, "failure", errors, message=_text(message))
    else:
        _add_diagnostics(case, "error", errors, message="Encountered an error")
    _add_diagnostics(case, "system-err", [each for each in run.diagnostics if each not in errors])


def _add_diagnostics(parent: Element, tag: str, found: Iterable[Diagnostic], **attributes: str) -> None:
    if found := list(found):
        SubElement(parent, tag, attributes).text = _text(diagnostics_text(found, PLAIN))


def _text(text: str) -> str:
    """XML has no way to write control characters, or the two code points that are not characters."""
    return harmless(text).translate({0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"})
