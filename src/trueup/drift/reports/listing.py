"""Which findings a report lists, and the report as JSON, from which the other formats are made."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from trueup.base.diagnostics import Diagnostic, Severity, TrueupError
from trueup.config.settings.terragrunt import callers_folder
from trueup.drift.findings import Finding, Kind
from trueup.drift.reports.commands import terragrunt_words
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
    flags = _workspace_flags(root)
    if root.request.chosen_environment:
        flags.insert(0, f"-environment={root.request.chosen_environment}")
    if root.request.local_paths and root.request.local_paths.state:
        flags.append(f"-state={root.request.local_paths.state}")
    given = root.request.variable_flags
    if unit := root.code.folder.unit:
        folder = _unit_folder(root)
        with suppress(TrueupError):
            given = [flag for flag in given if flag not in unit.plan_arguments()[0]]
    return ({"terragrunt": True} if unit else {}) | {
        "chdir": None if folder == "." else folder,
        "flags": flags + [f"-var-file={text}" for kind, text in given if kind == "var-file"],
        "omitted_variables": sorted({text.partition("=")[0] for kind, text in given if kind == "var"}),
    }


def apply_command(root: Root) -> str:
    """What advice tells the user to type for an apply. A unit has its inputs only under Terragrunt."""
    if not root.code.folder.unit:
        return "trueup apply"
    return shlex.join([*terragrunt_words(_unit_folder(root)), "apply", *_workspace_flags(root)])


def _workspace_flags(root: Root) -> list[str]:
    if root.workspace != DEFAULT_WORKSPACE:
        is_named = True
    elif root.code.folder.unit and not root.request.confirmed_workspace:
        # A stack chooses a workspace for each unit, though the user named none.
        is_protected = DEFAULT_WORKSPACE in root.guards.workspaces
        is_named = is_protected or root.code.folder.selected_workspace != DEFAULT_WORKSPACE
    else:
        is_named = bool(root.request.chosen_workspace)
    return [f"-workspace={root.workspace}"] if is_named else []


def _unit_folder(root: Root) -> str:
    """The way from the user to the unit. Terragrunt starts trueup in the copy, which says nothing of that."""
    start = callers_folder() if root.workdir.cwd == root.workdir.root else root.workdir.cwd
    return os.path.relpath(root.code.folder.home, start) if start else str(root.code.folder.home)


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
