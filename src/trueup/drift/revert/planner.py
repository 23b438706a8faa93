"""The plan of a revert: the code, amended to differ from each object only where drift is undone."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.drift.findings import Finding, Kind, Refusal
from trueup.drift.revert.additions import step_to_remove
from trueup.drift.revert.pins import override_pins, pin_choices, remainder_pins, reset_pins, sibling_pins
from trueup.drift.revert.safeguard import Safeguard
from trueup.drift.settle import is_covered
from trueup.drift.survey import Observation, Survey
from trueup.engine.changes import Action, Change
from trueup.engine.compare import alike_at
from trueup.engine.evaluation.subject import Subject
from trueup.engine.objects import decode_object
from trueup.engine.planning.deleting import is_protected
from trueup.engine.planning.hooks import Hooks, Planning
from trueup.providers.protocol import Remote
from trueup.values.likeness import is_zero
from trueup.values.paths import Path, Pin, find, overlaps, path_text
from trueup.values.value import ANYTHING, NULL, Value, null

NOT_DESTRUCTIVE = "that takes a delete or a replacement, which is never done automatically"


@dataclass
class Attempt:
    """What can be done for some findings of one object."""

    refusals: list[Refusal]
    change: Change | None = None
    """None if all are refused."""
    pins: Sequence[Pin] = ()
    overrides: bool = False
    """Whether it turns on the switch that overrides other writers."""
    completes: bool = False
    """Whether it creates only what the object has lost, so that the stored object is right as it is."""


@dataclass
class ObjectReverter:
    """Asks the provider how to undo one object's drift. Both a revert and the advice go by its answer."""

    survey: Survey
    safeguard: Safeguard
    destructive: bool = True

    def obstacle(self, finding: Finding) -> str | None:
        """What refuses a finding before the provider is asked."""
        seen = self.survey.observations.get(finding.address)
        if finding.importable:
            if not self.destructive:
                return NOT_DESTRUCTIVE
        elif seen is None or seen.subject is None:
            return "the code no longer has this object, so there is nothing to go back to"
        elif finding.path and not finding.code.is_wholly_known:
            return "the code's value depends on changes that are not yet applied"
        elif finding.kind is Kind.CONFLICT and seen.is_partial:
            return "the code has changed this list too, so what it has lost may no longer be wanted"
        elif finding.kind is Kind.CONFLICT and (outer := seen.edited_around(finding.path or ())):
            return (
                f"the code has changed {path_text(outer).lstrip('.')} as a whole, so its value for this part "
                f'can\'t be told. Use "{self.safeguard.apply_command}"'
            )
        elif finding.kind is Kind.DELETED and (place := self._other_secret(seen)):
            return (
                f"it had another value for the secret {path_text(place[:1]).lstrip('.')} than the code has "
                f'now. Give the variables that the apply had, or use "{self.safeguard.apply_command}"'
            )
        elif step := step_to_remove(seen, finding):
            return step
        # An unmanaged object was made by no apply, and is deleted through the provider that found it.
        return self.safeguard.provider_doubt(seen) if seen else None

    def _other_secret(self, seen: Observation) -> Path | None:
        """Where the code has another secret than an object that has left the state had, which is lost."""
        departures = self.survey.departures.get(seen.address, ()) if seen.stored.is_null else ()
        for place in (place for departure in departures for place in departure.secret_paths):
            values = seen.code_at(place), find(seen.state, place) or NULL, find(seen.from_live, place) or NULL
            if values[0].is_present and not any(
                value.is_wholly_known and departure.had_secret(place, value)
                for departure in departures
                for value in values
            ):
                return place
        return None

    async def attempt(self, planning: Planning, subject: Subject, findings: Sequence[Finding]) -> Attempt:
        """The way that undoes the most of them. `subject` stays as it is."""
        seen, attempts = self.survey.observations[subject.address], []
        for pins in pin_choices(seen, [finding.path for finding in findings if finding.path]):
            attempts.append(await self._attempt_with(planning, replace(subject), findings, pins))
            if not attempts[-1].refusals:
                break
        return min(attempts, key=lambda attempt: len(attempt.refusals))

    async def _attempt_with(
        self, planning: Planning, subject: Subject, findings: Sequence[Finding], pins: Sequence[Pin]
    ) -> Attempt:
        seen = self.survey.observations[subject.address]
        try:
            paths = [finding.path for finding in findings if finding.path]
            override, remainder = override_pins(seen), remainder_pins(seen, paths)
            switches = [*override, *reset_pins(seen, paths)]
            subject.pins = [*pins, *sibling_pins(self.survey, seen, paths), *switches, *remainder]
            change = await self._planned(planning, subject, findings)
        except TrueupError as problem:
            reason = f"it could not be planned: {subject.place(problem.diagnostics)[0].summary}"
            return Attempt([Refusal(finding, reason) for finding in findings])
        amended = replace(seen, subject=subject)
        refusals = list(self._refused(amended, findings, change, [path for path, _ in switches]))
        if len(refusals) == len(findings):
            return Attempt(refusals)
        return Attempt(refusals, change, subject.pins, bool(override), bool(remainder))

    async def _planned(self, planning: Planning, subject: Subject, findings: Sequence[Finding]) -> Change:
        seen = self.survey.observations[subject.address]
        subject.configure()
        connection = await planning.providers.for_subject(subject)
        prior = Remote(null(seen.schema.block.type))
        paths = [finding.path for finding in findings if finding.path]
        # An edited file is written anew, but only replacing it changes its mode.
        if not (seen.live.is_null or seen.is_partial or (seen.edited and paths == [(seen.edited,)])):
            known = await planning.refresher.get(ObjectAddress(subject.address), connection.address)
            prior = Remote(seen.due_for_rewrite(paths), known.private, seen.identity or known.identity)
        if planning is self.survey.planning and not subject.pins and not seen.reads_as_gone:
            surveyed = self._surveyed.get(subject.address)
            if surveyed and surveyed.before == prior.value:
                return surveyed  # The provider has just answered this very question.
        diff = await planning.diff_from(subject, prior)
        return Change(
            subject.address,
            connection.address,
            diff.action,
            prior.value,
            diff.after,
            reason=diff.reason,
            replace_paths=diff.replace_paths,
            private=diff.planned.private,
            before_identity=prior.identity,
            after_identity=diff.planned.identity,
        )

    @cached_property
    def _surveyed(self) -> Mapping[Instance, Change]:
        changes = self.survey.plan.changes
        return {change.address: change for change in changes if not (change.deposed or change.reason)}

    def _refused(
        self, seen: Observation, findings: Sequence[Finding], change: Change, switches: Sequence[Path]
    ) -> Iterator[Refusal]:
        """The provider's plan is the proof that the revert does what was asked, and no more."""
        assert seen.subject
        reason = self.safeguard.provisioner_doubt(seen) if change.action.creates else None
        if change.action is Action.CREATE:
            yield from (Refusal(finding, reason) for finding in findings if reason)
            return
        paths = [finding.path for finding in findings if finding.path]
        besides = [
            path
            for path in seen.pending(change.after, seen.live)
            if not (is_covered(seen, path, paths) or overlaps(path, switches))
            and seen.code_at(path).is_wholly_known
        ]
        if change.action.replaces and not self.destructive:
            reason = NOT_DESTRUCTIVE
        elif change.action.forgets:
            reason = "that takes a replacement, and with destroy = false the changed object would stay"
        elif change.action.replaces and is_protected(seen.subject.node.block, seen.subject.frame):
            reason = "that takes a replacement, and the block has prevent_destroy"
        elif edited := _edited_for_rewrite(seen, paths):
            reason = (
                f"the code has an edit to {edited[0]} that is not yet applied, and an apply writes it anew"
            )
        elif besides:
            reason = f"the provider would also change {path_text(besides[0]).lstrip('.')}"
        for finding in findings:
            if reason:
                yield Refusal(finding, reason)
            elif not change.action.replaces and _is_untouched(seen, change, finding.path or ()):
                yield Refusal(finding, "the provider plans no change for it")


