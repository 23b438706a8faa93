"""Adopting and ignoring drift: from findings to proved edits, and from those to the files and the state."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from trueup.base.addresses import Instance
from trueup.base.diagnostics import TrueupError, error
from trueup.drift.adopt.aims import NotAdoptable, goal_lists
from trueup.drift.adopt.candidate_queue import CandidateQueue
from trueup.drift.adopt.described import edited_arguments, store_arguments
from trueup.drift.adopt.family import Families, with_parts
from trueup.drift.adopt.ignore_rules import add_rules, needs_rule, rule_obstacle
from trueup.drift.adopt.ignoring import ignoring_lead
from trueup.drift.adopt.importing import Importer
from trueup.drift.adopt.linking import Links
from trueup.drift.adopt.search import Search
from trueup.drift.adopt.sparing import Screen, SharingTerms
from trueup.drift.adopt.trial_runner import TrialRunner
from trueup.drift.findings import Advice, Finding, Kind, Refusal
from trueup.drift.remembering import remember_answers
from trueup.drift.reports.listing import apply_command
from trueup.drift.settle import settled_state
from trueup.drift.survey import Survey
from trueup.editing.both_tools import twin_notes
from trueup.editing.nearer.switches import switch_notes
from trueup.editing.origins.blocks import follow_instance
from trueup.editing.origins.edits import Place
from trueup.editing.origins.gathering import rewrite_with
from trueup.editing.origins.removal import follow_removal
from trueup.editing.origins.trace import Tracer
from trueup.editing.origins.trail import EditCandidate
from trueup.editing.rewrite import Rewrite
from trueup.editing.sharing import Effect
from trueup.engine.changes import Action, Change
from trueup.engine.planning.outputs import store_output
from trueup.engine.shapes import configurable
from trueup.engine.trial import Trial
from trueup.engine.validate import validate
from trueup.run.session import Session
from trueup.state.format.model import State
from trueup.values.likeness import is_empty
from trueup.values.value import Value

_Approaches = Iterable[Iterable[Iterator[EditCandidate]]]
_Ways = Callable[[Finding], Awaitable[_Approaches]]
_STRICT = SharingTerms()


@dataclass
class Amendment:
    """Edits that have been proved, and not yet written."""

    survey: Survey
    rewrite: Rewrite
    findings: list[Finding] = field(default_factory=list)
    """Those that the edits settle."""
    refusals: list[Refusal] = field(default_factory=list)
    updates: list[Change] = field(default_factory=list)
    """What the next apply will do because an object left the code, or is imported."""
    outputs: dict[str, Value] = field(default_factory=dict)
    """The root's outputs that change with the edits."""
    arguments: dict[Instance, dict[str, Value]] = field(default_factory=dict)
    """Those that the state takes as they are after the edits, since their providers never read them back."""
    notes: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    """The other environments that read an edited file, and are shown to be unchanged."""
    shared: list[Effect] = field(default_factory=list)
    """What changes in other environments, where that was allowed."""

    @cached_property
    def diff(self) -> str:
        return self.rewrite.diff()


async def plan_adopt(
    session: Session, survey: Survey, findings: Sequence[Finding], terms: SharingTerms = _STRICT
) -> Amendment:
    """The edits that make the code match the objects. `survey` must be of the session's own root."""
    runner, tracer = TrialRunner(session, survey), Tracer(survey.inputs, session.root.code)
    families = await with_parts(survey, findings, session.root.settings)
    ways = await _ways_to_adopt(runner, tracer, families, terms)
    amendment = await _amend(runner, tracer, families.findings, ways, terms, edits_values=True)
    amendment.notes += families.notes
    if any(finding.importable for finding in amendment.findings):
        amendment.notes.append(
            f'The next "{apply_command(session.root)}" takes the imported objects into the state.'
        )
    return amendment


async def plan_ignore(
    session: Session, survey: Survey, findings: Sequence[Finding], terms: SharingTerms = _STRICT
) -> Amendment:
    """The edits that put the findings' paths in `ignore_changes`, or write drift rules for them."""
    ruled = [finding for finding in findings if needs_rule(survey, finding)]
    findings = [finding for finding in findings if not needs_rule(survey, finding)]
    ways = partial(_ways_to_ignore, survey)
    amendment = await _amend(
        TrialRunner(session, survey),
        Tracer(survey.inputs, session.root.code),
        findings,
        ways,
        terms,
        edits_values=False,
    )
    covered = dict.fromkeys((finding.address.block, finding.path_text) for finding in amendment.findings)
    amendment.notes += [f"{path} will be ignored in every instance of {block}." for block, path in covered]
    obstacles = {finding: rule_obstacle(amendment.rewrite, finding) for finding in ruled}
    amendment.refusals += [Refusal(finding, reason) for finding, reason in obstacles.items() if reason]
    if ruled := [finding for finding in ruled if not obstacles[finding]]:
        add_rules(amendment.rewrite, ruled)
        amendment.findings += ruled
    return amendment


