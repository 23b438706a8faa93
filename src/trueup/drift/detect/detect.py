"""Looking for drift: one plan's worth of reads, and no write."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from trueup.base.addresses import Instance, ObjectAddress
from trueup.base.diagnostics import Problems, TrueupError
from trueup.drift.detect.advice import advised
from trueup.drift.detect.causes import by_cause
from trueup.drift.detect.classify import Classifier
from trueup.drift.detect.hiding import learn_inputs, with_secrets_marked
from trueup.drift.detect.importable import Addresses
from trueup.drift.detect.parts import PartSearch
from trueup.drift.detect.planner import Surveyor
from trueup.drift.detect.siblings import Siblings
from trueup.drift.detect.sources import as_shown, source_of
from trueup.drift.detect.successors import Successors
from trueup.drift.findings import Finding
from trueup.drift.survey import Observation, Survey, SurveyFailed, SurveyOptions
from trueup.editing.origins.trace import Tracer
from trueup.engine.calls.gate import Gate, cancelled
from trueup.engine.changes import PlanOptions
from trueup.engine.plan import PlanFailed
from trueup.knowledge.table import knowledge_of

if TYPE_CHECKING:
    from trueup.run.session import Session
    from trueup.state.format.model import State

# The reading holds up the plan's own work. In a larger root that could be taken for a slow API.
_MOST_OBJECTS_TO_READ_EARLY = 100


async def detect(
    session: Session, options: SurveyOptions | None = None, on_suspicion: Callable[[], None] | None = None
) -> Survey:
    """Survey the session's root. Raises `SurveyFailed` if anything could not be read.

    `on_suspicion` is called during the plan, for each object that may have drifted.
    """
    options, root = options or SurveyOptions(), session.root
    rules = root.settings.drift.rules
    problems = Problems()
    record = session.baseline_record()
    recorded = record.entries if options.recorded is None else options.recorded
    read_elsewhere = cache(partial(options.read_elsewhere, root)) if options.read_elsewhere else None
    may_read_early = True

    def suspect(seen: Observation) -> None:
        nonlocal may_read_early
        if on_suspicion:
            on_suspicion()
        # The providers go on with their calls meanwhile. If it fails, it is tried again after the plan.
        if read_elsewhere and may_read_early and _needs_other_roots(seen, session.state):
            may_read_early = False
            with suppress(TrueupError):
                read_elsewhere()

    surveyor = Surveyor(options, [options.watched, recorded], root.settings.drift, suspect)
    try:
        await session.plan(
            PlanOptions(targets=options.targets, excludes=options.excludes, own_targets=options.own_targets),
            hooks=surveyor,
            names_undone=False,
        )
    except PlanFailed as problem:
        problems.add(problem)
    walk = surveyor.planning
    connections = {connection.address: connection for connection in walk.providers.open()}
    survey = Survey(
        options, walk.plan, walk.root, surveyor.observations, connections, Gate(walk.run), walk.variables
    )
    survey.planning, survey.departures, survey.backend = walk, surveyor.departures, root.backend
    if read_elsewhere:
        survey.read_elsewhere = read_elsewhere
    addresses = Addresses({*walk.graph.resources, *(each.instance.block for each in survey.stored.objects)})
    found = _classified(survey, addresses)
    parts = PartSearch(survey, surveyor.early.lookups)
    if not walk.run.stop.is_set():
        found = await Successors(survey, parts.lookups, addresses).restyled(found)
        found += await parts.findings(addresses, rules)
    if options.unmanaged and not problems.diagnostics:
        from trueup.drift.detect.unmanaged import find_unmanaged

        found += await find_unmanaged(survey, parts, addresses, problems)
    if walk.run.stop.is_set() and not problems.diagnostics:
        # The lookups that were cut short must not pass for blind spots.
        problems.add(cancelled())
    if record.problem:
        problems.add(record.problem)
    tracer = Tracer(survey.inputs, root.code)
    for finding in found:
        provider = (
            finding.importable.provider
            if finding.importable
            else survey.observations[finding.address].provider
        )
        finding = advised(finding, knowledge_of(provider.source, root.settings.drift), rules)
        source = source_of(survey, finding, tracer)
        survey.findings.append(replace(finding, source=source and as_shown(source, root.code.folder)))
    if survey.findings:
        await learn_inputs(root, survey.plan.variables)
    survey.findings = with_secrets_marked(survey.findings, survey.observations)
    survey.findings.sort(key=Finding.sort_key)
    if problems.diagnostics:
        survey.complete = False
        raise SurveyFailed(by_cause(problems.diagnostics, survey.stored), survey)
    return survey


def _needs_other_roots(seen: Observation, state: State) -> bool:
    """Whether it is certain, while the plan still runs, that their states will be read for this object."""
    filled = seen.knowledge.filled_in(seen.address.resource.type)
    if not filled or seen.live.is_null or len(state.objects) > _MOST_OBJECTS_TO_READ_EARLY:
        return False
    siblings = {sibling.type for attribute in filled.values() for sibling in attribute.siblings}
    if any(address.instance.resource.type in siblings for address in state.objects):
        return False  # What its own siblings account for is known only once they are read.
    if not any(path[0] in filled for path in seen.hand_changes()):
        return False
    stored = state.objects.get(ObjectAddress(seen.address))
    classifier = Classifier(seen, stored is not None and stored.tainted, Siblings([]), Addresses(set()))
    return _is_in_filled(seen, classifier.findings())


def _is_in_filled(seen: Observation, findings: Iterable[Finding]) -> bool:
    """Whether any of the drift is at an attribute that resources of other types can fill."""
    filled = seen.knowledge.filled_in(seen.address.resource.type)
    return any(finding.kind.is_drift and finding.path and finding.path[0] in filled for finding in findings)


def _classified(survey: Survey, addresses: Addresses) -> list[Finding]:
    own = Siblings([survey.stored, survey.refreshed])
    of_all_roots = cache(lambda: Siblings([survey.stored, survey.refreshed, *survey.elsewhere]))
    found: list[Finding] = []
    for address in sorted(survey.observations, key=Instance.sort_key):
        seen, stored = survey.observations[address], survey.stored.objects.get(ObjectAddress(address))
        tainted = stored is not None and stored.tainted
        filled = seen.knowledge.filled_in(address.resource.type)
        may_hold_strays = any(attribute.starts_empty for attribute in filled.values())
        if tainted or may_hold_strays or not (seen.state is seen.live is seen.from_state):
            findings = list(Classifier(seen, tainted, own, addresses).findings())
            if _is_in_filled(seen, findings):
                findings = list(Classifier(seen, tainted, of_all_roots(), addresses).findings())
            found += findings
    return found
