"""Planning one root on the outputs that others will have once their own plans are applied."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime

from trueup.base.addresses import Instance
from trueup.engine.calls.gate import Connection
from trueup.engine.changes import Action, Plan
from trueup.engine.evaluation.subject import Subject
from trueup.engine.planning.hooks import Hooks
from trueup.providers.protocol import DATA_SOURCE
from trueup.run.plugins import stored_outputs
from trueup.run.root import Root
from trueup.secrets.known import current
from trueup.secrets.learning import learn_texts
from trueup.secrets.marking import traced
from trueup.secrets.texts import marked_texts
from trueup.stacks.jobs import Outputs
from trueup.stacks.reads import identity_read
from trueup.values import json, msgpack
from trueup.values.paths import unknown_as_null
from trueup.values.value import Value, object_of


class Upstream(Hooks):
    """What one run reads of other roots."""

    def __init__(self, root: Root, planned: Mapping[str, Outputs], time: datetime | None = None) -> None:
        """`time` is what `plantimestamp()` gives, for a plan that repeats an earlier one."""
        self._root = root
        self._planned = planned
        self.time = time
        self.identities: set[str] = set()
        self.pending: dict[Instance | None, Value] = {}
        """By data source, the planned outputs that it was given."""

    async def read(self, config: Value) -> Mapping[str, Value]:
        identity = await asyncio.to_thread(identity_read, self._root.workdir, config)
        self.identities.add(identity)
        if identity not in self._planned:
            return await stored_outputs(self._root, config)
        type, data, secrets, public = self._planned[identity]
        learn_texts(current(), secrets, with_pieces=True)
        current().public_outputs[str(DATA_SOURCE.get(""))] = set(public)
        outputs = self.pending[DATA_SOURCE.get(None)] = msgpack.decode(data, json.decode_type(type))
        # A provider may answer only with known values. `read_data` puts the unknown ones back.
        return dict(unknown_as_null(outputs).data)

    async def read_data(
        self, subject: Subject, connection: Connection, usual: Callable[[], Awaitable[Value]]
    ) -> Value:
        value = await usual()
        planned = self.pending.pop(subject.address, None)
        if planned is None or planned.is_wholly_known:
            return value
        outputs = object_of(value.data["outputs"].data | planned.data)
        return object_of(value.data | {"outputs": outputs}).marked(value.marks)


def planned_outputs(plan: Plan) -> Outputs:
    """With the secrets in them, including those that reached an output that isn't marked."""
    sides = (side for change in plan.outputs.values() for side in (change.before, change.after))
    secrets = frozenset(text for side in sides for text in marked_texts(traced(side)))
    public = frozenset(
        name for name, one in plan.outputs.items() if not (one.before.marks or one.after.marks)
    )
    kept = (
        each for each in plan.outputs.values() if each.action is not Action.DELETE and not each.after.is_null
    )
    value = object_of({each.name: each.after for each in kept}).deeply_unmarked()
    return Outputs(json.encode_type(value.type), msgpack.encode(value, value.type), secrets, public)