async def foresee_refusals(
    session: Session, survey: Survey, findings: Sequence[Finding], presumes: bool = True
) -> dict[Finding, str]:
    """Why the advised adopt or ignore would be refused, for each finding if it were answered alone.

    Only a few trials are made, to keep a check quick. The reason is empty where they did not settle it.
    If it `presumes`, an edit to a shared module is proved only where no nearer one does in its place.
    """
    runner, tracer, rewrite = (
        TrialRunner(session, survey),
        Tracer(survey.inputs, session.root.code),
        Rewrite(session.root),
    )
    adopted = [finding for finding in findings if finding.advice is Advice.ADOPT]
    ignored = [
        finding for finding in findings if finding.advice is Advice.IGNORE and not needs_rule(survey, finding)
    ]
    screen = Screen(session.root, survey, tracer, _STRICT)
    adopting = await _queues(
        runner.survey, screen, rewrite, adopted, await _ways_to_adopt(runner, tracer, Families([]), _STRICT)
    )
    ignoring = await _queues(runner.survey, screen, rewrite, ignored, partial(_ways_to_ignore, survey))
    screen.presume_shared(adopting if presumes else ())
    screen.advance(ignoring)
    screen.advance([queue for queue in adopting if queue.finding.kind is Kind.DELETED])
    unproved = [queue for queue in adopting if queue.candidates and queue.finding.kind is not Kind.DELETED]
    # A trial plans the whole root, of which such a check has read only a part.
    if not survey.complete or survey.options.targets or survey.options.excludes:
        screen.advance(unproved)
        unproved = []
    if unproved:
        with suppress(TrueupError):
            unproved = await Search(runner, tracer, screen, await _plan_unedited(runner), True).foresee(
                unproved
            )
    in_doubt = set(unproved)
    failed = [queue for queue in (*adopting, *ignoring) if queue in in_doubt or not queue.candidates]
    again = dict.fromkeys(queue.finding for queue in failed if screen.has_misjudged(queue))
    reasons = {
        queue.finding: "" if queue.candidates else queue.dead_end().reason
        for queue in failed
        if queue.finding not in again
    }
    return reasons | (await foresee_refusals(session, survey, list(again), presumes=False) if again else {})


def apply_amendment(session: Session, survey: Survey, amendment: Amendment) -> list[str]:
    """Write the files, then bring the state up to date at the settled paths. Gives the files' names."""
    session.root.refuse_unnamed_workspace()
    state = amended_state(session.state, amendment)
    remember_answers(session, survey, amendment.findings, state)
    names = amendment.rewrite.write()
    session.save(state)
    return names


def amended_state(surveyed: State, amendment: Amendment) -> State:
    """The state, brought up to date where the edits settle drift."""
    state = settled_state(amendment.survey, surveyed, amendment.findings)
    store_arguments(amendment.survey, state, amendment.arguments)
    for name, value in amendment.outputs.items():
        store_output(state, name, value)
    return state


async def _ways_to_adopt(
    runner: TrialRunner, tracer: Tracer, families: Families, terms: SharingTerms
) -> _Ways:
    """`families` has all that are adopted together."""
    survey, rewrite = runner.survey, Rewrite(runner.session.root)
    links = Links(survey, runner.session.root.files, lambda file: not rewrite.obstacle(file))
    importer = Importer(runner, links, families, terms.allow_shared)
    await importer.prepare()
    gone = {finding.address for finding in families.findings if finding.kind is Kind.DELETED}

    async def ways(finding: Finding) -> _Approaches:
        if finding.importable:
            return [[iter(await importer.candidates(finding))]]
        seen = survey.observations[finding.address]
        if not (subject := seen.subject):
            return _refused("The code no longer has this instance.")
        if finding.kind is Kind.DELETED:
            return [[follow_removal(tracer, subject, gone)]]
        if finding.brings_secret:
            return _refused("The value is sensitive, and trueup never writes one into code.")
        if (source := seen.echoed(finding.path or ())) and is_empty(finding.code):
            return _refused(f"The provider fills this in, from {source[0]} and its own settings.")
        live = configurable(seen.schema.block, seen.live)
        try:
            ways = goal_lists(seen, finding)
        except NotAdoptable as reason:
            return _refused(str(reason))
        return (
            [
                links.preferred(subject, goal.value, follow_instance(tracer, subject, goal, live))
                for goal in goals
            ]
            for goals in ways
        )

    return ways


