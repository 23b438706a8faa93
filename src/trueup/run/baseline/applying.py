"""Keeps the departures through an apply: adds what its refresh overwrites, and ends what it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import msgspec

from trueup.base.addresses import ConfigResource, Instance, Mode, ObjectAddress
from trueup.base.diagnostics import Diagnostic, TrueupError
from trueup.engine.changes import Action, Change, Plan, PlanMode
from trueup.engine.objects import decode_object
from trueup.knowledge.table import knowledge_of
from trueup.run.baseline.departures import Departure, Holds, digest, hand_changes, is_alike_at
from trueup.run.baseline.record import BaselineRecord, Departures, entries_of, located, unkept_warning
from trueup.schema import Block, Nesting
from trueup.state.format.model import State
from trueup.values.paths import find, overlaps
from trueup.values.value import NULL, Value


class BaselineKeeper:
    """Serves one apply. A record that can't be kept is a warning, and never stops it."""

    def __init__(self, record: BaselineRecord, plan: Plan, warn: Callable[[Diagnostic], None]) -> None:
        assert plan.config
        self._record, self._plan, self._warn = record, plan, warn
        self._earlier = located(record.entries, plan.previous_state, plan.config)
        self._drifted = {change.address: change for change in plan.drift if change.action is not Action.NOOP}
        self._fresh = {address: list(self._overwritten(change)) for address, change in self._drifted.items()}
        self._addresses = [
            *self._earlier,
            *(a for a, own in self._fresh.items() if own and a not in self._earlier),
        ]
        self._names: dict[ConfigResource, set[str]] = {}
        self._unread = set(plan.unread)
        self._has_warned = False

    def begin(self) -> None:
        """Store what the refresh found before the state takes it, in case the apply dies."""
        if any(self._fresh.values()):
            departures = {a: [*self._earlier.get(a, ()), *self._fresh.get(a, ())] for a in self._addresses}
            with self._warning():
                self._record.store(entries_of(departures, self._plan.previous_state, self._plan.prior_state))

    def end(self, applied: State, finished: bool) -> None:
        departures: Departures = {a: self._remaining(a, applied, finished) for a in self._addresses}
        with self._warning():
            if self._record.problem:
                self._complain(self._record.problem)
            self._record.store(entries_of(departures, self._plan.prior_state, applied))

    def _overwritten(self, drift: Change) -> Iterator[Departure]:
        shape, type = self._shape(drift), drift.address.resource.type
        knowledge = knowledge_of(drift.provider.source)
        if not drift.after.is_null:
            for path in hand_changes(shape, knowledge, type, drift.before, drift.after):
                yield Departure.between(shape, drift.before, drift.after, path, Holds.FIRMLY)
        elif type not in knowledge.expiring:
            yield Departure.between(shape, drift.before, NULL, (), Holds.FIRMLY)

    def _remaining(self, address: Instance, applied: State, finished: bool) -> list[Departure]:
        earlier, fresh = self._earlier.get(address, []), self._fresh.get(address, [])
        change, stored = self._changes.get(address), applied.objects.get(ObjectAddress(address))
        if stored is None:
            is_gone = any(departure.is_deletion for departure in (*earlier, *fresh))
            return [*earlier, *fresh] if is_gone and not (finished and self._lets_go(address)) else []
        if not (about := change or self._drifted.get(address)):
            return earlier
        prior = self._plan.prior_state.objects.get(ObjectAddress(address))
        if about.action.creates and (finished or prior is None or stored.attributes != prior.attributes):
            return []
        shape, options = self._shape(about), self._plan.options
        result = decode_object(stored, self._plan.schema(about.provider, address))
        if change:
            earlier, fresh = (
                [one for one in own if one.is_deletion or is_alike_at(change.before, result, one.path)]
                for own in (earlier, fresh)
            )
        # Without a refresh the state may be behind the object. A revert's plan, which pins values, has none.
        was_read = options.refresh and address not in self._unread
        if not was_read and (options.own_targets or not change):
            return earlier
        if change and (finished or change.action is Action.NOOP):
            fresh = [departure.holding(Holds.IF_UNSET) for departure in fresh]
            earlier = [
                self._left(departure, change) if was_read or departure.is_current(result) else departure
                for departure in earlier
            ]
        if not was_read:
            return earlier
        return _compacted(shape, [one for one in (*earlier, *fresh) if not one.is_deletion], result)

    def _left(self, departure: Departure, change: Change) -> Departure:
        """One that the apply left as it was: the code either has it now, or has no say in it."""
        if departure.is_deletion:
            return departure
        name = departure.path[0]
        is_echo = name in knowledge_of(change.provider.source).echoes_in(change.address.resource.type)
        may_be_set = is_echo or name in self._written(change)
        return departure.holding(Holds.IF_UNSET) if may_be_set else departure

    def _written(self, change: Change) -> set[str]:
        """The arguments and nested blocks that an instance's block has."""
        assert self._plan.config
        block = change.address.block
        if block not in self._names:
            config = self._plan.config.descendant(block.module)
            declared = config.module.resources.get(block.resource) if config else None
            names = self._names[block] = set[str]()
            if declared:
                blocks = self._shape(change).blocks.items()
                labels = {name: int(nested.nesting is Nesting.MAP) for name, nested in blocks}
                content = declared.body.content(labels | {"dynamic": 1})
                names.update(content.attributes)
                names.update(
                    inner.labels[0] if inner.type == "dynamic" else inner.type for inner in content.blocks
                )
        return self._names[block]

    def _lets_go(self, address: Instance) -> bool:
        """Whether an object that is missing after this apply is meant to be."""
        options = self._plan.options
        if options.mode is PlanMode.REFRESH_ONLY or options.invoke or options.own_targets:
            return False
        is_targeted = not options.targets or any(target.contains(address) for target in options.targets)
        return is_targeted and not options.excludes

    def _shape(self, change: Change) -> Block:
        return self._plan.schema(change.provider, change.address).block

    @cached_property
    def _changes(self) -> dict[Instance, Change]:
        return {
            c.address: c
            for c in self._plan.changes
            if not c.deposed and c.address.resource.mode is Mode.MANAGED
        }

    @contextmanager
    def _warning(self) -> Iterator[None]:
        try:
            yield
        except TrueupError as problem:
            self._complain(problem)

    def _complain(self, problem: TrueupError) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._warn(unkept_warning(problem))


