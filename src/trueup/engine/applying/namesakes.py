"""Keeping the delete of an old object from taking the new one with it.

Under `create_before_destroy` the new object is made first. Where a create takes over a name, as a bucket's
policy or a file does, the two are then one object, and the delete that follows removes it.

An equal ID doesn't prove that: some providers give every object the same ID, or none, and some IDs are unique
only within a bucket or a region. Those old objects must still be deleted. So a delete is left out only on
better evidence. Where doubt remains it is sent as approved, and the new object is then looked for.
"""

from __future__ import annotations

import posixpath
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError, error, warning
from trueup.engine.calls.gate import Connection
from trueup.engine.calls.retries import keeps_objects_in_state_only, makes_local_files
from trueup.engine.calls.tasks import Skipped
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.evaluation.walk import Walk
from trueup.engine.objects import decode_object
from trueup.providers.protocol import Remote
from trueup.schema import ResourceSchema
from trueup.state.format.model import State, StoredObject
from trueup.values import json
from trueup.values.equality import same
from trueup.values.value import Value

_UNIQUE_NAMES = ("arn", "self_link")


class _Successor(NamedTuple):
    address: Instance
    stored: StoredObject


class Namesakes:
    def __init__(self, walk: Walk, plan: Plan, state: State) -> None:
        """`state` is the one that the apply keeps up to date."""
        self._walk, self._plan, self._state = walk, plan, state
        self._actions = {change.address: change.action for change in plan.changes if change.deposed is None}
        self._created: dict[object, list[Instance]] = {}

    def note(self, change: Change, value: Value) -> None:
        """Remember an object that was just created, since a block may have been renamed with no `moved`."""
        if change.action.creates and (name := _name(change, value)):
            self._created.setdefault((change.provider, change.address.resource.type, name), []).append(
                change.address
            )

    async def guard(self, change: Change, delete: Callable[[], Awaitable[None]]) -> bool:
        """Make a late delete, unless its object is known to be the new one too. Gives whether it was made."""
        successor = self._successor(change)
        if successor is None:
            await delete()
            return True
        connection = await self._walk.providers.get(change.provider, change.object)
        schema = connection.schema.types[Mode.MANAGED][change.address.resource.type]
        private = self._plan.prior_state.objects[change.object].private
        old = Remote(change.before.deeply_unmarked(), private, change.before_identity)
        new = _remote(successor.stored, schema)
        verdict, seen = _are_one(change, old, new), None
        if verdict is None and (seen := await self._read(connection, successor.address, new)):
            # If they are one, reading the old object brings it up to what the new one is.
            caught_up = await self._read(connection, change.address, old)
            if caught_up and seen.value.is_present and _are_one(change, caught_up, seen):
                verdict = True
        if verdict:
            detail = (
                f"The old object of {change.address} and the new one of {successor.address} are one and the "
                "same, so it stays. create_before_destroy can't replace an object that keeps its name. Give "
                "the new one another name, or remove create_before_destroy here and from its dependents."
            )
            self._walk.report([warning("Replaced object was not deleted", detail)])
            return False
        await delete()
        if verdict is None:
            await self._look_for(connection, successor.address, new, bool(seen and seen.value.is_present))
        return True

    def _successor(self, change: Change) -> _Successor | None:
        """The object that is meant to outlast this one, and could be it."""
        if change.action is Action.FORGET or keeps_objects_in_state_only(change.provider.source):
            return None
        address, objects = change.address, self._state.objects
        if not (change.deposed or change.action.replaces):
            key = change.provider, address.resource.type, _name(change, change.before)
            created = self._created.get(key, [])
            if len(created) != 1:  # A name that several have is no name.
                return None
            address = created[0]
        elif self._actions.get(address) is Action.DELETE:
            return None
        elif self._actions.get(address) is Action.FORGET:
            objects = self._plan.prior_state.objects
        stored = objects.get(ObjectAddress(address))
        return _Successor(address, stored) if stored and stored.provider == change.provider else None

    async def _look_for(self, connection: Connection, address: Instance, new: Remote, was_seen: bool) -> None:
        after = await self._read(connection, address, new) if was_seen else None
        if after and after.value.is_null:
            detail = (
                f"The new object of {address} was the same as the old one, and went with it. Remove "
                "create_before_destroy there and from its dependents, and apply to create it again."
            )
            raise error("Deleting the old object deleted the new one", detail)
        if after is None:
            detail = (
                f"No ID tells the new object of {address} from the old one that was just deleted, and it "
                'could not be read. Run "trueup plan" to see whether it is still there.'
            )
            self._walk.report([warning("The new object may have been deleted", detail)])

    async def _read(self, connection: Connection, address: Instance, known: Remote) -> Remote | None:
        """None if the provider can't tell, or if the run has been stopped."""
        try:
            async with self._walk.turn(connection, address, "refresh") as turn:
                return await turn.read(known)
        except (TrueupError, Skipped):
            return None


def _are_one(change: Change, old: Remote, new: Remote) -> bool | None:
    """Whether two objects of one type and provider are the same one. None if their values don't tell."""
    name = _name(change, old.value)
    if name != _name(change, new.value):
        return False
    if name and makes_local_files(change.provider.source):
        return True
    if old.identity and new.identity and old.identity.is_present and new.identity.is_present:
        return same(old.identity, new.identity)
    for attribute in _UNIQUE_NAMES:
        if name and (unique := _text(old.value, attribute)) and (other := _text(new.value, attribute)):
            return unique == other
    # The provider would be sent the very request that deletes the new object.
    is_alike = same(old.value, new.value) and (name is not None or old.private == new.private)
    return True if is_alike else None


def _name(change: Change, value: Value) -> str | None:
    """An object's ID. That of a local file is only a digest of its content, so its path stands in."""
    if makes_local_files(change.provider.source) and (path := _text(value, "filename")):
        return posixpath.normpath(path)
    return _text(value, "id")


def _text(value: Value, attribute: str) -> str | None:
    part = value.data.get(attribute) if value.is_present else None
    if part is None or not part.is_present or not part.type.is_primitive:
        return None
    return str(part.data) or None


def _remote(stored: StoredObject, schema: ResourceSchema) -> Remote:
    identity = None
    if schema.identity and stored.identity and stored.identity_version == schema.identity_version:
        identity = json.decode(stored.identity, schema.identity.type)
    return Remote(decode_object(stored, schema).deeply_unmarked(), stored.private, identity)
