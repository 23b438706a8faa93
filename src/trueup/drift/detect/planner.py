"""A plan that keeps the code, the state and the real object of each instance apart."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import TrueupError
from trueup.config.settings.file import Drift
from trueup.drift.detect.baselines import go_back
from trueup.drift.detect.divisible import what_is_left
from trueup.drift.detect.files import edited_file, with_real_mode
from trueup.drift.detect.parts import EarlyLookups
from trueup.drift.survey import Observation, SurveyOptions
from trueup.engine.calls.gate import Connection
from trueup.engine.changes import Action, Change, Reason
from trueup.engine.evaluation.subject import Subject
from trueup.engine.objects import decode_object, encode_object
from trueup.engine.planning.diff import Diff
from trueup.engine.planning.hooks import Hooks, Planning
from trueup.engine.planning.proposal import propose
from trueup.providers.protocol import Remote
from trueup.run.baseline.departures import is_alike_at
from trueup.run.baseline.record import Departures, Entries, located
from trueup.schema import ResourceSchema
from trueup.values.equality import same
from trueup.values.likeness import alike
from trueup.values.paths import find, marked_paths, put_or_drop
from trueup.values.types import STRING
from trueup.values.value import NULL, Value, null


class Surveyor(Hooks):
    """Each instance's value is what it would be had it not drifted, so that drift is found only once."""

    protects = plans_actions = False
    # A condition that drift has broken must not hide that drift.
    conditions_stop = False

    def __init__(
        self,
        options: SurveyOptions,
        records: Sequence[Entries] = (),
        settings: Drift | None = None,
        on_suspicion: Callable[[Observation], None] | None = None,
    ) -> None:
        """`records` are those of hand changes, the oldest first."""
        self._records = records
        self._settings = settings
        self._on_suspicion = on_suspicion
        self.departures: Departures = {}
        self._options = options
        self.observations: dict[Instance, Observation] = {}
        self._latest: dict[Instance, Change] = {}
        self._refused: dict[Instance, tuple[ProviderConfig, Remote]] = {}

    def start(self, planning: Planning) -> None:
        super().start(planning)
        self.early = EarlyLookups(planning, self._options)
        for entries in self._records:
            for address, own in located(entries, planning.plan.previous_state, planning.run.config).items():
                self.departures.setdefault(address, []).extend(own)

    async def finish(self) -> None:
        await self.early.finish()

    def note_change(self, change: Change) -> bool:
        self._latest[change.address] = change
        # No data source need wait for an update that will never be applied.
        return change.action is not Action.UPDATE

    async def instance(self, subject: Subject, usual: Callable[[], Awaitable[Value]]) -> Value:
        try:
            value = await usual()
        except TrueupError:
            stand_in = await self._despite_refusal(subject) if subject.address in self._refused else None
            if stand_in is None:
                raise
            value = stand_in
        if subject.address.resource.mode is Mode.MANAGED:
            return await self._without_drift(subject, value)
        stored = self.planning.plan.previous_state.objects.get(ObjectAddress(subject.address))
        is_deferred = subject.address.resource.mode is Mode.DATA and not value.is_wholly_known
        if is_deferred and stored and subject.config.is_wholly_known:
            return decode_object(stored, subject.node.schema)
        return value

    async def difference(
        self,
        subject: Subject,
        connection: Connection,
        prior: Remote,
        force: Reason | None,
        usual: Callable[[], Awaitable[Diff]],
    ) -> Diff:
        try:
            return await usual()
        except TrueupError:
            self._refused[subject.address] = connection.address, prior
            raise

    async def _despite_refusal(self, subject: Subject) -> Value | None:
        """If a hand change is why the provider refused to plan, the plan from the baseline stands in."""
        provider, prior = self._refused[subject.address]
        seen = self._observe(subject.address, provider, subject.node.schema, prior.value)
        for departure in reversed(self.departures.get(subject.address, ())):
            seen.state = departure.undone(seen.schema.block, seen.state)
        if seen.state.is_null or seen.live.is_null or not seen.hand_changes():
            return None
        planned = (await self.planning.diff_from(subject, prior._replace(value=seen.state))).after
        self._latest[subject.address] = Change(
            subject.address, provider, Action.UPDATE, prior.value, planned, before_identity=prior.identity
        )
        return planned

    async def _without_drift(self, subject: Subject, planned: Value) -> Value:
        change = self._latest[subject.address]
        seen = self._observe(subject.address, change.provider, subject.node.schema, change.before)
        seen.subject, seen.from_state, seen.from_live = subject, planned, planned
        seen.identity = change.before_identity
        await go_back(seen, self.departures.get(subject.address, ()), partial(self._plan_from, subject))
        if seen.live.is_present and any(
            not is_alike_at(seen.stored, seen.live, one.path) for one in seen.departures
        ):
            change = await self._read_from_baseline(seen, subject, change)
            planned = seen.from_live
        type = subject.address.resource.type
        if seen.live.is_null and seen.stored.is_null and seen.state.is_present:
            await self._look_for_dropped(seen, subject)
            if seen.is_back:
                change, planned = replace(change, action=Action.UPDATE), seen.from_live
        if seen.state.is_present and seen.live.is_present and seen.knowledge.is_gone(type, seen.live):
            seen.live = null(seen.live.type)
        if seen.live.is_null and not seen.state.is_null and type not in seen.knowledge.expiring:
            self._look_for_file(seen, subject)
            await self._look_for_remainder(seen, subject)
            seen.from_state = await self._plan_from(subject, seen.state)
            # The secrets of an object that has left the state are lost, so what refers to it can't be told.
            value = planned if seen.stored.is_null and _lacks_secrets(seen) else seen.from_state
        elif seen.state.is_null or seen.live.is_null or not _needs_second_plan(seen, change):
            value = planned
            if change.action is Action.NOOP and not seen.state.is_null:
                seen.from_state = seen.state
        else:
            seen.from_state = await self._plan_from(subject, seen.state)
            seen.revealed = _revealed(seen)
            await self._overlook_spellings(seen, subject)
            value = planned if change.action is Action.NOOP else seen.from_state
        self._look_at_mode(seen, subject)
        self.observations[subject.address] = seen
        self.early.start(seen)
        has_moved = seen.state.is_present and seen.live is not seen.state
        if self._on_suspicion and has_moved and change.action is not Action.NOOP:
            self._on_suspicion(seen)
        return value

    async def _read_from_baseline(self, seen: Observation, subject: Subject, change: Change) -> Change:
        """Read an object again as if no refresh had touched its state, and give the change that follows.

        What some providers report depends on what they are told was there, such as the first table whose
        grants differ from it. Told the changed value, they would report the object as put back.
        """
        planning, address = self.planning, ObjectAddress(subject.address)
        stored = planning.plan.prior_state.objects[address]
        read = await self._read(subject, Remote(seen.state, stored.private, seen.identity))
        if read.value.is_null or not seen.differences(seen.live, read.value):
            return change
        seen.live = read.value
        seen.from_live = await self._plan_from(subject, seen.live)
        attributes = encode_object(read, seen.schema, seen.provider).attributes
        planning.plan.prior_state.objects[address] = stored._replace(attributes=attributes)
        return replace(change, action=Action.UPDATE)

    async def _look_for_dropped(self, seen: Observation, subject: Subject) -> None:
        """Read an object that a refresh took out of the state, since it may have been made again by hand."""
        if seen.address.resource.type in seen.knowledge.files:
            return
        # Without its secrets and its private data a read may fail, and then it counts as still gone.
        with suppress(TrueupError):
            read = await self._read(subject, Remote(seen.state))
            if not seen.knowledge.is_gone(seen.address.resource.type, read.value):
                seen.is_back, seen.live, seen.identity = True, read.value, read.identity
                seen.from_state = seen.from_live = await self._plan_from(subject, seen.live)
                encoded = encode_object(read, seen.schema, seen.provider)
                self.planning.plan.prior_state.objects[ObjectAddress(subject.address)] = encoded

    async def _read(self, subject: Subject, known: Remote) -> Remote:
        planning, address = self.planning, ObjectAddress(subject.address)
        connection = await planning.providers.for_subject(subject)
        meta = planning.providers.meta(subject, connection)
        async with planning.gate.turn(connection, subject.address, "refresh") as turn:
            return await planning.refresher.read(address, turn, known, marked_paths(known.value), meta)

    async def surplus(self, address: ObjectAddress, usual: Callable[[], Awaitable[None]]) -> None:
        if address.instance.resource.mode is Mode.MANAGED and address.deposed is None:
            provider = self.planning.refresher.provider_of(address)
            live = await self.planning.refresher.get(address, provider)
            schema = self.planning.plan.schema(provider, address.instance)
            seen = self._observe(address.instance, provider, schema, live.value)
            await go_back(seen, self.departures.get(address.instance, ()), _without_code)
            self.observations[address.instance] = seen

    def _observe(
        self, address: Instance, provider: ProviderConfig, schema: ResourceSchema, live: Value
    ) -> Observation:
        stored = self.planning.plan.previous_state.objects.get(ObjectAddress(address))
        if stored is None:
            state = NULL
        elif (now := self.planning.plan.prior_state.objects.get(ObjectAddress(address))) and (
            now.attributes == stored.attributes
        ):
            state = live
        else:
            state = decode_object(stored, schema)
        return Observation(
            address, provider, schema, None, state, live, NULL, NULL, stored=state, settings=self._settings
        )

    async def _overlook_spellings(self, seen: Observation, subject: Subject) -> None:
        """Take a value that the provider has only spelt anew into the baseline, where the code has an edit.

        Usually the code's own plan shows that two spellings mean the same. It can't if it has a third value.
        """
        doubtful = {
            path: old
            for path in seen.hand_changes()
            if (old := find(seen.state, path))
            and old.type is STRING
            and old.data
            and not seen.echoed(path)
            and not seen.agrees(seen.from_state, seen.state, path)
            and not seen.agrees(seen.from_live, seen.live, path)
        }
        if not doubtful:
            return
        config = subject.config
        for path, old in doubtful.items():
            config = put_or_drop(config, path, old)
        unedited = await self._plan_from(replace(subject, config=config), seen.live)
        for path, old in doubtful.items():
            live = find(seen.live, path)
            if live and find(config, path) == old and find(unedited, path) == live:
                seen.state = put_or_drop(seen.state, path, live)

    def _look_for_file(self, seen: Observation, subject: Subject) -> None:
        file = seen.knowledge.files.get(seen.address.resource.type)
        if found := file and edited_file(self.planning.run.workdir, file, seen.state):
            if not seen.differences(seen.state, found[1]) and same(
                seen.state.data["id"], found[1].data["id"]
            ):
                # It was put back after a refresh had taken it out of the state.
                seen.state, seen.departures = seen.stored, []
                return
            seen.edited, seen.live = found
            # The provider has no plan for an edited file but to write it anew.
            seen.from_live = _as_written(subject, seen.live)
            self._keep_as_refreshed(seen)

    async def _look_for_remainder(self, seen: Observation, subject: Subject) -> None:
        if left := await what_is_left(seen.address.resource.type, seen.state, partial(self._read, subject)):
            seen.is_partial, seen.live = True, left
            seen.from_live = await self._plan_from(subject, left)
            # Otherwise what is left would pass for an addition to the parent, and a revert would delete it.
            self._keep_as_refreshed(seen)

    def _keep_as_refreshed(self, seen: Observation) -> None:
        """Put an object among the refreshed ones, though its provider read it as gone."""
        address, plan = ObjectAddress(seen.address), self.planning.plan
        found = encode_object(Remote(seen.live), seen.schema, seen.provider)
        stored = plan.previous_state.objects.get(address, found)
        plan.prior_state.objects[address] = stored._replace(attributes=found.attributes)

    def _look_at_mode(self, seen: Observation, subject: Subject) -> None:
        file = seen.knowledge.files.get(seen.address.resource.type)
        if file and seen.live.is_present and seen.state.is_present:
            seen.live = with_real_mode(self.planning.run.workdir, file, seen.live, seen.code)

    async def _plan_from(self, subject: Subject, value: Value) -> Value:
        """What the provider would make of the code if the object had this value."""
        stored = self.planning.plan.previous_state.objects.get(ObjectAddress(subject.address))
        prior = Remote(
            value, stored.private if stored else b"", self._latest[subject.address].before_identity
        )
        try:
            return (await self.planning.diff_from(subject, prior)).after
        except TrueupError:
            # A provider may consult the real object, and balk at a past one. The code then stands as written.
            return _as_written(subject, value)


def _as_written(subject: Subject, value: Value) -> Value:
    return propose(subject.node.schema.block, value.deeply_unmarked(), subject.config.deeply_unmarked())


async def _without_code(value: Value) -> Value:
    return NULL


def _lacks_secrets(seen: Observation) -> bool:
    places = (place for departure in seen.departures for place in departure.secret_paths)
    return any((find(seen.state, place) or NULL).is_null for place in places)


def _needs_second_plan(seen: Observation, change: Change) -> bool:
    if same(seen.state, seen.live):
        return False
    filled = seen.knowledge.filled.get(seen.address.resource.type, {})
    return change.action is not Action.NOOP or any(
        path[0] not in filled or seen.code_at(path[:1]).data
        for path in seen.differences(seen.state, seen.live)
    )


def _revealed(seen: Observation) -> frozenset[str]:
    """The computed attributes that a plan would write over, where their change is its only cause."""
    if seen.hand_changes() or not (seen.from_state.is_wholly_known and alike(seen.from_state, seen.state)):
        return frozenset()
    return frozenset(
        name
        for name, live in seen.live.data.items()
        if not alike(seen.state.data[name], live) and not same(seen.from_live.data[name], live)
    )
