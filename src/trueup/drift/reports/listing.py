"""Which findings a report lists, and the report as JSON, from which the other formats are made."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from trueup.base.diagnostics import Diagnostic, Severity, TrueupError
from trueup.config.settings.terragrunt import callers_folder
from trueup.drift.findings import Finding, Kind
from trueup.drift.reports.coverage import coverage_json
from trueup.secrets.marking import hidden_diagnostic
from trueup.state.backend import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from trueup.drift.survey import Survey
    from trueup.run.root import Root

FORMAT_VERSION = "1.0"

Notes: TypeAlias = Mapping[str, Mapping[str, Any]]
"""More keys for findings, such as `who`, by `Finding.key`."""


def shown(survey: Survey, everything: bool = False) -> list[Finding]:
    hidden = () if everything else (Kind.SETTLED, Kind.IGNORED)
    return [finding for finding in survey.findings if finding.kind not in hidden]


def survey_json(
    survey: Survey,
    everything: bool = False,
    root: Root | None = None,
    diagnostics: Iterable[Diagnostic] = (),
    notes: Notes | None = None,
) -> dict[str, Any]:
    """With `root`, the commands in a report repeat the flags that chose it. `diagnostics` are a failure's."""
    counts = Counter(finding.kind for finding in survey.findings)
    return failure_json(diagnostics) | {
        "complete": survey.complete,
        "checked": survey.checked,
        "counts": {kind.value: counts[kind] for kind in Kind},
        **coverage_json(survey),
        "rerun": rerun_json(root),
        "findings": [finding_json(finding, notes) for finding in shown(survey, everything)],
    }


def failure_json(diagnostics: Iterable[Diagnostic]) -> dict[str, Any]:
    """The document of a check that failed before it compared anything."""
    return {
        "format_version": FORMAT_VERSION,
        "complete": False,
        "errors": error_texts(diagnostics),
        "checked_at": time_text(datetime.now(UTC)),
        "checked": 0,
        "counts": {kind.value: 0 for kind in Kind},
        "listed_types": [],
        "listed_objects": None,
        "blind_spots": [],
        "rerun": rerun_json(None),
        "findings": [],
    }


def error_texts(diagnostics: Iterable[Diagnostic]) -> list[str]:
    errors = (hidden_diagnostic(each) for each in diagnostics if each.severity is Severity.ERROR)
    return list(dict.fromkeys(f"{each.address}: {each}" if each.address else str(each) for each in errors))


def finding_json(finding: Finding, notes: Notes | None = None) -> dict[str, Any]:
    return {
        **finding.to_json(),
        "key": finding.key,
        "code_known": finding.code.is_wholly_known,
        **(notes or {}).get(finding.key, {}),
    }


def rerun_json(root: Root | None) -> dict[str, Any]:
    """What another command needs to mean the same root. A `-var` may be a secret, so it is only named."""
    if root is None:
        return {"chdir": None, "flags": [], "omitted_variables": []}
    folder = os.path.relpath(root.workdir.root, root.workdir.cwd)
    is_named = root.request.chosen_workspace or root.workspace != DEFAULT_WORKSPACE
    flags = [f"-workspace={root.workspace}"] if is_named else []
    if root.request.chosen_environment:
        flags.insert(0, f"-environment={root.request.chosen_environment}")
    if root.request.local_paths and root.request.local_paths.state:
        flags.append(f"-state={root.request.local_paths.state}")
    given = root.request.variable_flags
    if unit := root.code.folder.unit:
        # Terragrunt starts trueup in the copy, which says nothing of where the user is.
        start = callers_folder() if root.workdir.cwd == root.workdir.root else root.workdir.cwd
        folder = os.path.relpath(unit.folder, start) if start else str(unit.folder)
        with suppress(TrueupError):
            given = [flag for flag in given if flag not in unit.plan_arguments()[0]]
    return ({"terragrunt": True} if unit else {}) | {
        "chdir": None if folder == "." else folder,
        "flags": flags + [f"-var-file={text}" for kind, text in given if kind == "var-file"],
        "omitted_variables": sorted({text.partition("=")[0] for kind, text in given if kind == "var"}),
    }


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
