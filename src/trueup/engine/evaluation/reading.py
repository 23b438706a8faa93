"""Instances that are only read: data sources, and ephemeral resources while they are open."""

import asyncio
import time
from collections.abc import Callable

from trueup.base.addresses import Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.calls.gate import Connection
from trueup.engine.evaluation.ignoring import sensitive_paths
from trueup.engine.evaluation.subject import Subject, announced
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import Activity
from trueup.engine.shapes import mark_sensitive
from trueup.providers.protocol import DATA_SOURCE, Lease
from trueup.secrets.marking import STORE_INPUT
from trueup.values.equality import same
from trueup.values.paths import Path, find, mark_paths, within
from trueup.values.value import EPHEMERAL, NULL, Value, unknown


def with_marks(subject: Subject, value: Value, prior: Value = NULL) -> Value:
    """Marks don't cross the wire, so put back those of the configuration and the schema.

    `prior` is the object that is being kept, if there is one.
    """
    paths = sensitive_paths(subject.node.block, prior, subject.config)
    if subject.address.resource.type == "terraform_data" and _stores_secret(value, prior, paths):
        paths = [*paths, STORE_INPUT]
    return mark_sensitive(subject.node.schema.block, mark_paths(value, paths))


def _stores_secret(value: Value, prior: Value, paths: list[Path]) -> bool:
    """Whether the `store` block of a `terraform_data` repeats a secret in its plain `output`.

    Its `input` is stored as null, so a mark on a part of it would be lost, and with it all that tells a later
    run what to hide. The null takes the mark instead, and keeps it while `version` pins the value.
    """
    old, new = (find(side, ("store",)) or NULL for side in (prior, value))
    if not new.is_present or new.data["output"].is_null:
        return False
    is_pinned = old.is_present and not new.data["version"].is_null
    if is_pinned and old.data["input"].marks and same(old.data["output"], new.data["output"]):
        return True
    return any(within(path, STORE_INPUT) for path in paths)


async def read_data(walk: Walk, subject: Subject, connection: Connection) -> Value:
    config = subject.config.deeply_unmarked()
    address = ObjectAddress(subject.address)
    async with walk.turn(connection, subject.address, "read") as turn:
        walk.report(subject.place(await turn.validate(Mode.DATA, config)))
        with announced(walk.run.emit, Activity.READ, address) as outcome:
            DATA_SOURCE.set(subject.address)
            found = await turn.read_data(config, walk.providers.meta(subject, connection))
            walk.report(subject.place(found.warnings))
            if found.value.is_null or not found.value.is_wholly_known:
                detail = (
                    f"{connection.address.source.short} gave no complete result. This is "
                    "a bug in the provider."
                )
                raise error("Provider produced invalid object", detail)
            outcome.value = with_marks(subject, found.value)
    return outcome.value


async def open_ephemeral(
    walk: Walk, subject: Subject, is_early: Callable[[], object] = lambda: False
) -> Value:
    """Open it, keep it renewed, and close it when the walk ends.

    It stays unknown if its arguments are, or if it fails and `is_early`: what it reads may not be made yet.
    """
    walk.check_before(subject)
    config = subject.configure(stored=False).deeply_unmarked()
    value = unknown(subject.node.schema.block.type)
    if config.is_wholly_known:
        connection = await walk.providers.for_subject(subject)
        async with walk.turn(connection, subject.address, "open") as turn:
            walk.report(subject.place(await turn.validate(Mode.EPHEMERAL, config)))
            try:
                with announced(walk.run.emit, Activity.OPEN, ObjectAddress(subject.address)):
                    lease = await turn.open_ephemeral(config)
            except TrueupError:
                if not is_early():
                    raise
            else:
                walk.report(subject.place(lease.warnings))
                walk.cleanup.push_async_callback(_Holder(walk, subject, connection, lease).close)
                value = with_marks(subject, lease.value)
    value = value.marked(EPHEMERAL)
    walk.check_after(subject, value)
    return value


class _Holder:
    def __init__(self, walk: Walk, subject: Subject, connection: Connection, lease: Lease) -> None:
        self.walk, self.subject, self.connection, self.lease = walk, subject, connection, lease
        self.address = ObjectAddress(subject.address)
        self.renewing = asyncio.ensure_future(walk.attempt(self._renew(), subject.place))

    async def close(self) -> None:
        self.renewing.cancel()
        await self.walk.attempt(self._close(), self.subject.place)

    async def _renew(self) -> None:
        while self.lease.renew_at is not None:
            await asyncio.sleep(self.lease.renew_at - time.time())
            with announced(self.walk.run.emit, Activity.RENEW, self.address):
                self.lease = await self.walk.gate.renew_ephemeral(
                    self.connection, self.subject.address.resource.type, self.lease
                )
            self.walk.report(self.subject.place(self.lease.warnings))

    async def _close(self) -> None:
        with announced(self.walk.run.emit, Activity.CLOSE, self.address):
            warnings = await self.walk.gate.close_ephemeral(
                self.connection, self.subject.address.resource.type, self.lease
            )
        self.walk.report(self.subject.place(warnings))
