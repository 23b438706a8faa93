"""Judges a trial beside the plan from before the edits: the drift must be gone, and nothing else changed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ModuleInstance, ObjectAddress, Resource
from trueup.base.diagnostics import TrueupError
from trueup.drift.adopt.dangling import newly_failing
from trueup.drift.adopt.described import Layered, Mirrored, description_in
from trueup.drift.adopt.reach import lost_reach
from trueup.drift.adopt.unknowns import hidden_changes
from trueup.drift.findings import Finding, Kind
from trueup.drift.settle import by_address
from trueup.editing.origins.evaluator import Evaluator
from trueup.editing.origins.likeness import altered_places
from trueup.editing.origins.rendered import rendering_of
from trueup.engine.changes import Action, Change, Status
from trueup.engine.evaluation.subject import Subject
from trueup.engine.planning.imports import import_requests
from trueup.engine.planning.triggers import named_by
from trueup.engine.trial import Fence, Trial
from trueup.schema import Block
from trueup.values.likeness import differing, is_empty
from trueup.values.paths import Keys, part_at, path_keys, within
from trueup.values.value import ANY_EPHEMERAL, ANYTHING, NULL, Value, tuple_of

_VERBS = {Action.CREATE: "create", Action.DELETE: "destroy", Action.FORGET: "forget"}


class Fault(NamedTuple):
    reason: str
    """A sentence, on the edit as "it"."""
    address: Instance | None = None
    finding: Finding | None = None
    """The one whose drift is still there."""
    reconfigured: tuple[Keys, ...] = ()
    """Where the configuration of `address` changed, though it should not have."""


def keys_of(finding: Finding) -> Keys:
    return path_keys(finding.path or ())


@dataclass
class Verdict:
    before: Trial
    after: Trial
    selected: Collection[Finding]
    """All whose drift may go. One edit can settle several."""
    edits_values: bool
    """False when the edits are to `ignore_changes`."""

    @property
    def fence(self) -> Fence | None:
        return None if self._removes else Fence(self.before, {*self._selected, *self._renderers})

    @cached_property
    def _renderers(self) -> set[Instance]:
        """The data sources that only work out a text. They may change, as a local value may."""
        return {address for address, subject in self.before.subjects.items() if rendering_of(subject.node)}

    @cached_property
    def _removes(self) -> bool:
        return any(finding.kind is Kind.DELETED for finding in self.selected)

    def faults(self, tried: Collection[Finding]) -> Iterator[Fault]:
        for finding in tried:
            if not self.is_settled(finding):
                yield Fault(
                    "A plan would still show the difference after the edit.", finding.address, finding
                )
        removes = self._removes
        for address in self.before.changes | self.after.changes:
            old, new = self.before.changes.get(address), self.after.changes.get(address)
            if old and new:
                yield from self._changed(old, new, removes)
            elif new and new.importing is None:
                yield _would(new)
            elif old and not any(finding.kind is Kind.DELETED for finding in self._selected_at(old.address)):
                yield Fault(f"It would also take {old.address} out of the code.", old.address)
        if removes:
            yield from self._emptied_triggers(tried)
            yield from self._stranded_imports(tried)
            for name in newly_failing(self.before, self.after):
                yield Fault(f"It would break {name}, which still reads the object.")
        else:
            yield from self._bystanders()
        if self.edits_values:
            yield from self._lost_reach({finding.address for finding in tried if finding.path})
        failed = _failed_checks(self.before)
        yield from (
            Fault(f"A condition of {address} would fail.") for address in _failed_checks(self.after) - failed
        )

    def _emptied_triggers(self, tried: Collection[Finding]) -> Iterator[Fault]:
        """trueup plans a `replace_triggered_by` whose block has no instances, but the other tools fail."""
        emptied: dict[tuple[ModuleInstance, Resource], Instance] = {}
        for address, subject in self.after.subjects.items():
            for expr in () if subject.config.is_null else subject.node.block.replace_triggered_by:
                node = named_by(expr, subject).node
                if (expansion := subject.frame.expansions.get(node)) and not expansion.items:
                    emptied[address.module, node.block.address] = address
        for finding in tried:
            if user := emptied.get((finding.address.module, finding.address.resource)):
                reason = (
                    f"The replace_triggered_by of {user} would name a block with no instances, which fails "
                    "a plan by Terraform or OpenTofu. Take it out of that list first."
                )
                yield Fault(reason, finding.address, finding)

    def _stranded_imports(self, tried: Collection[Finding]) -> Iterator[Fault]:
        """A trial misses these where the provider still gives a blank for the object that is gone."""
        root, gone = self.after.root, {one.address: one for one in tried if one.kind is Kind.DELETED}
        for block in root.module.config.module.imports:
            for address, _ in import_requests(block, root):
                if address in gone:
                    place = f"{block.to.span.source.name}:{block.to.span.line}"
                    reason = f"The import block at {place} would have no target. Take it out first."
                    yield Fault(reason, address, gone[address])

    def _lost_reach(self, edited: set[Instance]) -> Iterator[Fault]:
        evaluator = Evaluator()
        for address in sorted(edited | self._renderers, key=Instance.sort_key):
            old, new = self.before.subjects.get(address), self.after.subjects.get(address)
            if old and new and old.config != new.config:
                yield from (Fault(reason, address) for reason in lost_reach(old, new, evaluator))

    def _bystanders(self) -> Iterator[Fault]:
        """What a plan doesn't show: unknown values, and the arguments of data sources and provisioners."""
        for address, new in self.after.subjects.items():
            old = self.before.subjects.get(address)
            if old is None or old.config.is_null or new.config.is_null:
                continue
            own = {keys_of(finding)[0] for finding in self._selected_at(address) if finding.path}
            if address in self._renderers and old.config.is_wholly_known:
                continue
            for name in hidden_changes(old, new):
                if name not in own:
                    yield Fault(f"It might also change {address}.{name}, which is not known until an apply.")
            if address.resource.mode is not Mode.MANAGED:
                if places := altered_places(old.config, new.config):
                    yield Fault(f"It would also change {address}.", address, reconfigured=places)
            elif new.node.provisioners and altered_places(_provisioning(old), _provisioning(new)):
                yield Fault(f"It would also change a provisioner of {address}.")

    def is_settled(self, finding: Finding) -> bool:
        if finding.importable and self.edits_values:
            return any(
                self._imports_cleanly(change, finding)
                for change in self._imports.get(finding.importable.id, ())
            )
        change = self.after.changes.get(ObjectAddress(finding.address))
        if finding.kind is Kind.DELETED or change is None:
            return change is None and finding.kind is Kind.DELETED
        if described := self._description(finding):
            return not change.action.replaces and described.is_met(*self._configs(finding.address))
        keys = keys_of(finding)
        if self.edits_values and not _differs_at(*self._configs(finding.address), keys):
            return False
        if change.action is Action.UPDATE and not any(differing(change.before, change.after)):
            return False  # Only null against empty is left, and this provider minds.
        return not _differs_at(change.before, change.after, keys)

    def _description(self, finding: Finding) -> Mirrored | Layered | None:
        return description_in(self.before, finding) if self.edits_values else None

    def _places(self, findings: Iterable[Finding]) -> list[Keys]:
        """Where the configuration changes to settle some findings."""
        places: list[Keys] = []
        for finding in findings:
            described = self._description(finding)
            places += described.places if described else [keys_of(finding)]
        return places

    def comes_along(self, finding: Finding) -> bool:
        """Whether the edits for other findings settle one, as for a value that refers to another resource."""
        return self.edits_values and self._may_change(finding)

    def follow_ons(self) -> list[Change]:
        """The updates that the edits bring about."""
        return [
            new
            for address, new in self.after.changes.items()
            if new.action is Action.UPDATE
            and (new.importing is not None or self._is_reconfigured(address.instance))
        ]

    def _is_reconfigured(self, address: Instance) -> bool:
        settled = self._places(finding for finding in self._selected_at(address) if finding.path)
        before, after = self._configs(address)
        lasting = (
            keys for keys in differing(before, after) if not part_at(after, keys).flags & ANY_EPHEMERAL
        )
        return any(not _is_under(keys, settled) for keys in lasting)

    def _changed(self, old: Change, new: Change, removes: bool) -> Iterator[Fault]:
        before, after = self._configs(new.address)
        if before == after and old.action is new.action and old.after == new.after:
            return
        if removes and new.action in (Action.NOOP, Action.UPDATE):
            return
        if after.is_null and not before.is_null:
            yield _would(new)
            return
        own = [
            finding for finding in self._selected_at(new.address) if finding.path and not finding.importable
        ]
        tried = [keys_of(finding) for finding in own]
        allowed = self._places(finding for finding in own if self._may_change(finding))
        if known := tuple(keys for keys in altered_places(before, after) if not _is_under(keys, allowed)):
            yield Fault(f"It would also change {new.address}.", new.address, reconfigured=known)
        elif new.action not in (old.action, Action.NOOP, Action.UPDATE):
            yield _would(new)
        elif new.action is not Action.NOOP and not any(map(self._description, own)):
            for keys in differing(old.after, new.after):
                # An update leaves computed values open, some of which a replacement would have fixed.
                is_open = old.action.replaces and not part_at(new.after, keys).is_known
                if _differs_at(new.before, new.after, keys) and not is_open and not _is_under(keys, tried):
                    name = ".".join(map(str, keys))
                    yield Fault(f"It would also change {name} of {new.address}.", new.address)
                    return

    def _may_change(self, finding: Finding) -> bool:
        is_secret = finding.brings_secret and finding.path is not None and self.edits_values
        return not is_secret and self.is_settled(finding)

    def _configs(self, address: Instance) -> tuple[Value, Value]:
        before, after = (trial.subjects.get(address) for trial in (self.before, self.after))
        return before.config if before else NULL, after.config if after else NULL

    def _selected_at(self, address: Instance) -> list[Finding]:
        return self._selected.get(address, [])

    @cached_property
    def _selected(self) -> dict[Instance, list[Finding]]:
        return by_address(self.selected)

    @cached_property
    def _imports(self) -> dict[str | Value, list[Change]]:
        imports: dict[str | Value, list[Change]] = {}
        for change in self.after.changes.values():
            if change.importing is not None:
                imports.setdefault(change.importing, []).append(change)
        return imports

    def _imports_cleanly(self, change: Change, finding: Finding) -> bool:
        assert finding.importable
        subject = self.after.subjects[change.address]
        return (
            (change.provider, change.address.resource.type)
            == (finding.importable.provider, finding.importable.address.resource.type)
            and change.action in (Action.NOOP, Action.UPDATE)
            and not altered(subject.node.schema.block, subject.config, change.before, change.after)
        )