async def _ways_to_ignore(survey: Survey, finding: Finding) -> _Approaches:
    if finding.kind is Kind.DELETED:
        return _refused("ignore_changes can't cover a deleted object. Adopt or revert it.")
    if not (subject := survey.observations[finding.address].subject):
        return _refused("The code no longer has this instance.")
    if survey.observations[finding.address].is_partial:
        return _refused("The provider creates it again whatever ignore_changes says. Adopt or revert it.")
    if survey.observations[finding.address].edited:
        return _refused(
            "The provider writes an edited file anew whatever ignore_changes says. Adopt or revert the edit."
        )
    return [[iter([ignoring_lead(finding, subject)])]]


async def _queues(
    survey: Survey, screen: Screen, rewrite: Rewrite, findings: Sequence[Finding], ways: _Ways
) -> list[CandidateQueue]:
    @cache
    def obstacle(place: Place) -> str | None:
        return place.obstacle(rewrite)

    def with_nearer(finding: Finding, choices: _Approaches) -> _Approaches:
        seen = survey.observations.get(finding.address)
        return (
            [screen.with_nearer(seen.subject if seen else None, walk) for walk in approach]
            for approach in choices
        )

    approach_lists = await asyncio.gather(*map(ways, findings))
    return [
        CandidateQueue(finding, with_nearer(finding, choices), obstacle)
        for finding, choices in zip(findings, approach_lists, strict=True)
    ]


def _refused(reason: str) -> _Approaches:
    return [[iter([EditCandidate((), reason=reason)])]]


async def _amend(
    runner: TrialRunner,
    tracer: Tracer,
    findings: Sequence[Finding],
    ways: _Ways,
    terms: SharingTerms,
    edits_values: bool,
) -> Amendment:
    root = runner.session.root
    amendment = Amendment(runner.survey, Rewrite(root))
    screen = Screen(root, runner.survey, tracer, terms)
    queues = await _queues(runner.survey, screen, amendment.rewrite, findings, ways)
    if any(queue.candidates for queue in queues):
        original = await _plan_unedited(runner)
        search = Search(runner, tracer, screen, original, edits_values)
        # A removal may bring updates about and nothing else may, so the two are proved apart.
        removals = await search.prove([queue for queue in queues if queue.finding.kind is Kind.DELETED])
        rest = await search.prove([queue for queue in queues if queue.finding.kind is not Kind.DELETED])
        if search.proved:
            await validate(search.latest.run, search.latest.graph)
            proved = {queue.finding for queue in search.proved}
            amendment.rewrite = rewrite_with(root, search.edits)
            _note_effects(amendment, screen.sharing.effects(amendment.rewrite.overlay()))
            amendment.notes += switch_notes(search.edits)
            amendment.notes += twin_notes(root.files, amendment.rewrite.overlay())
            amendment.findings = [
                finding
                for finding in findings
                if finding in proved
                or (removals if finding.kind is Kind.DELETED else rest).comes_along(finding)
            ]
            amendment.arguments = edited_arguments(search.latest, amendment.findings) if edits_values else {}
            amendment.updates = replace(rest, before=original).follow_ons()
            amendment.outputs = dict(_changed_outputs(runner.survey, original, search.latest))
    settled = set(amendment.findings)
    amendment.refusals = [
        queue.refusal(root.code.folder.shown_name) for queue in queues if queue.finding not in settled
    ]
    return amendment


def _note_effects(amendment: Amendment, effects: Sequence[Effect]) -> None:
    amendment.spared = [effect.environment for effect in effects if effect.is_unchanged]
    amendment.shared = [effect for effect in effects if not effect.is_unchanged]
    amendment.notes += [f"This edit is shared: {effect.text(most=None)}." for effect in amendment.shared]


async def _plan_unedited(runner: TrialRunner) -> Trial:
    trial = await runner.try_code(runner.session.root.code)
    if trial.failure:
        detail = "An edit is proved by planning the whole configuration, and that fails even without one."
        raise TrueupError([*error("No edit can be proved", detail).diagnostics, *trial.failure.diagnostics])
    return trial


def _changed_outputs(survey: Survey, original: Trial, edited: Trial) -> Iterator[tuple[str, Value]]:
    """Those that only the answered drift changes. Any other waits for an apply, as it did before."""
    pending = {change.address.block for change in edited.changes.values() if change.action is not Action.NOOP}
    for name, node in edited.root.module.outputs.items():
        earlier = [plan.outputs[name].action for plan in (survey.plan, original.plan) if name in plan.outputs]
        value = edited.root.values[node]
        is_due = edited.plan.outputs[name].action is not Action.NOOP and Action.NOOP in earlier
        if (
            is_due
            and value.is_wholly_known
            and pending.isdisjoint(n.address for n in edited.graph.upstream(node))
        ):
            yield name, value