def baselines_in(record: BaselineRecord, plan: Plan) -> dict[Instance, Value]:
    """The baselines that differ from a plan's previous state, as far as the plan alone can tell.

    A departure that is in doubt counts if the plan goes back to its old value.
    """
    assert plan.config
    departures, baselines = located(record.entries, plan.previous_state, plan.config), {}
    for change in plan.changes if departures else ():
        if change.deposed or change.after.is_null or change.address not in departures:
            continue
        schema, stored = (
            plan.schema(change.provider, change.address),
            plan.previous_state.objects.get(change.object),
        )
        value = start = decode_object(stored, schema) if stored else NULL
        for departure in reversed(departures[change.address]):
            if departure.is_deletion == value.is_null:
                older = departure.undone(schema.block, value, [change.after])
                is_sure = departure.is_deletion or (
                    departure.holds is Holds.FIRMLY and departure.is_current(value)
                )
                goes_back = departure.holds is not Holds.IF_UNSET and is_alike_at(
                    change.after, older, departure.path
                )
                value = older if is_sure or goes_back else value
        if value is not start:
            baselines[change.address] = value
    return baselines


def _compacted(shape: Block, departures: Sequence[Departure], result: Value) -> list[Departure]:
    """Joins those that follow one another at one path, and drops those whose old value is back."""
    joined: list[Departure] = []
    for departure in departures:
        near = [index for index, other in enumerate(joined) if overlaps(departure.path, [other.path])]
        if near and _continues(shape, joined[near[-1]], departure, result):
            joined[near[-1]] = msgspec.structs.replace(joined[near[-1]], seen=departure.seen)
        else:
            joined.append(departure)
    kept: list[Departure] = []
    for departure in reversed(joined):
        is_covered = overlaps(departure.path, [later.path for later in kept])
        if is_covered or departure.undone(shape, result) is not result:
            kept.insert(0, departure)
    return kept


def _continues(shape: Block, first: Departure, second: Departure, result: Value) -> bool:
    if first.steps != second.steps:
        return False
    if (first.old, first.secrets) == (second.old, second.secrets):
        return first.holds in (Holds.FIRMLY, second.holds)
    if first.old == "null" and not first.secrets:
        return False  # It may be only a default that the provider filled in, which a check will overlook.
    if first.holds is second.holds is Holds.IF_UNSET:
        return True
    whole_secret = [hidden for steps, hidden in second.secrets if not steps]
    between = whole_secret[0] if whole_secret else digest(find(second.undone(shape, result), second.path))
    return first.seen == between and first.holds is Holds.FIRMLY
