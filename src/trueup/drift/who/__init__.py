"""Who made a change by hand, from the cloud's audit log. Without evidence the answer is "not found"."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

from trueup.base.diagnostics import TrueupError, warning
from trueup.drift.findings import Finding
from trueup.drift.survey import Survey
from trueup.drift.who.cloudtrail import CloudTrail
from trueup.drift.who.verdict import not_found
from trueup.run.session import Session
from trueup.values.json import to_plain


async def who_changed(
    session: Session, survey: Survey, findings: Sequence[Finding]
) -> dict[str, dict[str, Any]]:
    """The `who` of each finding, as notes for a listing. A log that can't be read earns only a warning."""
    logs = {"aws": CloudTrail(session.root.workdir)}
    notes = {}
    for finding in findings:
        seen = survey.observations.get(finding.address)
        provider = (
            finding.importable.provider
            if finding.importable
            else survey.observations[finding.address].provider
        )
        log, connection = logs.get(provider.source.type), survey.connections.get(provider)
        if log is None or connection is None:
            who = not_found(f"trueup reads no audit log for the {provider.source.type} provider")
        elif session.stop.is_set():
            who = not_found("the search was interrupted")
        else:
            # The state has the object as it was named when the change was made.
            whole = to_plain((seen.state if seen else finding.live).deeply_unmarked())
            try:
                who = await asyncio.to_thread(log.who, connection, whole, finding)
            except TrueupError as problem:
                first = problem.diagnostics[0]
                session.root.warn(warning(f"Can't tell who made the changes: {first.summary}", first.detail))
                who = not_found("the audit log could not be read")
        notes[finding.key] = {"who": who}
    return notes