def altered(shape: Block, config: Value, live: Value, planned: Value) -> set[str]:
    """The arguments that a plan would change on an imported object.

    The provider's own additions don't count: its default tags, and defaults that an import can't read.
    """

    def is_addition(keys: Keys) -> bool:
        attribute = shape.attributes.get(str(keys[0]))
        is_computed = attribute is not None and attribute.computed
        return is_empty(part_at(config, keys)) and (is_computed or part_at(live, keys).is_null)

    return {str(keys[0]) for keys in differing(live, planned) if not is_addition(keys)}


def _provisioning(subject: Subject) -> Value:
    decoders = [
        decoder
        for call in subject.node.provisioners
        for decoder in (call.decoder, call.connection)
        if decoder
    ]
    try:
        return tuple_of([decoder.decode(subject.with_self(ANYTHING)) for decoder in decoders])
    except TrueupError:
        return ANYTHING


def _would(change: Change) -> Fault:
    verb = _VERBS.get(change.action, "replace")
    return Fault(f"A plan would then {verb} {change.address}.", change.address)


def _differs_at(first: Value, second: Value, keys: Keys) -> bool:
    holders = [part_at(side, keys[:-1]) for side in (first, second)]
    if not all(holder.is_known for holder in holders):
        return any(holder.is_known for holder in holders)
    return any(place[:1] in ((), keys[-1:]) for place in differing(holders[0], holders[1]))


def _is_under(keys: Keys, paths: Collection[Keys]) -> bool:
    return any(within(keys, path) for path in paths)


def _failed_checks(trial: Trial) -> set[str]:
    """A `check` block only ever warns, so it has no say."""
    results = [result for result in trial.plan.checks if result.kind != "check"]
    return {
        checked.address for result in results for checked in result.objects if checked.status is Status.FAIL
    }