@dataclass
class Reverter(Hooks):
    """An instance that is not reverted has the value that the state gives it, here and in the apply."""

    objects: ObjectReverter
    selected: Mapping[Instance, Sequence[Finding]]
    attempts: dict[Instance, Attempt] = field(default_factory=dict)

    plans_imports = False

    async def instance(self, subject: Subject, usual: Callable[[], Awaitable[Value]]) -> Value:
        if subject.address.resource.mode is not Mode.MANAGED:
            return await usual()
        if findings := self.selected.get(subject.address):
            attempt = await self.objects.attempt(self.planning, subject, findings)
            self.attempts[subject.address] = attempt
            if attempt.change:
                subject.pins = self.planning.plan.pins[subject.address] = attempt.pins
                subject.configure()
                self.planning.add(attempt.change)
                return attempt.change.after
        stored = self.objects.survey.stored.objects.get(ObjectAddress(subject.address))
        return decode_object(stored, subject.node.schema) if stored else ANYTHING

    async def surplus(self, address: ObjectAddress, usual: Callable[[], Awaitable[None]]) -> None:
        """What the code no longer has stays until an apply."""


def _edited_for_rewrite(seen: Observation, paths: Sequence[Path]) -> list[str]:
    """A rewrite sends the code's write-only values, so it can't hold back an edit to their version."""
    names = (name for telltale in filter(None, map(seen.telltale_at, paths)) for name in telltale.rewrite)
    return [name for name in names if not alike_at(seen.schema.block, seen.from_state, seen.state, (name,))]


def _is_untouched(seen: Observation, change: Change, path: Path) -> bool:
    """What is unset in a block may follow from another change to it, as a node port does from a type.

    Only reading the object after the apply can tell.
    """
    if seen.telltale_at(path):
        return change.action is Action.NOOP
    follows = len(path) > 2 and is_zero(seen.code_at(path))
    return seen.agrees(change.after, seen.live, path) and (
        not follows or alike_at(seen.schema.block, change.after, seen.live, path[:1])
    )
