"""A plan that keeps the code, the state and the real object of each instance apart."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.files import edited_file
from trueup.drift.survey import Observation
from trueup.engine.changes import Action, Change
from trueup.engine.evaluation.subject import Subject
from trueup.engine.objects import decode_object, encode_object
from trueup.engine.planning.hooks import Hooks
from trueup.engine.planning.proposal import propose
from trueup.providers.protocol import Remote
from trueup.schema import ResourceSchema
from trueup.values.equality import same
from trueup.values.value import NULL, Value


class Surveyor(Hooks):
    """Each instance's value is what it would be had it not drifted, so that drift is found only once."""

    protects = plans_actions = False
    # A condition that drift has broken must not hide that drift.
    conditions_stop = False

    def __init__(self) -> None:
        self.observations: dict[Instance, Observation] = {}
        self._latest: dict[Instance, Change] = {}

    def note_change(self, change: Change) -> bool:
        self._latest[change.address] = change
        # No data source need wait for an update that will never be applied.
        return change.action is not Action.UPDATE

    async def instance(self, subject: Subject, usual: Callable[[], Awaitable[Value]]) -> Value:
        value = await usual()
        if subject.address.resource.mode is Mode.MANAGED:
            return await self._without_drift(subject, value)
        stored = self.planning.plan.previous_state.objects.get(ObjectAddress(subject.address))
        is_deferred = subject.address.resource.mode is Mode.DATA and not value.is_wholly_known
        if is_deferred and stored and subject.config.is_wholly_known:
            return decode_object(stored, subject.node.schema)
        return value

    async def _without_drift(self, subject: Subject, planned: Value) -> Value:
        change = self._latest[subject.address]
        seen = self._observe(subject.address, change.provider, subject.node.schema, change.before)
        seen.subject, seen.from_state, seen.from_live = subject, planned, planned
        seen.identity = change.before_identity
        type = subject.address.resource.type
        if seen.live.is_null and not seen.state.is_null and type not in seen.knowledge.expiring:
            self._look_for_file(seen, subject)
            seen.from_state = await self._plan_from(subject, seen.state)
            value = seen.from_state
        elif seen.state.is_null or seen.live.is_null or not _needs_second_plan(seen, change):
            value = planned
            if change.action is Action.NOOP and not seen.state.is_null:
                seen.from_state = seen.state
        else:
            seen.from_state = await self._plan_from(subject, seen.state)
            value = planned if change.action is Action.NOOP else seen.from_state
        self.observations[subject.address] = seen
        return value

    async def surplus(self, address: ObjectAddress, usual: Callable[[], Awaitable[None]]) -> None:
        if address.instance.resource.mode is Mode.MANAGED and address.deposed is None:
            provider = self.planning.refresher.provider_of(address)
            live = await self.planning.refresher.get(address, provider)
            schema = self.planning.plan.schema(provider, address.instance)
            self.observations[address.instance] = self._observe(
                address.instance, provider, schema, live.value
            )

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
        return Observation(address, provider, schema, None, state, live, NULL, NULL)

    def _look_for_file(self, seen: Observation, subject: Subject) -> None:
        file = seen.knowledge.files.get(seen.address.resource.type)
        if found := file and edited_file(self.planning.run.workdir, file, seen.state):
            seen.edited, seen.live = found
            # The provider has no plan for an edited file but to write it anew.
            seen.from_live = _as_written(subject, seen.live)
            address = ObjectAddress(seen.address)
            attributes = encode_object(Remote(seen.live), seen.schema, seen.provider).attributes
            self.planning.plan.prior_state.objects[address] = self.planning.plan.previous_state.objects[
                address
            ]._replace(attributes=attributes)

    async def _plan_from(self, subject: Subject, value: Value) -> Value:
        """What the provider would make of the code if the object had this value."""
        stored = self.planning.plan.previous_state.objects[ObjectAddress(subject.address)]
        prior = Remote(value, stored.private, self._latest[subject.address].before_identity)
        try:
            return (await self.planning.diff_from(subject, prior)).after
        except TrueupError:
            # A provider may consult the real object, and balk at a past one. The code then stands as written.
            return _as_written(subject, value)


def _as_written(subject: Subject, value: Value) -> Value:
    return propose(subject.node.schema.block, value.deeply_unmarked(), subject.config.deeply_unmarked())


def _needs_second_plan(seen: Observation, change: Change) -> bool:
    if same(seen.state, seen.live):
        return False
    filled = seen.knowledge.filled.get(seen.address.resource.type, {})
    return any(
        change.action is not Action.NOOP or path[0] not in filled or seen.code_at(path[:1]).data
        for path in seen.differences(seen.state, seen.live)
    )
