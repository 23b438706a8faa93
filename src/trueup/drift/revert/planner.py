"""The plan of a revert: the code, amended to differ from each object only where drift is undone."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.drift.findings import Finding, Refusal
from trueup.drift.revert.safeguard import Safeguard
from trueup.drift.settle import is_covered
from trueup.drift.survey import Observation, Survey
from trueup.engine.changes import Action, Change
from trueup.engine.compare import alike_at
from trueup.engine.evaluation.subject import Subject
from trueup.engine.objects import decode_object
from trueup.engine.planning.hooks import Hooks
from trueup.engine.shapes import configurable
from trueup.providers.protocol import Remote
from trueup.values.likeness import is_zero
from trueup.values.paths import Path, Pin, find, overlaps, path_text, put_or_drop
from trueup.values.types import BOOL
from trueup.values.value import ANYTHING, Value, null

NOT_DESTRUCTIVE = "that takes a delete or a replacement, which is never done automatically"


class Reverter(Hooks):
    """An instance that is not reverted has the value that the state gives it, here and in the apply."""

    plans_imports = False

    def __init__(
        self,
        survey: Survey,
        safeguard: Safeguard,
        selected: Mapping[Instance, Sequence[Finding]],
        destructive: bool,
        refusals: list[Refusal],
    ) -> None:
        """What can't be undone is added to `refusals`."""
        self._survey = survey
        self._safeguard = safeguard
        self._selected = selected
        self._destructive = destructive
        self._refusals = refusals

    async def instance(self, subject: Subject, usual: Callable[[], Awaitable[Value]]) -> Value:
        if subject.address.resource.mode is not Mode.MANAGED:
            return await usual()
        if findings := self._selected.get(subject.address):
            seen = self._survey.observations[subject.address]
            try:
                change = await self._change(subject, seen, [each.path for each in findings if each.path])
            except TrueupError as problem:
                reason = f"it could not be planned: {subject.place(problem.diagnostics)[0].summary}"
                self._refusals += [Refusal(each, reason) for each in findings]
            else:
                refusals = list(self._refused(subject, seen, findings, change))
                self._refusals += refusals
                if len(refusals) < len(findings):
                    self.planning.plan.pins[subject.address] = subject.pins
                    self.planning.add(change)
                    return change.after
        stored = self._survey.stored.objects.get(ObjectAddress(subject.address))
        return decode_object(stored, subject.node.schema) if stored else ANYTHING

    async def surplus(self, address: ObjectAddress, usual: Callable[[], Awaitable[None]]) -> None:
        """What the code no longer has stays until an apply."""

    async def _change(self, subject: Subject, seen: Observation, paths: Sequence[Path]) -> Change:
        pins = _pins(seen, paths)
        if blocks := _block_pins(seen, paths):
            with suppress(TrueupError):  # The rest can still be undone.
                return await self._planned(subject, seen, [*pins, *blocks])
        return await self._planned(subject, seen, pins)

    async def _planned(self, subject: Subject, seen: Observation, pins: Sequence[Pin]) -> Change:
        subject.pins = pins
        subject.configure()
        connection = await self.planning.providers.for_subject(subject)
        prior = Remote(null(seen.schema.block.type))
        if not seen.live.is_null and not seen.edited:
            address = ObjectAddress(subject.address)
            known = await self.planning.refresher.get(address, connection.address)
            prior = Remote(seen.live, known.private, seen.identity or known.identity)
        found = await self.planning.diff_from(subject, prior)
        return Change(
            subject.address,
            connection.address,
            found.action,
            prior.value,
            found.after,
            reason=found.reason,
            replace_paths=found.replace_paths,
            private=found.planned.private,
            before_identity=prior.identity,
            after_identity=found.planned.identity,
        )

    def _refused(
        self, subject: Subject, seen: Observation, findings: Sequence[Finding], change: Change
    ) -> Iterator[Refusal]:
        """The provider's plan is the proof that the revert does what was asked, and no more."""
        doubt = self._safeguard.provisioner_doubt(seen) if change.action.creates else None
        if change.action is Action.CREATE:
            yield from (Refusal(finding, doubt) for finding in findings if doubt)
            return
        paths = [each.path for each in findings if each.path]
        amended = replace(seen, subject=subject)
        besides = [
            path
            for path in amended.pending(change.after, seen.live)
            if not is_covered(seen, path, paths) and amended.code_at(path).is_wholly_known
        ]
        reason = doubt
        if change.action.replaces and not self._destructive:
            reason = NOT_DESTRUCTIVE
        elif change.action.replaces and subject.node.block.prevent_destroy:
            reason = "that takes a replacement, and the block has prevent_destroy"
        elif besides:
            reason = f"the provider would also change {path_text(besides[0]).lstrip('.')}"
        for finding in findings:
            if reason:
                yield Refusal(finding, reason)
            elif not change.action.replaces and _is_untouched(amended, change, finding.path or ()):
                yield Refusal(finding, "the provider plans no change for it. Set it in the code, and apply")


def _is_untouched(seen: Observation, change: Change, path: Path) -> bool:
    """What is unset in a block may follow from another change to it, which only the apply can tell."""
    follows = len(path) > 2 and is_zero(seen.code_at(path))
    return seen.agrees(change.after, seen.live, path) and (
        not follows or alike_at(seen.schema.block, change.after, seen.live, path[:-1])
    )


def _pins(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """The values to put in place of the code's. None takes a map's key out."""
    is_created = seen.live.is_null or seen.edited
    planned, kept = (seen.from_state, seen.state) if is_created else (seen.from_live, seen.live)
    held = [path for path in seen.pending(planned, kept) if not is_covered(seen, path, paths)]
    # An echo can't be set, so it is held through what it echoes, unless that is held anyway.
    pins = [(seen.echoed(path) or path, _setting(seen, kept, path)) for path in held if seen.echoed(path)]
    pins = [(path, value) for path, value in pins if not overlaps(path, held)]
    pins += [(path, _setting(seen, kept, path)) for path in held if not seen.echoed(path)]
    # Where the code leaves a setting to the provider, only saying the old value brings it back.
    unset = [path for path in paths if not is_created and seen.agrees(seen.from_live, seen.live, path)]
    return pins + [(path, _setting(seen, seen.state, path)) for path in unset]


def _block_pins(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """A block that the code leaves to the provider has to be said whole, to bring back any part of it."""
    blocks: dict[Path, Value] = {}
    for path in paths if seen.live.is_present and not seen.edited else ():
        name = path[:1]
        if len(path) > 2 and path[0] in seen.schema.block.blocks and is_zero(seen.code_at(name)):
            old = _setting(seen, seen.state, path)
            # A provider stores 0 and "" for what is unset, and may not take them back.
            old = None if old and old.type is not BOOL and is_zero(old) else old
            if block := blocks.get(name) or _setting(seen, seen.live, name):
                blocks[name] = put_or_drop(block, path[1:], old)
    return list(blocks.items())


def _setting(seen: Observation, value: Value, path: Path) -> Value | None:
    """The part at a path, as code would set it."""
    return find(value if seen.echoed(path) else configurable(seen.schema.block, value), path)
